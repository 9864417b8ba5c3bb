"""`ctvae train-reviewer`: a finished checkpoint learns to predict a reader's verdicts."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, softplus

from model.adapter import deltas, load_adapted, load_deltas
from model.checkpoint import Checkpoint
from model.config import Architecture, Manifest
from model.errors import DataError
from model.faults import FAULTS
from model.pretrained import compute_dtype
from model.reviewer import Reviewer, at_grades
from training.data.verdicts import Verdict, Verdicts
from training.int8 import hasten
from training.loop import Run, batches_by_length, draw, fit
from training.rounds import run_round

RANK = 16
BATCH = 8  # verdicts
MOST_CHECKED = 400
AT_ONCE = 4  # rewrites of one verdict
FIT, UNNAMED = len(FAULTS), -1  # labels beside the faults' places


class Judged(NamedTuple):
    source: str
    grade: float
    texts: Sequence[str]
    labels: Sequence[int]


def _judged(verdict: Verdict, chance: random.Random) -> Judged:
    """Some of its rewrites, half of them fit where it has enough of both."""
    faults = [FAULTS.index(fault) for fault in verdict.faults] or [UNNAMED] * len(verdict.unfit)
    unfit = chance.sample(list(zip(verdict.unfit, faults, strict=True)), len(faults))
    sound = [(text, FIT) for text in chance.sample(verdict.fit, len(verdict.fit))][: AT_ONCE // 2]
    texts, labels = zip(*[*sound, *unfit][:AT_ONCE], strict=True)
    return Judged(verdict.source, verdict.grade, texts, labels)


def _read(reviewer: Reviewer, batch: Sequence[Judged]) -> tuple[Tensor, Tensor]:
    """Each label's negative log-likelihood, and the lead of each fit rewrite over each unfit one of its verdict."""
    outputs = reviewer([(row.source, text) for row in batch for text in row.texts])
    rows = [(owner, row.grade, label) for owner, row in enumerate(batch) for label in row.labels]
    owners, grades, labels = (torch.tensor(column, device=outputs.device) for column in zip(*rows, strict=True))
    logits, places = at_grades(outputs, grades), torch.arange(len(FAULTS), device=outputs.device)
    named = softplus(-logits) * (places < labels[:, None]) + softplus(logits) * (places == labels[:, None])
    log_fit = logsigmoid(logits).sum(-1).clamp(max=-1e-6)
    log_unfit = (-log_fit.expm1()).log()
    odds, is_fit = log_fit - log_unfit, labels == FIT
    rivals = (owners[:, None] == owners) & is_fit[:, None] & ~is_fit
    return torch.where(labels == UNNAMED, -log_unfit, named.sum(-1)), (odds[:, None] - odds)[rivals]


def _fit(run: Run, init: Checkpoint, shape: Architecture, verdicts: Sequence[Verdict], steps: int) -> Reviewer:
    assert shape.critic_base
    chance = run.random("reviewer")
    network = load_adapted(shape.critic_base, shape.reviewer_rank, compute_dtype(run.device))
    reviewer = Reviewer(init.manifest.attribute, shape.critic_base, network).to(run.device)
    hasten(reviewer.network, run.device)
    if "reviewer" in init.weights:
        load_deltas(reviewer, init.weights["reviewer"])
    drawn = [_judged(verdict, chance) for verdict in draw(verdicts, steps * BATCH, chance)]
    batches = batches_by_length(drawn, BATCH, lambda row: len(row.source) + max(map(len, row.texts)), chance)

    def loss_at(step: int) -> Tensor:
        batch, weight = run.team.share(batches[step])
        losses, leads = _read(reviewer, batch)
        return weight * (losses.sum() + softplus(-leads).sum()) / (AT_ONCE * len(batch))

    fit(run, "reviewer", reviewer, loss_at, len(batches), rate=5e-4)
    return reviewer


@torch.no_grad()
def _fit_first(reviewer: Reviewer, verdicts: Sequence[Verdict], chance: random.Random) -> float | None:
    """How often it prefers a fit rewrite to an unfit one of the same verdict."""
    rows = [_judged(verdict, chance) for verdict in verdicts if verdict.unfit][:MOST_CHECKED]
    leads = [_read(reviewer, rows[start : start + BATCH])[1] for start in range(0, len(rows), BATCH)]
    return round(float((torch.cat(leads) > 0).float().mean()), 3) if leads else None


def train_reviewer(init: Checkpoint, verdicts: Verdicts, out: Path, steps: int, seed: int = 0) -> Manifest:
    """Write `init` with a new reviewer, or with its own trained further."""
    shape = init.manifest.architecture
    if not (shape.editor_base and shape.critic_base):
        raise DataError("a reviewer chooses among an editor's rewrites, and this checkpoint has no editor")
    # A lone fit rewrite is an edit and no draft. Without the rows whose drafts are all fit, it would expect a fault.
    judged = [verdict for verdict in verdicts.train if verdict.unfit or len(verdict.fit) > 1]
    if not any(verdict.unfit for verdict in judged):
        raise DataError("a reviewer learns from verdicts that have an unfit rewrite, and these have none")
    shape = shape.model_copy(update={"reviewer_rank": shape.reviewer_rank or RANK})
    recipe = {"data": verdicts.files, "seed": seed, "settings": {"reviewer_steps": steps}}

    def work(run: Run) -> Checkpoint:
        reviewer = _fit(run, init, shape, judged, steps)
        figures = {"fit_first": _fit_first(reviewer, verdicts.held_out, run.random("checks"))}
        run.progress.console.print(f"validation: {figures}")
        rounds = [*init.manifest.recipe, recipe | {"validation": figures}]
        manifest = init.manifest.model_copy(update={"architecture": shape, "recipe": rounds})
        return Checkpoint(manifest, init.words, init.weights | {"reviewer": deltas(reviewer)})

    return run_round(out, seed, recipe | {"init": init.checksum}, work)
