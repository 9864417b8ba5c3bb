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
            self._shapes = {usual: file.get_slice(key).get_shape() for usual, key in self._keys.items()}

    def read(self, *keys: str, dtype: torch.dtype = torch.float32) -> list[Tensor]:
        """Copies. An open file would keep every page that was read."""
        with safe_open(self._path, "pt") as file:
            return [file.get_tensor(self._keys[key]).to(dtype, copy=True) for key in keys]

    def size(self, key: str) -> int:
        return math.prod(self._shapes[key])

    def linear(self, *layers: str) -> tuple[Tensor, Tensor]:
        """The weight (outputs, inputs) and the bias of linear layers of one shape that read one input."""
        weights = torch.empty(len(layers), *self._shapes[f"{layers[0]}.weight"])
        with safe_open(self._path, "pt") as file:
            for layer, weight in zip(layers, weights, strict=True):
                weight.copy_(file.get_tensor(self._keys[f"{layer}.weight"]))
                if self.deltas is not None:
                    up, down = (self.deltas[f"network.{layer}.{part}"].float() for part in ("up", "down"))
                    weight.addmm_(up, down, alpha=SCALE)
            bias = torch.cat([file.get_tensor(self._keys[f"{layer}.bias"]) for layer in layers])
        return weights.flatten(0, 1), bias.float()


def return_memory() -> None:
    """glibc keeps what packing weights has freed, which is several times their size."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@cache
def shared_table(name: str, key: str) -> Tensor:
    """An embedding table in 16 bits, held once for all attributes."""
    return BaseWeights(name).read(key, dtype=torch.float16)[0]
