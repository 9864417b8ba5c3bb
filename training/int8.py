"""Frozen linear layers that multiply in 8-bit integers, forwards and backwards, while an adapter trains in float32.

On a CPU with VNNI, the integer product is over three times as fast as float32's, and twice as fast as bfloat16's.
"""

from typing import Any

import torch
from torch import Tensor, nn

from model.pretrained import compute_dtype
from model.tuned.kernels import Kernel, best_kernel
from model.tuned.native import PANEL, Linear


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


class _KernelProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "KernelLinear") -> Tensor:
        context.layer = layer
        return layer.forwards(rows).to(rows.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.backwards(gradient).to(gradient.dtype), None


class KernelLinear(nn.Module):
    def __init__(self, layer: nn.Linear, kernel: Kernel) -> None:
        super().__init__()
        weight = layer.weight.data.float()
        self.forwards = Linear(kernel, weight, layer.bias.data.float())
        self.backwards = Linear(kernel, weight.T, torch.zeros(layer.in_features))

    def forward(self, x: Tensor) -> Tensor:
        product = _KernelProduct.apply(x.flatten(0, -2), self)  # type: ignore[no-untyped-call]
        return product if x.dim() == 2 else product.unflatten(0, x.shape[:-1])


def training_kernel(device: torch.device) -> Kernel | None:
    """The kernel is faster than torch's products, but has one thread here."""
    return best_kernel() if device.type == "cpu" and torch.get_num_threads() == 1 else None


def hasten(network: nn.Module, device: torch.device) -> None:
    """Swap in integer layers where the hardware gains by it."""
    if device.type != "cpu":
        return
    kernel = training_kernel(device)
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear):
            if kernel and layer.in_features % PANEL == layer.out_features % PANEL == 0:
                network.set_submodule(name, KernelLinear(layer, kernel))
            elif torch.cpu._is_vnni_supported() and compute_dtype(device) == torch.float32:
                network.set_submodule(name, Int8Linear(layer))
