"""After a checkpoint's scorer has been trained further: refit `g`, so that the latent space stays where it was."""

import torch
from torch import Tensor

from model.checkpoint import Checkpoint
from model.config import Curve
from model.ctvae import CTVAE
from training.features import Features, extract_features
from training.loop import Run, fit

ANCHORS = 4000
STEPS = 600


def refit_posterior(run: Run, vae: CTVAE, init: Checkpoint, features: Features, to_grade: Curve) -> None:
    """A sentence keeps its old code, except that the last dimension follows its new grade."""
    attribute, shape = init.manifest.attribute, init.manifest.architecture
    texts = run.random("anchors").sample(list(features.index), min(ANCHORS, len(features.index)))
    old = extract_features(run, attribute, shape, init.weights["scorer"], texts, name="old-features")
    before, rows = old.rows(texts), features.rows(texts)
    moved = to_grade(features.scores[rows].cpu()) - init.manifest.calibration.score_to_grade(old.scores[before].cpu())
    with torch.no_grad():
        mean, log_std = vae.posterior(old.states[before].float())
        mean[:, -1] += torch.tensor(moved).to(mean) * vae.head.Z_MAX / attribute.max_grade
    states, target = features.states[rows].float(), torch.cat([mean, log_std], dim=-1)

    def loss_at(_: int) -> Tensor:
        batch = torch.randint(len(states), (128,))
        return ((torch.cat(vae.posterior(states[batch]), dim=-1) - target[batch]) ** 2).mean()

    fit(run, "posterior", vae.posterior, loss_at, STEPS, rate=5e-4)
