"""Runs a stack on kernel.c."""

import ctypes
import logging
from collections.abc import Callable, Sequence
from ctypes import Structure, c_float, c_long, c_void_p
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from model.tuned.kernel_build import HAS_KERNEL, LIBRARY
from model.tuned.layers import Array, Block, Compiler, Decoder, Encoder, Layer, Stack
from model.tuned.weights import in_8_bits, return_memory

LANES, PANEL = 16, 32
TOKENS_AT_ONCE = 256  # of an encoder's texts: the table of what each token sees grows with its square
NEVER = -1e30  # the logit of an output that only fills a vector
_warn = cache(logging.getLogger("ctvae").warning)  # once


def _struct(**fields: Any) -> Any:
    return type("Struct", (Structure,), {"_fields_": list(fields.items())})


_Linear = _struct(weights=c_void_p, scale=c_void_p, sum=c_void_p, bias=c_void_p, inputs=c_long, outputs=c_long)
_Norm = _struct(gain=c_void_p, shift=c_void_p)
_Block = _struct(into=_Linear, out=_Linear, norm=_Norm)
_Layer = _struct(own=_Block, cross=_Block, feed=_Block)
_Stack = _struct(entry=_Norm, layers=c_void_p, exit=_Linear, depth=c_long, heads=c_long, width=c_long, epsilon=c_float)


def _address(array: Array | None, kind: Any = np.float32) -> int | None:
    assert array is None or (array.flags.c_contiguous and array.dtype == kind)
    return None if array is None else array.ctypes.data


@cache
def _library() -> ctypes.CDLL:
    library, pointer, count = ctypes.CDLL(str(LIBRARY)), c_void_p, c_long
    library.product.argtypes = [pointer, pointer, count, pointer]
    library.run.argtypes = [pointer, pointer, count, pointer, count, pointer, pointer, count, pointer]
    library.likeliest.argtypes = [pointer, count, count, count, pointer, pointer]
    return library


def kernel_is_usable() -> bool:
    if not (HAS_KERNEL and torch.cpu._is_vnni_supported()):
        return False
    try:
        _library()
    except OSError as error:
        _warn(f"this CPU could rewrite twice as fast: install a C compiler, and then ctvae again ({error})")
        return False
    return True


def _aligned(size: int) -> Array:
    room = np.empty(size + 64, np.int8)
    return room[-room.ctypes.data % 64 :]


class Linear:
    """A linear layer as the kernel reads it, at the start of `room`. Its outputs are filled up to a whole panel."""

    def __init__(self, weight: Tensor, bias: Tensor, room: Array | None = None) -> None:
        spare = -len(weight) % PANEL
        integers, scale = in_8_bits(pad(weight, (0, 0, 0, spare)) if spare else weight.contiguous())
        outputs, inputs = integers.shape
        assert inputs % LANES == 0
        self.bytes = (_aligned(outputs * inputs) if room is None else room)[: outputs * inputs]
        self.bytes.view(np.int32)[:] = integers.view(torch.int32).unflatten(0, (-1, PANEL)).mT.flatten().numpy()
        self._floats = torch.stack([scale, integers.sum(1, dtype=torch.int32), pad(bias, (0, spare))]).numpy()
        self.struct = _Linear(_address(self.bytes, np.int8), *map(_address, self._floats), inputs, outputs)

    def __call__(self, x: Tensor) -> Tensor:
        """x: (rows, inputs)"""
        assert x.shape[1:] == (self.struct.inputs,)
        x, y = x.float().contiguous(), torch.empty(len(x), self.struct.outputs, dtype=torch.float32)
        _library().product(ctypes.addressof(self.struct), x.data_ptr(), len(x), y.data_ptr())
        return y


class _Packed:
    """A stack's weights as the kernel reads them. It owns all that the structs point to."""

    def __init__(self, stack: Stack) -> None:
        self._weights, self._kept = stack.weights, list[object]()
        blocks = [block for layer in stack.layers for block in layer if block]
        size = sum(stack.weights.size(f"{name}.weight") for block in blocks for name in (*block.projections, block.out))
        width = stack.weights.size(f"{stack.entry}.weight")
        # One run of memory in the order of use, so that a layer's last tile fetches the next layer's first.
        self._room = _aligned(size + ((len(stack.exit[0]) + PANEL) * width if stack.exit else 0))
        self._layers = (_Layer * len(stack.layers))(*map(self._layer, stack.layers))
        last = self._linear(*stack.exit) if stack.exit else _Linear()
        sizes = len(stack.layers), stack.heads, width
        self.struct = _Stack(self._norm(stack.entry), ctypes.addressof(self._layers), last, *sizes, stack.epsilon)
        return_memory()

    def _layer(self, layer: Layer) -> Any:
        packed = _Layer(*map(self._block, layer))
        return_memory()  # or the whole stack's scraps add up to 120 MB to the peak
        return packed

    def _linear(self, weight: Tensor, bias: Tensor) -> Any:
        self._kept.append(linear := Linear(weight, bias, self._room))
        self._room = self._room[len(linear.bytes) :]
        return linear.struct

    def _norm(self, name: str) -> Any:
        self._kept.append(floats := np.stack([self._weights[f"{name}.{part}"].numpy() for part in ("weight", "bias")]))
        return _Norm(*map(_address, floats))

    def _block(self, block: Block | None) -> Any:
        if not block:
            return _Block()
        linears = (self._linear(*self._weights.linear(*names)) for names in (block.projections, [block.out]))
        return _Block(*linears, self._norm(block.norm))


class Native:
    name = LIBRARY.stem

    def __init__(self, otherwise: Callable[[], Compiler]) -> None:
        """`otherwise` is for a base model whose sizes the kernel does not take."""
        self._otherwise = otherwise

    @staticmethod
    def fits(stack: Stack) -> bool:
        """A head must be whole vectors, and the heads must fit one vector."""
        width = stack.weights.size(f"{stack.entry}.weight")
        inner = stack.weights.size(f"{stack.layers[0].feed.projections[0]}.bias")
        return stack.heads <= LANES and not (width % (LANES * stack.heads) or width % PANEL or inner % PANEL)

    def _run(self, packed: _Packed, x: Array, seen: Array, memories: Sequence[Array] = ()) -> Array:
        """Overwrites x with the last states."""
        store, source = memories or (None, None)
        y = np.empty((len(x), packed.struct.exit.outputs), np.float32) if packed.struct.exit.outputs else None
        own = _address(x), len(x), _address(seen, np.bool_), seen.shape[1] - len(x), _address(store)
        length = 0 if source is None else len(source)
        if not _library().run(ctypes.addressof(packed.struct), *own, _address(source), length, _address(y)):
            raise MemoryError
        return x if y is None else y

    def encoder(self, stack: Stack) -> Encoder:
        if not self.fits(stack):
            return self._otherwise().encoder(stack)
        packed = _Packed(stack)

        def encode(embedded: Array, mask: Array) -> Array:
            states = np.zeros((*mask.shape, packed.struct.exit.outputs or packed.struct.width), np.float32)
            size = max(1, TOKENS_AT_ONCE // mask.shape[1])
            for texts in (slice(start, start + size) for start in range(0, len(mask), size)):
                real = mask[texts]  # padding is left out
                owners = real.nonzero()[0]
                states[texts][real] = self._run(packed, embedded[texts][real], owners[:, None] == owners)
            return states

        return encode

    def decoder(self, stack: Stack) -> Decoder:
        if not self.fits(stack):
            return self._otherwise().decoder(stack)
        assert stack.exit
        packed, listed = _Packed(stack), len(stack.exit[0])

        def decode(
            embedded: Array, seen: Array, store: Array, source: Array, further: Array, count: int
        ) -> tuple[Array, Array]:
            x = embedded.copy()
            made = self._run(packed, x, seen, (store, source))
            size = listed + len(further)
            logits = np.full((len(x), size + -size % LANES), NEVER, np.float32)
            logits[:, :listed], logits[:, listed:size] = made[:, :listed], np.einsum("tw,fw->tf", x, further)
            best, places = np.empty((len(x), count), np.float32), np.empty((len(x), count), np.int64)
            _library().likeliest(_address(logits), *logits.shape, count, _address(best), _address(places, np.int64))
            return best, places

        return decode
