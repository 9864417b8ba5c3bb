"""The frozen encoders' view of every sentence, computed once."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from model.checkpoint import Weights
from model.config import Architecture, Attribute
from model.ctvae import join_features
from model.networks import Reference, Tuned
from model.pretrained import compute_dtype
from training.int8 import hasten, training_kernel
from training.loop import Run

BATCH = 96


@dataclass(frozen=True)
class Features:
    index: dict[str, int]
    states: Tensor  # (sentences, width) what `g` reads; it starts with the embedding
    scores: Tensor  # (sentences,) before calibration
    embedding_width: int

    def rows(self, texts: Iterable[str]) -> Tensor:
        return torch.tensor([self.index[text] for text in texts], dtype=torch.long)

    def similarity(self, first: Sequence[str], second: Sequence[str]) -> Tensor:
        a, b = (self.states[self.rows(texts), : self.embedding_width].float() for texts in (first, second))
        return torch.cosine_similarity(a, b)

    def joined(self, other: "Features") -> "Features":
        """`other` holds none of these texts."""
        index = self.index | {text: len(self.index) + row for text, row in other.index.items()}
        states, scores = torch.cat([self.states, other.states]), torch.cat([self.scores, other.scores])
        return Features(index, states, scores, self.embedding_width)


def extract_features(
    run: Run,
    attribute: Attribute,
    architecture: Architecture,
    weights: Weights,
    texts: Iterable[str],
    name: str = "features",
) -> Features:
    ordered = sorted(set(texts), key=lambda text: (len(text), text))
    on_kernel = training_kernel(run.device) is not None
    networks = Tuned() if on_kernel else Reference(run.device, compute_dtype(run.device))
    scorer, embedder = networks.scorer(attribute, architecture, weights), networks.embedder(architecture.embedder_base)
    if not on_kernel:
        hasten(scorer.network, run.device)
        hasten(embedder.network, run.device)

    @torch.no_grad()
    def compute() -> dict[str, Tensor]:
        states, scores = [], []
        for start in run.progress.track(range(0, len(ordered), BATCH), description="features"):
            batch = ordered[start : start + BATCH]
            scored = scorer(batch)
            states.append(join_features(architecture, embedder(batch), scored.states).half())
            scores.append(scored.score)
        return {"states": torch.cat(states), "scores": torch.cat(scores)}

    stored = run.cached(f"{name}-{hashlib.sha256(repr(ordered).encode()).hexdigest()[:8]}", compute)
    return Features({text: i for i, text in enumerate(ordered)}, stored["states"], stored["scores"], embedder.width)
