"""`ctvae evaluate`: every step in order, from a checkpoint and sentences to the figures."""

from pathlib import Path
from typing import Any

import torch
from rich.console import Console
from rich.progress import Progress

from model.attribute_model import AttributeModel
from model.catalog import read_manifest
from model.config import Manifest
from model.errors import CheckpointError
from model.networks import choose_networks
from model.pretrained import default_device
from training.evaluation import figures
from training.evaluation.cases import Split, class_grade
from training.evaluation.fluency import LANGUAGE_MODEL, Fluency
from training.evaluation.judge import JUDGE_BASE, Judge
from training.evaluation.settings import Settings
from training.evaluation.trials import run_trials


class _Progress(Progress):
    """A log file gets no bars, so there each step says when it starts."""

    def add_task(self, description: str, *arguments: Any, **options: Any) -> Any:
        if not self.console.is_terminal:
            self.console.print(f"{description}...")
        return super().add_task(description, *arguments, **options)


def target_grade(manifest: Manifest) -> float:
    """The grade whose z_a is the paper's z_max, the mean of the higher class."""
    graded = manifest.recipe[0].get("settings", {}).get("graded", True) if manifest.recipe else True
    return class_grade(manifest.attribute) if graded else float(manifest.attribute.max_grade)


@torch.inference_mode()
def evaluate(folder: Path, split: Split, settings: Settings) -> dict[str, Any]:
    manifest, cases = read_manifest(folder), split.cases
    if JUDGE_BASE in manifest.architecture.bases:
        raise CheckpointError(f"{folder} is built on {JUDGE_BASE}, so a judge on that model would not be independent")
    if not manifest.architecture.editor_base:
        settings = settings.model_copy(update={"decoder": "paper"})
    networks, target = choose_networks(default_device()), target_grade(manifest)
    model, fluency = AttributeModel(folder, networks), Fluency(networks.device)
    with _Progress(console=Console(stderr=True, markup=False, highlight=False)) as progress:
        judge = Judge(networks.embedder(JUDGE_BASE), split.lessons, progress)
        trials = run_trials(model, cases, target, settings, progress)
        judge.read([*(case.text for case in cases), *trials.texts()], "judging")
        moved = [each.case for each in trials.transfers]
        rewrites = {
            "source": [case.text for case in moved],
            "paper": [each.trial.text for each in trials.transfers],
            "served": [each.served for each in trials.transfers],
        }
        generated = [trial.text for _, trial in trials.generated]
        perplexity = fluency.perplexities(set(generated).union(*rewrites.values()), progress)
    cased = manifest.attribute.restyles
    return {
        "model": model.id,
        "attribute": manifest.attribute.model_dump(),
        "reversible": manifest.architecture.reversible,
        "settings": settings.model_dump()
        | {"sampling": settings.sampler, "target_grade": target, "language_model": LANGUAGE_MODEL},
        "data": {"files": split.files, "sentences": len(cases)},
        "judge": {"base": JUDGE_BASE, "files": split.judge_files, "rows": len(split.lessons)}
        | figures.judge_figures(judge, cases, trials),
        "protocol": figures.protocol_figures(model, judge, trials),
        "rewrites": {
            name: figures.rewrite_figures(judge, moved, texts, cased, perplexity) for name, texts in rewrites.items()
        },
        "generation": figures.fluency_figures(generated, rewrites["source"], perplexity)
        | {"samples": [{"grade": side * target, "text": trial.text} for side, trial in trials.generated]},
        "ladders": figures.ladder_figures(model, judge, trials),
        "latent": figures.latent_figures(model, cases, trials),
        "transfers": [
            {
                "source": each.case.text,
                "grade": -each.case.side * target,
                "paper": each.trial.text,
                "served": each.served,
            }
            for each in trials.transfers
        ],
    }
