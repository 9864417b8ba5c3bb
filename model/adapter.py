"""Low-rank adapters (Hu et al., 2021) on a frozen network.

The adapter's names are part of the checkpoint format, and its weights stay in float32 over a bfloat16 base.
"""

from typing import Any

import torch
from torch import Tensor, nn

from model.pretrained import load_network

SCALE = 2.0


class Adapted(nn.Module):
    """y = base(x) + SCALE * up(down(x))"""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(rank, base.in_features) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        low = rows @ self.down.to(x.dtype).T
        return self.base(rows).addmm_(low, self.up.to(x.dtype).T, alpha=SCALE).unflatten(0, x.shape[:-1])


def load_adapted(name: str, rank: int, dtype: torch.dtype = torch.float32) -> Any:
    """A base model with a fresh adapter on each linear layer."""
    network = load_network(name).to(dtype)
    network.pooler = None
    for path, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear):
            network.set_submodule(path, Adapted(layer, rank))
    return network


@torch.no_grad()
def merge_adapters(network: nn.Module) -> None:
    """Fold the adapters into the base weights, so that serving pays nothing for them."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, Adapted):
            layer.base.weight.copy_(torch.addmm(layer.base.weight.float(), layer.up, layer.down, alpha=SCALE))
            network.set_submodule(name, layer.base)


def deltas(module: nn.Module) -> dict[str, Tensor]:
    """Everything that the base model cannot supply, in 16 bits."""
    frozen = {name for name, weight in module.named_parameters(remove_duplicate=False) if not weight.requires_grad}
    kept = {name: value.detach().cpu() for name, value in module.state_dict().items() if name not in frozen}
    return {name: value.half() if value.is_floating_point() else value for name, value in kept.items()}


def load_deltas(module: nn.Module, tensors: dict[str, Tensor]) -> None:
    if differing := deltas(module).keys() ^ tensors.keys():
        raise ValueError(f"{min(differing)} is in only one of the checkpoint and the model")
    module.load_state_dict(tensors, strict=False)
