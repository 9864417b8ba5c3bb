"""Seeded beam sampling, for either decoder."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

Successors = tuple[NDArray[Any], NDArray[Any]]  # log-probabilities and their tokens, both (beams, count)
FREE_CHOICES = 20


class Stepper(Protocol):
    start: int
    end: int
    max_length: int

    @property
    def text(self) -> Callable[[Sequence[int]], str]: ...

    def step(self, tokens: Sequence[int], parents: Sequence[int], count: int) -> Successors:
        """The `count` likeliest next tokens after beam `parents[i]` of the last step took `tokens[i]`."""


def likeliest(logits: Tensor, count: int) -> Successors:
    log_probs, places = logits.float().log_softmax(-1).topk(min(count, logits.shape[1]))
    return log_probs.cpu().numpy(), places.cpu().numpy()


@dataclass(frozen=True)
class Sampling:
    temperature: float
    compete: bool  # beams compete by their whole likelihood; otherwise each only by its next token
    patience: float  # the share of beams to wait for
    margin: float = math.inf  # a beam this many nats behind the best is dropped


WIDE = Sampling(temperature=0.2, compete=True, patience=1.0)  # near to beam search: for rewriting
CLOSE = Sampling(temperature=0.2, compete=True, patience=1.0, margin=3.0)  # selection seldom takes anything less likely
NARROW = Sampling(temperature=0.2, compete=True, patience=1.0, margin=1.5)  # the same, where likelihood counts most
FREE = Sampling(temperature=0.75, compete=False, patience=0.5)  # competing beams all end at one stock sentence


def beam_sample(stepper: Stepper, width: int, sampling: Sampling, seed: int) -> list[tuple[str, float]]:
    """Up to `width` finished texts with their log-probabilities. A beam that hits the length limit is dropped."""
    noise = np.random.default_rng(seed)
    beams: list[list[int]] = [[]]
    tokens, parents, totals = (stepper.start,), (0,), (0.0,)
    finished: list[tuple[list[int], float]] = []
    for _ in range(stepper.max_length):
        log_probs, options = stepper.step(tokens, parents, width if sampling.compete else max(width, FREE_CHOICES))
        extended = np.array(totals)[:, None] + log_probs
        keys = (extended if sampling.compete else log_probs) / sampling.temperature
        if not sampling.compete:
            keys -= np.logaddexp.reduce(keys, axis=1, keepdims=True)
        order = (-keys - noise.gumbel(size=keys.shape)).argsort(axis=None)[: width - len(finished)]
        picks = list(zip(order.tolist(), options.take(order).tolist(), extended.take(order).tolist(), strict=True))
        least = max(total for *_, total in (*picks, *finished)) - sampling.margin
        kept = [(pick // options.shape[1], token, total) for pick, token, total in picks if total >= least]
        finished += [(beams[parent], total) for parent, token, total in kept if token == stepper.end]
        if not (going := [pick for pick in kept if pick[1] != stepper.end]):
            break
        parents, tokens, totals = zip(*going, strict=True)
        beams = [[*beams[parent], token] for parent, token, _ in going]
        if len(finished) >= sampling.patience * width:
            break
    return [(text, total) for row, total in finished if (text := stepper.text(row))]
