"""CTVAE-NR from a finished checkpoint: only the flow's phase is repeated, so nothing else differs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from model.adapter import deltas, load_deltas
from model.checkpoint import Checkpoint
from model.config import Calibration
from model.ctvae import CTVAE, new_transformation
from model.errors import DataError
from training.data import Rated
from training.features import Features
from training.latent_phase import calibrate_z_a, train_flow
from training.loop import Run
from training.presets import Preset

MAX_ROWS = 5000
FLOW_SETTINGS = ("flow_steps", "kl_weight", "graded", "beta", "alpha")


def ablation_preset(preset: Preset, init: Checkpoint) -> Preset:
    """The architecture of `init` without its flow, and the settings that the flow was trained with."""
    if init.manifest.architecture.editor_base:
        raise DataError(
            "--no-reversible with --init needs a checkpoint without an editor, such as one of --preset paper: "
            "an editor is tied to the flow that it was trained with"
        )
    if not init.manifest.architecture.reversible:
        raise DataError("--no-reversible with --init replaces a flow, and that checkpoint has none")
    settings: dict[str, Any] = {name: init.manifest.recipe[0]["settings"][name] for name in FLOW_SETTINGS}
    shape = init.manifest.architecture.model_copy(update={"reversible": False})
    return preset.model_copy(update=settings | {"architecture": shape, "max_rows": MAX_ROWS})


def replace_flow(
    run: Run, init: Checkpoint, sentences: Sequence[Rated], checks: Sequence[Rated], features: Features, preset: Preset
) -> tuple[CTVAE, Calibration]:
    """The VAE of `init` with two networks trained on `sentences`, and z_a calibrated again on `checks`."""
    attribute, calibration = init.manifest.attribute, init.manifest.calibration

    def view(sentences: Sequence[Rated]) -> tuple[Tensor, Tensor]:
        rows = features.rows(rated.text for rated in sentences)
        labels = [sum(rated.bounds) / 2 for rated in sentences]
        grades = calibration.score_to_grade(features.scores[rows].cpu()) if preset.graded else labels
        return features.states[rows].float(), torch.tensor(grades, device=run.device).float() / attribute.max_grade

    vae = CTVAE(init.manifest.architecture, features.states.shape[1], init.words)
    load_deltas(vae, init.weights["vae"])
    run.random("flow")
    vae.flow = new_transformation(preset.architecture)
    train_flow(run, vae.to(run.device), *view(sentences), preset)
    load_deltas(vae, deltas(vae))  # round to the 16 bits that will be served
    states, strength = view(checks)
    with torch.no_grad():
        z_a = vae.flow(vae.posterior(states)[0])[0][:, -1]
    return vae, calibration.model_copy(update={"grade_to_z_a": calibrate_z_a(attribute, z_a, strength, preset.graded)})
