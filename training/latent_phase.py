"""Phases 2 and 3: the VAE (Eq. 17), then the flow with attribute supervision (Eq. 18)."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from model.config import Attribute, Curve
from model.ctvae import CTVAE
from model.flow import Flow, Transformation
from model.gru import END, RESERVED, UNKNOWN, split_words
from model.pretrained import compute_dtype, pad
from training.loop import Run, batches_by_length, draw, fit
from training.presets import Preset

MAX_WORDS = 20  # the GRU learns from sentences up to this long
WORD_DROPOUT = 0.15  # makes the GRU rely on z_s
GRADE_WEIGHT = 40.0


def build_vocabulary(texts: Sequence[str], attribute: Attribute, size: int) -> list[str]:
    counts = Counter(word for text in texts for word in split_words(text, attribute.restyles))
    return [*RESERVED, *(word for word, _ in counts.most_common(size))]


def train_vae(
    run: Run, vae: CTVAE, texts: Sequence[str], states: Tensor, strength: Tensor, attribute: Attribute, preset: Preset
) -> None:
    """states: (texts, width); strength: (texts,) grades on a scale of -1 to 1"""
    chance = run.random("vae data")
    vae.posterior.centre.copy_(states.mean(0))
    vae.posterior.spread.copy_(states.std(0).clamp(min=1e-3))
    ids = {word: i for i, word in enumerate(vae.gru.words)}
    rows = [[ids.get(word, UNKNOWN) for word in split_words(text, attribute.restyles)] for text in texts]
    clean = [i for i, row in enumerate(rows) if len(row) <= MAX_WORDS and row.count(UNKNOWN) <= 1]
    size = 2 * preset.batch_size
    drawn = draw(clean or range(len(rows)), preset.vae_steps * size, chance)
    batches = batches_by_length(drawn, size, lambda i: len(rows[i]), chance)

    def loss_at(step: int) -> Tensor:
        batch = batches[step]
        mean, log_std = vae.posterior(states[batch])
        z_s = mean + log_std.exp() * torch.randn_like(mean)
        previous, _ = pad([[END, *rows[i]] for i in batch], END, run.device)
        labels, real = pad([[*rows[i], END] for i in batch], END, run.device)
        previous = previous.masked_fill(torch.rand(previous.shape, device=run.device) < WORD_DROPOUT, UNKNOWN)
        with torch.autocast(run.device.type, torch.bfloat16, compute_dtype(run.device) == torch.bfloat16):
            logits, _ = vae.gru(previous, z_s)
        reconstruction = nn.functional.cross_entropy(logits[real].float(), labels[real], reduction="sum") / len(batch)
        kl = (0.5 * (mean**2 + (2 * log_std).exp() - 1) - log_std).sum(-1).mean()
        loss = reconstruction + preset.kl_weight * min(1.0, 3 * step / len(batches)) * kl
        if preset.graded:  # without this, z_s keeps the side of a sentence but blurs its strength
            loss = loss + GRADE_WEIGHT * ((z_s[:, -1] - vae.head.Z_MAX * strength[batch]) ** 2).mean()
        return loss

    fit(run, "vae", nn.ModuleList([vae.posterior, vae.gru]), loss_at, len(batches), rate=3e-3)


def _transform(flow: Transformation, z_s: Tensor, kl_weight: float) -> tuple[Tensor, Tensor]:
    """z_f, and up to a constant log p(z_s), or for CTVAE-NR its variational bound. z_s: (batch, size)"""
    if isinstance(flow, Flow):
        z_f, log_det = flow(z_s)
        # A change of variables adds the log-determinant; Eqs. 14 and 18 print it with a minus.
        return z_f, -0.5 * (z_f**2).sum(-1) + log_det
    mean, log_std = flow.q(z_s)
    z_f = mean + log_std.exp() * torch.randn_like(mean)
    kl = (0.5 * (mean**2 + (2 * log_std).exp() - 1) - log_std).sum(-1)
    mean, log_std = flow.p(z_f)
    # z_s is nearly N(0, I) already, so at a weight of 1 the bound would be highest with z_f ignored.
    return z_f, -(0.5 * ((z_s - mean) / log_std.exp()) ** 2 + log_std).sum(-1) - kl_weight * kl


def train_flow(run: Run, vae: CTVAE, states: Tensor, strength: Tensor, preset: Preset) -> None:
    with torch.no_grad():
        mean, log_std = vae.posterior(states)

    def loss_at(_: int) -> Tensor:
        batch = torch.randint(len(mean), (256,))
        z_s = mean[batch] + log_std[batch].exp() * torch.randn_like(mean[batch])
        z_f, log_density = _transform(vae.flow, z_s, preset.kl_weight)
        if preset.graded:
            log_attribute = vae.head.grade_log_prob(z_f[:, -1], strength[batch])
        else:
            log_attribute = vae.head.class_log_prob(z_f[:, -1], strength[batch] > 0)
        kl = 0.5 * (z_f.mean(0) ** 2 + z_f.var(0) - 1 - z_f.var(0).log()).sum()
        loss: Tensor = -(preset.beta * log_attribute + log_density).mean() + preset.alpha * kl
        return loss

    fit(run, "flow", vae.flow, loss_at, preset.flow_steps, rate=2e-3)


def calibrate_z_a(attribute: Attribute, z_a: Tensor, strength: Tensor, graded: bool) -> Curve:
    """The line from grades to z_a: fitted to the grades, or as in the paper between the two class means."""
    if graded:
        slope = ((z_a - z_a.mean()) * (strength - strength.mean())).mean() / strength.var(correction=0)
        ends = [z_a.mean() + slope * (end - strength.mean()) for end in (-1, 1)]
    else:
        ends = [z_a[strength <= 0].mean(), z_a[strength > 0].mean()]
    return Curve(x=[-attribute.max_grade, attribute.max_grade], y=[float(end) for end in ends])
