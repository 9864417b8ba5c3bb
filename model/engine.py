"""The one interface between the service and the models: a batch of jobs in, their results out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch

from model.attribute_model import AttributeModel, Decoder
from model.checkpoint import MANIFEST, SHIPPED, read_manifest
from model.config import Attribute
from model.errors import CheckpointError
from model.masking import Masked
from model.rewriting import Outcome, Status, generate_sentence, rewrite_sentence, score_sentence
from model.search import Options

T = TypeVar("T")


@dataclass(frozen=True)
class Job(Generic[T]):
    """Work on one sentence. Jobs and results are plain data, so they can cross to another process."""

    attribute: str

    def run(self, model: AttributeModel) -> T:
        raise NotImplementedError


@dataclass(frozen=True)
class Rewrite(Job[list[Outcome]]):
    sentence: str
    grades: tuple[float, ...]
    options: Options

    def run(self, model: AttributeModel) -> list[Outcome]:
        return rewrite_sentence(model, self.sentence, self.grades, self.options)


@dataclass(frozen=True)
class Generate(Job[tuple[str, float, Status]]):
    grade: float
    decoder: Decoder
    seed: int
    avoid: frozenset[str]

    def run(self, model: AttributeModel) -> tuple[str, float, Status]:
        return generate_sentence(model, self.grade, self.decoder, self.seed, self.avoid)


@dataclass(frozen=True)
class Score(Job[tuple[float, int]]):
    sentence: str

    def run(self, model: AttributeModel) -> tuple[float, int]:
        return score_sentence(model, self.sentence)


@dataclass(frozen=True)
class Encode(Job[tuple[list[float], list[float]]]):
    sentence: str

    def run(self, model: AttributeModel) -> tuple[list[float], list[float]]:
        encoding = model.encode(Masked(self.sentence).plain)
        return encoding.z_s[0].tolist(), encoding.z_f[0].tolist()


@dataclass(frozen=True)
class Located:
    attribute: Attribute
    folder: Path


def find_checkpoints(extra: Path | None = None) -> dict[str, Located]:
    """The shipped attributes and those in `extra`, a checkpoint or a folder of them, which win on a shared name."""
    found: dict[str, Located] = {}
    for root in filter(None, (SHIPPED, extra)):
        manifests = sorted([*root.glob(MANIFEST), *root.glob(f"*/{MANIFEST}")])
        if root == extra and not manifests:
            raise CheckpointError(f"no checkpoint in {root}: expected {MANIFEST} there or in a folder inside it")
        here: dict[str, Located] = {}
        for folder in (manifest.parent for manifest in manifests):
            attribute = read_manifest(folder).attribute
            if attribute.name in here:
                raise CheckpointError(f"{here[attribute.name].folder} and {folder} both hold {attribute.name}")
            here[attribute.name] = Located(attribute, folder)
        found |= here
    return found


class Engine:
    def __init__(self, checkpoints: Mapping[str, Located], device: torch.device) -> None:
        self.models = {name: AttributeModel(located.folder, device) for name, located in checkpoints.items()}

    @torch.inference_mode()
    def run(self, jobs: Sequence[Job[Any]]) -> list[Any]:
        """A failed job's place holds its exception. No result depends on the rest of the batch."""
        results = []
        for job in jobs:
            try:
                results.append(job.run(self.models[job.attribute]))
            except Exception as error:
                results.append(error)
        return results
