"""Trains a miniature editor and a line, alone or as one of torchrun's processes."""

import sys
from contextlib import suppress
from pathlib import Path

import torch
from rich.progress import Progress
from safetensors.torch import save_file
from transformers import BartConfig, BartModel

from model.editor import Editor
from training import loop
from training.editor_phase import train_editor
from training.examples import Example
from training.presets import Preset
from training.team import join_team

CPU = torch.device("cpu")
PAIRS = [
    ("Move it.", "Could you please move it?"),
    ("Thanks, the poster looks fine.", "Fine."),
    ("Sign here.", "Kindly sign here."),
    ("Why is the invoice late?", "Sorry to ask, but is the invoice on its way?"),
]


def fit_editor(run):
    """Batches of three and of one, with targets of unlike lengths: shares are uneven, and one is empty."""
    run.random("editor")
    sizes = {
        f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads", "ffn_dim")
    }
    network = BartModel(BartConfig(d_model=8, **sizes)).eval().requires_grad_(False)
    editor = Editor("facebook/bart-base", 4, network)
    examples = [Example(source, target, source, 0) for source, target in PAIRS * 4]
    train_editor(run, editor, examples, torch.randn(len(examples), 4), Preset(batch_size=3), rate=0.01)
    return editor.conditioner.state_dict()


def fit_line(run):
    """A team is interrupted once."""
    points = run.cached("points", lambda: {"x": torch.randn(6, 5, 3)})["x"]
    stops = [3] if run.team.size > 1 else []

    def loss_at(step):
        if step in stops:
            stops.clear()
            raise InterruptedError
        rows, weight = run.team.share(range(5))
        return weight * (line(points[step, rows]) - 1).square().mean()

    for _ in range(2):
        run.random("line")
        line = torch.nn.Linear(3, 1)
        with suppress(InterruptedError):
            loop.fit(run, "line", line, loss_at, len(points), rate=0.1)
    return line.state_dict()


def fit_both(folder, team):
    folder.mkdir()
    run = loop.Run(folder, 0, CPU, Progress(disable=True), team)
    return fit_editor(run) | fit_line(run)


if __name__ == "__main__":
    loop.SAVE_EVERY_SECONDS = 0
    with join_team(CPU) as team:
        weights = fit_both(Path(sys.argv[1], f"work-{team.rank}"), team)
        save_file(weights, Path(sys.argv[1], f"rank-{team.rank}.safetensors"))
