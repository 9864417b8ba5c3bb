"""Phase 4: the editor, given z_u from the source and z_a from the target, as when serving."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from model.config import Curve
from model.editor import Editor
from model.flow import Transformation, with_z_a
from training.examples import Example
from training.loop import Run, batches_by_length, fit
from training.presets import Preset

SHORTLIST = 8000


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
    tone = torch.tensor([example.tone for example in examples], device=run.device)

    def length(i: int) -> int:
        return 1000 * (len(targets[i]) // 2) + len(sources[i]) if sources[i] else len(targets[i]) - 1000

    chance = run.random(f"{phase} order")
    batches = batches_by_length(range(len(examples)), preset.batch_size, length, chance)

    def loss_at(step: int) -> Tensor:
        batch, weight = run.team.share(batches[step], lambda i: len(targets[i]) + 1)
        # Every share's softmax runs over the tokens of the whole batch.
        editor.shortlist = shortlist.clone()
        editor.shortlist[[token for i in batches[step] for token in (*sources[i], *targets[i])]] = True
        losses: Tensor = editor([sources[i] for i in batch], [targets[i] for i in batch], z_s[batch], tone[batch])
        editor.shortlist = shortlist
        return weight * losses.mean()

    fit(run, phase, editor, loss_at, len(batches), rate)


@torch.no_grad()
def editor_loss(editor: Editor, examples: Sequence[Example], z_s: Tensor) -> float:
    losses = []
    for start in range(0, len(examples), 32):
        batch = examples[start : start + 32]
        sources, targets = editor.tokenize([e.source for e in batch]), editor.tokenize([e.target for e in batch])
        tone = torch.tensor([example.tone for example in batch], device=z_s.device)
        losses.append(editor(sources, targets, z_s[start : start + 32], tone))
    return float(torch.cat(losses).mean())
