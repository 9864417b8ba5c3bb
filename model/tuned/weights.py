"""A base model's weights with an adapter folded in, read one at a time: the whole never sits in memory in float32."""

import ctypes
import json
import math
import platform
from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace

import torch
from safetensors import safe_open
from torch import Tensor

from model.adapter import SCALE
from model.pretrained import base_file


def _usual_name(key: str) -> str:
    key = key.removeprefix("bert.").removeprefix("roberta.").removeprefix("model.")
    return key.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


class BaseWeights:
    def __init__(self, name: str, deltas: Mapping[str, Tensor] | None = None) -> None:
        self.name, self.deltas = name, deltas
        self.config = SimpleNamespace(**json.loads(base_file(name, "config.json").read_bytes()))
        self._path = base_file(name, "model.safetensors")
        with safe_open(self._path, "pt") as file:
            self._keys = {_usual_name(key): key for key in file.offset_keys()}

    def __getitem__(self, key: str) -> Tensor:
        with safe_open(self._path, "pt") as file:
            return file.get_tensor(self._keys[key]).to(torch.float32, copy=True)

    def size(self, key: str) -> int:
        with safe_open(self._path, "pt") as file:
            return math.prod(file.get_slice(self._keys[key]).get_shape())

    def _adapted(self, layer: str) -> Tensor:
        weight = self[f"{layer}.weight"]
        if self.deltas is not None:
            up, down = (self.deltas[f"network.{layer}.{part}"].float() for part in ("up", "down"))
            weight.addmm_(up, down, alpha=SCALE)
        return weight

    def linear(self, *layers: str) -> tuple[Tensor, Tensor]:
        """The weight (outputs, inputs) and the bias of linear layers that read one input."""
        return torch.cat([*map(self._adapted, layers)]), torch.cat([self[f"{layer}.bias"] for layer in layers])


def in_8_bits(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Integers, and a scale for each output."""
    scale = weight.abs().amax(1).clamp(min=1e-20) / 127
    return (weight / scale[:, None]).round_().to(torch.int8), scale


def return_memory() -> None:
    """glibc keeps what packing weights has freed, which is several times their size."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@cache
def shared_table(name: str, key: str) -> Tensor:
    """An embedding table in 16 bits, held once for all attributes."""
    return BaseWeights(name)[key].half()
