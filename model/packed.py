"""Frozen bfloat16 linear layers in oneDNN's own memory layout.

A plain layer repacks its weights on every call, which is half the time of a decoding step.
"""

import torch
from torch import Tensor, nn

from model.pretrained import compute_dtype

TYPICAL_ROWS = 16


class PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.bias = layer.bias
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight, TYPICAL_ROWS)

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, "none", [], "")


def for_inference(network: nn.Module, device: torch.device) -> None:
    """Move a network with no more to learn to the device, and pack its layers where oneDNN runs them."""
    dtype = compute_dtype(device)
    network.to(device, dtype).requires_grad_(False)
    if device.type == "cpu" and dtype == torch.bfloat16:
        for name, layer in list(network.named_modules()):
            if isinstance(layer, nn.Linear):
                network.set_submodule(name, PackedLinear(layer))
