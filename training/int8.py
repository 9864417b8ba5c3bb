"""Frozen linear layers that multiply in 8-bit integers, forwards and backwards, while an adapter trains in float32.

On a CPU with VNNI but without bfloat16, the integer product is over three times as fast as float32's.
"""

from typing import Any

import torch
from torch import Tensor, nn

from model.pretrained import compute_dtype


def _quantise(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Integers, and a scale (rows, 1) for each row."""
    scale = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-20) / 127
    return (rows / scale).round_().to(torch.int8), scale


def _multiply(rows: Tensor, weight: Tensor) -> Tensor:
    integers, scale = _quantise(rows)
    return torch._int_mm(integers, weight).float().mul_(scale)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "Int8Linear") -> Tensor:
        context.layer = layer
        product = _multiply(rows, layer.weight.T)
        return torch.addcmul(layer.bias, product, layer.scale, out=product)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _multiply(gradient * context.layer.scale, context.layer.weight), None


class Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, scale = _quantise(layer.weight)
        self.scale, self.bias = scale[:, 0], layer.bias.data

    def forward(self, x: Tensor) -> Tensor:
        product = _Product.apply(x.flatten(0, -2), self)  # type: ignore[no-untyped-call]
        return product if x.dim() == 2 else product.unflatten(0, x.shape[:-1])


def hasten(network: nn.Module, device: torch.device) -> None:
    """Swap in integer layers where the hardware gains by it."""
    if device.type == "cpu" and compute_dtype(device) == torch.float32 and torch.cpu._is_vnni_supported():
        for name, layer in list(network.named_modules()):
            if isinstance(layer, nn.Linear):
                network.set_submodule(name, Int8Linear(layer))
