"""Seeded beam sampling, for either decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor


class Stepper(Protocol):
    start: int
    end: int
    max_length: int

    def step(self, tokens: Tensor, parents: Tensor) -> Tensor:
        """Log-probabilities (beams, vocabulary) after beam `parents[i]` of the last step took `tokens[i]`."""

    def text(self, tokens: Sequence[int]) -> str: ...


@dataclass(frozen=True)
class Sampling:
    temperature: float
    compete: bool  # beams compete by their whole likelihood; otherwise each only by its next token
    patience: float  # the share of beams to wait for


CLOSE = Sampling(temperature=0.2, compete=True, patience=1.0)  # near to beam search: for rewriting
FREE = Sampling(temperature=0.75, compete=False, patience=0.5)  # competing beams all end at one stock sentence


def beam_sample(stepper: Stepper, width: int, sampling: Sampling, seed: int) -> list[tuple[str, float]]:
    """Up to `width` finished texts with their log-probabilities. A beam that hits the length limit is dropped."""
    noise = torch.Generator().manual_seed(seed)
    beams: list[list[int]] = [[]]
    tokens, parents, totals = torch.tensor([stepper.start]), torch.tensor([0]), torch.zeros(1)
    finished: list[tuple[str, float]] = []
    for _ in range(stepper.max_length):
        log_probs = stepper.step(tokens, parents).cpu()
        log_probs, options = log_probs.topk(min(max(width, 20), log_probs.shape[1]))
        extended = totals[:, None] + log_probs
        keys = (
            extended / sampling.temperature if sampling.compete else (log_probs / sampling.temperature).log_softmax(-1)
        )
        gumbel = -torch.empty_like(keys).exponential_(generator=noise).log()
        picks = (keys + gumbel).flatten().topk(min(width - len(finished), keys.numel())).indices
        tokens, parents, totals = options.flatten()[picks], picks // options.shape[1], extended.flatten()[picks]
        ended = tokens == stepper.end
        for parent, total in zip(parents[ended].tolist(), totals[ended].tolist(), strict=True):
            finished.append((stepper.text(beams[parent]), total))
        tokens, parents, totals = tokens[~ended], parents[~ended], totals[~ended]
        beams = [[*beams[parent], token] for parent, token in zip(parents.tolist(), tokens.tolist(), strict=True)]
        if not beams or len(finished) >= sampling.patience * width:
            break
    return [(text, total) for text, total in finished if text]
