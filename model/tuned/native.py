"""Runs a stack on kernel.c."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import Structure, c_float, c_long, c_void_p
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from model.tuned.kernels import Kernel
from model.tuned.layers import Array, Block, Compiler, Decoder, Encoder, Stack
from model.tuned.sharing import Pass
from model.tuned.weights import return_memory

LANES, PANEL, HEADS = 16, 32, 16  # the widest kernel's
TOKENS_AT_ONCE = 256  # of one job's texts, which bounds a pass's memory
PATIENCE = 1e-9  # seconds that a pass may be put off, for each weight that it reads


def _struct(**fields: Any) -> Any:
    return type("Struct", (Structure,), {"_fields_": list(fields.items())})


_Linear = _struct(
    **dict.fromkeys(("weights", "scale", "sum", "bias", "excess"), c_void_p), inputs=c_long, outputs=c_long
)
_Norm = _struct(gain=c_void_p, shift=c_void_p)
_Block = _struct(into=_Linear, out=_Linear, norm=_Norm)
_Layer = _struct(own=_Block, cross=_Block, feed=_Block)
_Stack = _struct(entry=_Norm, layers=c_void_p, exit=_Linear, depth=c_long, heads=c_long, width=c_long, epsilon=c_float)
_Text = _struct(rows=c_long, known=c_long, length=c_long, seen=c_void_p, store=c_void_p, source=c_void_p)
_Rows = tuple[Array, Sequence[tuple[int | None, ...]]]  # embeddings, and the fields of each `_Text` that they make up


def _address(array: Array | None, kind: Any = np.float32) -> int | None:
    assert array is None or (array.flags.c_contiguous and array.dtype == kind)
    return None if array is None else array.ctypes.data


def _aligned(size: int) -> Array:
    room = np.empty(size + 64, np.int8)
    return room[-room.ctypes.data % 64 :]


class Linear:
    """A linear layer as the kernel reads it, at the start of `room`. Its outputs are filled up to a whole panel."""

    def __init__(self, kernel: Kernel, weight: Tensor, bias: Tensor, room: Array | None = None) -> None:
        floats, (rows, inputs) = weight.contiguous().numpy(), weight.shape
        assert inputs % LANES == 0
        outputs = rows + -rows % PANEL
        self.bytes = (_aligned(outputs * inputs) if room is None else room)[: outputs * inputs]
        self._kernel, self._floats = kernel, np.zeros((4, outputs), np.float32)
        self._floats[2, :rows] = bias.numpy()
        self.struct = _Linear(_address(self.bytes, np.int8), *map(_address, self._floats), inputs, outputs)
        kernel.library.pack(ctypes.addressof(self.struct), _address(floats), rows)

    def __call__(self, x: Tensor) -> Tensor:
        """x: (rows, inputs)"""
        assert x.shape[1:] == (self.struct.inputs,)
        x, y = x.float().contiguous(), torch.empty(len(x), self.struct.outputs, dtype=torch.float32)
        self._kernel.library.product(ctypes.addressof(self.struct), x.data_ptr(), len(x), y.data_ptr())
        return y


class _Packed:
    """A stack's weights as the kernel reads them. It owns all that the structs point to."""

    def __init__(self, kernel: Kernel, stack: Stack) -> None:
        self._kernel, self._weights, self._kept = kernel, stack.weights, list[object]()
        blocks = [block for layer in stack.layers for block in layer if block]
        size = sum(stack.weights.size(f"{name}.weight") for block in blocks for name in (*block.projections, block.out))
        width = stack.weights.size(f"{stack.entry}.weight")
        # One run of memory in the order of use, so that a layer's last tile fetches the next layer's first.
        self._room = _aligned(size + ((len(stack.exit[0]) + PANEL) * width if stack.exit else 0))
        self._layers = (_Layer * len(stack.layers))(*(_Layer(*map(self._block, layer)) for layer in stack.layers))
        last = self._linear(*stack.exit) if stack.exit else _Linear()
        sizes = len(stack.layers), stack.heads, width
        self.struct = _Stack(self._norm(stack.entry), ctypes.addressof(self._layers), last, *sizes, stack.epsilon)
        self._size, self.address = size, ctypes.addressof(self.struct)
        return_memory()

    def shared(self, patience: float) -> Pass[_Rows, tuple[Array, Array]]:
        return Pass(self.run, patience * self._size, takes_help=not self._kernel.waits_for_weights)

    def run(self, parts: Sequence[_Rows], helped: bool) -> list[tuple[Array, Array]]:
        """For each part, its last states and the exit's outputs."""
        x, texts = np.concatenate([rows for rows, _ in parts]), [text for _, own in parts for text in own]
        y = np.empty((len(x), self.struct.exit.outputs), np.float32)
        exits = _address(y) if y.size else None
        if not self._kernel.library.run(self.address, _address(x), len(x), (_Text * len(texts))(*texts), exits, helped):
            raise MemoryError
        ends = accumulate((len(rows) for rows, _ in parts), initial=0)
        return [(x[start:end], y[start:end]) for start, end in pairwise(ends)]

    def _linear(self, weight: Tensor, bias: Tensor) -> Any:
        self._kept.append(linear := Linear(self._kernel, weight, bias, self._room))
        self._room = self._room[len(linear.bytes) :]
        return linear.struct

    def _norm(self, name: str) -> Any:
        self._kept.append(floats := np.stack(self._weights.read(f"{name}.weight", f"{name}.bias")))
        return _Norm(*map(_address, floats))

    def _block(self, block: Block | None) -> Any:
        if not block:
            return _Block()
        linears = (self._linear(*self._weights.linear(*names)) for names in (block.projections, [block.out]))
        return _Block(*linears, self._norm(block.norm))


class Native:
    def __init__(self, kernel: Kernel, otherwise: Callable[[], Compiler]) -> None:
        """`otherwise` is for a base model whose sizes the kernel does not take."""
        self._kernel, self._otherwise = kernel, otherwise
        self.name, self.guesses = kernel.name, kernel.waits_for_weights

    @staticmethod
    def fits(stack: Stack) -> bool:
        """A head must be whole vectors."""
        width = stack.weights.size(f"{stack.entry}.weight")
        inner = stack.weights.size(f"{stack.layers[0].feed.projections[0]}.bias")
        return stack.heads <= HEADS and not (width % (LANES * stack.heads) or width % PANEL or inner % PANEL)

    def encoder(self, stack: Stack) -> Encoder:
        if not self.fits(stack):
            return self._otherwise().encoder(stack)
        packed = _Packed(self._kernel, stack)
        run, exits = packed.shared(PATIENCE), packed.struct.exit.outputs

        def encode(embedded: Array, mask: Array) -> Array:
            states = np.zeros((*mask.shape, exits or packed.struct.width), np.float32)
            size = max(1, TOKENS_AT_ONCE // mask.shape[1])
            for texts in (slice(start, start + size) for start in range(0, len(mask), size)):
                real = mask[texts]  # padding is left out
                x, y = run((embedded[texts][real], [(length,) for length in real.sum(1).tolist()]))
                states[texts][real] = y if exits else x
            return states

        return encode

    def decoder(self, stack: Stack) -> Decoder:
        if not self.fits(stack):
            return self._otherwise().decoder(stack)
        assert stack.exit
        packed, listed = _Packed(self._kernel, stack), len(stack.exit[0])
        run = packed.shared(4 * PATIENCE)

        def decode(
            embedded: Array, seen: Array, store: Array, source: Array, further: Array, count: int
        ) -> tuple[Array, Array]:
            rows = len(embedded)
            text = rows, len(store) - rows, len(source), _address(seen, np.bool_), _address(store), _address(source)
            x, made = run((embedded, [text]))
            best, places = np.empty((rows, count), np.float32), np.empty((rows, count), np.int64)
            logits = _address(x), _address(made), rows, listed, _address(further), len(further)
            self._kernel.library.likeliest(packed.address, *logits, count, _address(best), _address(places, np.int64))
            return best, places

        return decode
