"""One checkpoint loaded for inference: the five steps of a rewrite as methods."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from model.adapter import load_deltas
from model.beam import Sampling, Stepper, beam_sample
from model.checkpoint import Checkpoint, load_checkpoint
from model.ctvae import CTVAE, join_features
from model.errors import CheckpointError
from model.flow import with_z_a
from model.gru import GruStepper
from model.jobs import Decoder
from model.lexicon import Lexicon
from model.networks import Networks
from model.pretrained import base_file


class Encoding(NamedTuple):
    z_s: Tensor  # (1, size)
    z_f: Tensor  # (1, size)
    embedding: Tensor  # (1, width)
    grade: float
    reported: bool  # it reads as a reported fact, not an opinion


def _identity(checkpoint: Checkpoint, networks: Networks) -> str:
    """Changes with the checkpoint, the base models, the arithmetic and this package's code."""
    digest = hashlib.sha256(f"{checkpoint.checksum} {networks.arithmetic}".encode())
    for name in checkpoint.manifest.architecture.bases:
        with base_file(name, "model.safetensors").open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            for offset in range(0, size, size // 256 + 1):  # reading all of it would add a second to the start
                file.seek(offset)
                digest.update(file.read(256))
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:8]


class AttributeModel:
    def __init__(self, folder: Path, networks: Networks) -> None:
        checkpoint = load_checkpoint(folder)
        shape, weights = checkpoint.manifest.architecture, checkpoint.weights
        self.architecture, self.device, self._stepper = shape, networks.device, networks.stepper
        self.attribute, self.calibration = checkpoint.manifest.attribute, checkpoint.manifest.calibration
        self.embedder = networks.embedder(shape.embedder_base)
        self.critic = networks.critic(shape.critic_base) if shape.critic_base else None
        try:
            self.editor = networks.editor(shape, weights["editor"]) if shape.editor_base else None
            self.scorer = networks.scorer(self.attribute, shape, weights["scorer"])
            self.reviewer = (
                networks.reviewer(self.attribute, shape, weights["reviewer"]) if shape.reviewer_rank else None
            )
            width = self.embedder.width + (self.scorer.width if shape.encode_with_scorer else 0)
            self.vae = CTVAE(shape, width, checkpoint.words)
            load_deltas(self.vae, weights["vae"])
        except (KeyError, ValueError, RuntimeError) as error:
            raise CheckpointError(f"cannot load {folder}: its weights do not fit its base models: {error}") from error
        self.vae.to(self.device).requires_grad_(False)
        self.lexicon = Lexicon((self.editor or self.scorer).tokenizer, checkpoint.words)
        self.id = f"{self.attribute.name}@{_identity(checkpoint, networks)}"

    def encode(self, text: str) -> Encoding:
        """Step 1 and the forward flow. Serving uses the posterior's mean."""
        embedding, scores = self.embedder([text]), self.scorer([text])
        z_s, _ = self.vae.posterior(join_features(self.architecture, embedding, scores.states))
        (grade,) = self._to_grades(scores.score)
        # A plain sentence has little opinion to flip, so there a doubt is settled in favour of its facts.
        reported = self.calibration.has_tone and float(scores.reported.sigmoid()) > (0.1 if abs(grade) < 1 else 0.5)
        return Encoding(z_s, self.vae.flow(z_s)[0], embedding, grade, reported)

    def z_s_at(self, z_f: Tensor, grade: float) -> Tensor:
        """Steps 2 and 3: set z_a and invert the flow."""
        return self.vae.flow.inverse(with_z_a(z_f, torch.tensor(self.calibration.grade_to_z_a([grade]))))

    def decode(
        self, decoder: Decoder, z_s: Tensor, source: str, tone: bool, count: int, sampling: Sampling, seed: int
    ) -> list[tuple[str, float]]:
        """Step 4. A checkpoint without an editor has only the paper's decoder."""
        stepper: Stepper
        if decoder == "editor" and self.editor:
            stepper = self._stepper(self.editor, source, z_s, tone)
        else:
            stepper = GruStepper(self.vae.gru, z_s)
        return beam_sample(stepper, count, sampling, seed)

    def grades(self, texts: Sequence[str]) -> list[float]:
        """The classifier of step 5."""
        return self._to_grades(self.scorer(texts).score) if texts else []

    def similarities(self, embedding: Tensor, texts: Sequence[str]) -> list[float]:
        """The cosine filter of step 5."""
        cosines = torch.cosine_similarity(self.embedder(texts), embedding).tolist() if texts else []
        return [round(cosine, 3) for cosine in cosines]

    def _to_grades(self, scores: Tensor) -> list[float]:
        return [round(grade, 2) for grade in self.calibration.score_to_grade(scores.cpu()).tolist()]
