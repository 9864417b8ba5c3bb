"""The paper's trials (sections 4.3 and 4.5): ten samples, its classifier and its cosine, and no other filter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from model.attribute_model import AttributeModel, Encoding
from model.beam import FREE, WIDE
from model.masking import Masked
from training.evaluation.settings import Settings

SAMPLES = 10
SAMPLINGS = {"wide": WIDE, "free": replace(FREE, patience=1.0)}  # both wait for all ten


@dataclass(frozen=True)
class Trial:
    text: str  # the chosen sample; empty if the decoder finished none
    bears: bool  # a sample bears the attribute, by the checkpoint's classifier
    related: bool = False  # a sample's cosine to the source is over tau
    succeeds: bool = False  # one sample does both


def choose(texts: Sequence[str], bearing: Sequence[bool], cosines: Sequence[float], tau: float) -> Trial:
    """The sample closest to the source among those that bear the attribute, or failing that among all."""
    bears, cosine, text = max(zip(bearing, cosines, texts, strict=True), default=(False, -1.0, ""))
    return Trial(text, bears, any(each > tau for each in cosines), bears and cosine > tau)


class Protocol:
    def __init__(self, model: AttributeModel, settings: Settings) -> None:
        self.model, self.settings = model, settings

    def _sample(self, z_f: Tensor, grade: float, source: str, seed: int) -> tuple[list[str], list[bool]]:
        """The likeliest first, and whether each is on the side of `grade`. Grade 0 has no side to miss."""
        z_s, sampling = self.model.z_s_at(z_f, grade), SAMPLINGS[self.settings.sampler]
        drafts = self.model.decode(self.settings.decoder, z_s, source, False, SAMPLES, sampling, seed)
        texts = [text for text, _ in sorted(drafts, key=lambda draft: -draft[1])]
        return texts, [grade * own > 0 for own in self.model.grades(texts)] if grade else [True] * len(texts)

    def encode(self, text: str) -> Encoding:
        return self.model.encode(Masked(text).plain)

    def transfer(self, text: str, encoding: Encoding, grade: float) -> Trial:
        masked = Masked(text)
        texts, bearing = self._sample(encoding.z_f, grade, masked.plain, self.settings.seed)
        cosines = self.model.similarities(encoding.embedding, texts)
        trial = choose(texts, bearing, cosines, self.model.calibration.min_similarity)
        return replace(trial, text=masked.restore(trial.text) or trial.text) if trial.text else trial

    def generate(self, grade: float, number: int) -> Trial:
        seed = self.settings.seed * 1_000_003 + number
        z_f = torch.randn(1, self.model.architecture.latent_size, generator=torch.Generator().manual_seed(seed))
        texts, bearing = self._sample(z_f.to(self.model.device), grade, "", seed)
        bears, text = max(zip(bearing, texts, strict=True), key=lambda sample: sample[0], default=(False, ""))
        return Trial(text, bears)
