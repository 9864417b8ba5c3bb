"""The one training loop: seeded, with a progress bar, and resumable to the same weights."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import torch
from rich.progress import Progress
from safetensors.torch import load_file, save
from torch import Tensor, nn

from model.checkpoint import write_atomically
from training.team import Team

SAVE_EVERY_SECONDS = 60.0
T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    folder: Path  # holds the state of every phase until the checkpoint is written
    seed: int
    device: torch.device
    progress: Progress
    team: Team = field(default_factory=Team)

    def random(self, purpose: str) -> random.Random:
        """Seed torch too, so that a phase starts the same whether or not the last one was resumed."""
        chance = random.Random(f"{self.seed} {purpose}")
        torch.manual_seed(chance.getrandbits(32))
        return chance

    def cached(self, name: str, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        path = self.folder / f"{name}.safetensors"

        def fetch() -> dict[str, Tensor]:
            if not path.exists():
                write_atomically(path, save({key: value.cpu().contiguous() for key, value in compute().items()}))
            return load_file(path)

        return {key: value.to(self.device) for key, value in self.team.once(fetch).items()}


def draw(items: Sequence[T], count: int, chance: random.Random) -> list[T]:
    """`count` items, in shuffled passes over all of them."""
    drawn: list[T] = []
    while items and len(drawn) < count:
        drawn += chance.sample(items, min(len(items), count - len(drawn)))
    return drawn


def batches_by_length(
    items: Sequence[T], size: int, length: Callable[[T], int], chance: random.Random
) -> list[list[T]]:
    """Shuffled batches whose members need little padding."""
    batches = []
    for start in range(0, len(items), 100 * size):
        pool = sorted(items[start : start + 100 * size], key=length)
        batches += [pool[i : i + size] for i in range(0, len(pool), size)]
    chance.shuffle(batches)
    return batches


def _save_state(path: Path, step: int, weights: list[nn.Parameter], optimizer: torch.optim.Optimizer) -> None:
    state = {"step": torch.tensor(step)}
    for index, weight in enumerate(weights):
        state[f"weight.{index}"] = weight.detach()
        state |= {f"{key}.{index}": value for key, value in optimizer.state.get(weight, {}).items()}
    write_atomically(path, save({key: value.cpu().contiguous() for key, value in state.items()}))


def _load_state(state: dict[str, Tensor], weights: list[nn.Parameter], optimizer: torch.optim.Optimizer) -> int:
    for index, weight in enumerate(weights):
        weight.data.copy_(state[f"weight.{index}"])
        if f"step.{index}" in state:
            optimizer.state[weight] = {
                key: state[f"{key}.{index}"].to(weight.device, copy=True) for key in ("step", "exp_avg", "exp_avg_sq")
            }
    return int(state["step"])


def fit(run: Run, phase: str, module: nn.Module, loss_at: Callable[[int], Tensor], steps: int, rate: float) -> None:
    """Minimise `loss_at(step)` with AdamW: a short warm-up, then a linear decay.

    The team's gradients are averaged, so `loss_at` may read the whole batch or only its `Team.share`.
    """
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    path = run.folder / f"{phase}.safetensors"
    state = run.team.once(lambda: load_file(path) if path.exists() else None)
    start = _load_state(state, weights, optimizer) if state else 0
    bar = run.progress.add_task(phase, total=steps, completed=start)
    saved_at, recent = time.monotonic(), []
    for step in range(start, steps):
        run.random(f"{phase} {step}")
        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / max(1, 0.03 * steps), 1.0, 1.4 * (1 - step / steps))
        loss = loss_at(step)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        loss = loss.detach()
        run.team.average([loss, *(weight.grad for weight in weights if weight.grad is not None)])
        nn.utils.clip_grad_norm_(weights, 1.0, error_if_nonfinite=True)
        optimizer.step()
        recent.append(loss.item())
        run.progress.advance(bar)
        if run.team.leads and (step + 1 == steps or time.monotonic() - saved_at >= SAVE_EVERY_SECONDS):
            _save_state(path, step + 1, weights, optimizer)
            run.progress.console.print(f"{phase}: step {step + 1} of {steps}, loss {sum(recent) / len(recent):.3f}")
            saved_at, recent = time.monotonic(), []
