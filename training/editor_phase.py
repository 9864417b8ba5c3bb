"""Phase 4: the editor, given z_u from the source and z_a from the target, as when serving."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import softplus

from model.config import Curve
from model.editor import Editor
from model.flow import Transformation, with_z_a
from training.examples import Example
from training.loop import Run, batches_by_length, fit
from training.presets import Preset

SHORTLIST = 8000
CONTRAST_WEIGHT = 3.0
CONTRAST_MARGIN = 2.0  # nats by which a fit rewrite should lead an unfit one


def train_reader(run: Run, editor: Editor, flow: Transformation, z_f: Tensor, grade_to_z_a: Curve, steps: int) -> None:
    """Teach the editor where z_s keeps the strength, which is far cheaper before it must also write."""
    low, high = grade_to_z_a.y[0], grade_to_z_a.y[-1]

    def loss_at(_: int) -> Tensor:
        strength = 2.4 * torch.rand(256, device=run.device) - 1.2
        z_a = low + (high - low) * (strength + 1) / 2
        with torch.no_grad():
            z_s = flow.inverse(with_z_a(z_f[torch.randint(len(z_f), (256,))], z_a))
        error: Tensor = (editor.conditioner.reader(z_s)[:, 0] - strength).abs().mean()
        return error

    fit(run, "reader", editor.conditioner.reader, loss_at, steps, rate=3e-3)


def _leads(editor: Editor, examples: Sequence[Example], z_s: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The targets' token losses; each target's lead in nats over each of its unfit rewrites; and that pair's weight."""
    rivals = [(i, text) for i, example in enumerate(examples) for text in example.unfit]
    owners = [i for i, _ in rivals]
    sources = editor.tokenize([example.source for example in examples])
    texts = editor.tokenize([*(example.target for example in examples), *(text for _, text in rivals)])
    tone = torch.tensor([example.tone for example in examples], device=z_s.device)
    losses = editor(sources, texts, z_s, tone, [*range(len(examples)), *owners] if rivals else None)
    by_text = losses.split([len(text) + 1 for text in texts])
    totals = torch.stack([text.sum() for text in by_text])
    weights = torch.tensor([1 / len(examples[i].unfit) for i in owners], device=z_s.device)
    return torch.cat(by_text[: len(examples)]), totals[len(examples) :] - totals[owners], weights


def train_editor(
    run: Run,
    editor: Editor,
    examples: Sequence[Example],
    z_s: Tensor,
    preset: Preset,
    phase: str = "editor",
    rate: float = 5e-4,
) -> None:
    """z_s: (examples, size)"""
    sources = editor.tokenize([example.source for example in examples])
    targets = editor.tokenize([example.target for example in examples])
    written = Counter(token for a, b in zip(sources, targets, strict=True) for token in sorted(set(b) - set(a)))
    editor.shortlist[[token for token, _ in written.most_common(SHORTLIST)]] = True
    shortlist = editor.shortlist

    def length(i: int) -> int:
        return 1000 * (len(targets[i]) // 2) + len(sources[i]) if sources[i] else len(targets[i]) - 1000

    chance = run.random(f"{phase} order")
    batches = batches_by_length(range(len(examples)), preset.batch_size, length, chance)

    def loss_at(step: int) -> Tensor:
        batch, weight = run.team.share(batches[step], lambda i: len(targets[i]) + 1)
        # Every share's softmax runs over the tokens of the whole batch.
        editor.shortlist = shortlist.clone()
        editor.shortlist[[token for i in batches[step] for token in (*sources[i], *targets[i])]] = True
        unfit = editor.tokenize([text for i in batches[step] for text in examples[i].unfit])
        editor.shortlist[[token for text in unfit for token in text]] = True
        losses, leads, shares = _leads(editor, [examples[i] for i in batch], z_s[batch])
        editor.shortlist = shortlist
        contrast = (shares * softplus((CONTRAST_MARGIN - leads) / 2)).sum()
        return weight * (losses.sum() + CONTRAST_WEIGHT * contrast) / len(losses)

    fit(run, phase, editor, loss_at, len(batches), rate)


@torch.no_grad()
def measure(editor: Editor, examples: Sequence[Example], z_s: Tensor) -> list[Tensor]:
    batches = [_leads(editor, examples[i : i + 32], z_s[i : i + 32]) for i in range(0, len(examples), 32)]
    return [torch.cat(parts) for parts in zip(*batches, strict=True)]


def editor_loss(editor: Editor, examples: Sequence[Example], z_s: Tensor) -> float:
    return float(measure(editor, examples, z_s)[0].mean())


def fit_first(editor: Editor, examples: Sequence[Example], z_s: Tensor) -> float:
    """How often the target is likelier than an unfit rewrite."""
    _, leads, shares = measure(editor, examples, z_s)
    return float(shares[leads > 0].sum() / shares.sum())
