"""A round of training: its work folder, its team, and the checkpoint that it ends in."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from model.checkpoint import Checkpoint, save_checkpoint, write_atomically
from model.config import Architecture, Manifest
from model.errors import DataError
from model.pretrained import default_device
from training.loop import Run
from training.presets import Preset
from training.team import join_team

WORK_FOLDER = ".training"


def _with_defaults(plan: dict[str, Any]) -> dict[str, Any]:
    """A plan that an earlier release wrote lacks the settings added since."""
    if "model" not in plan:  # a reviewer's round
        return plan
    attribute, architecture, init = plan["model"]
    settings = Preset(**plan["settings"]).model_dump(exclude={"architecture"})
    return plan | {"settings": settings, "model": [attribute, Architecture(**architecture).model_dump(), init]}


def _claim(folder: Path, plan: dict[str, Any], console: Console) -> None:
    """Start a run in `folder`, or make sure that the one found there is the same run."""
    path = folder / "plan.json"
    if not path.exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, json.dumps(plan).encode())
        except OSError as error:
            raise DataError(f"cannot write to {folder.parent}: {error.strerror}") from error
    elif _with_defaults(json.loads(path.read_text())) == plan:
        console.print("resuming the interrupted run")
    else:
        raise DataError(
            f"{folder.parent} holds an interrupted run with other data or settings: "
            f"repeat its command to finish it, or delete {folder} to start again"
        )


def run_round(out: Path, seed: int, plan: dict[str, Any], work: Callable[[Run], Checkpoint]) -> Manifest:
    """`plan` holds all that decides the result: only the same plan resumes an interrupted round."""
    with join_team(default_device()) as team:
        console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True, quiet=not team.leads)
        team.once(lambda: _claim(out / WORK_FOLDER, plan, console))
        with Progress(console=console) as progress:
            checkpoint = work(Run(out / WORK_FOLDER, seed, default_device(), progress, team))
        team.once(lambda: save_checkpoint(checkpoint, out))
        team.once(lambda: shutil.rmtree(out / WORK_FOLDER))
    return checkpoint.manifest
