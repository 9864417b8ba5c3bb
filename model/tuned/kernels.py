"""Loads the builds of kernel.c that this CPU can run."""

import ctypes
import logging
from ctypes import c_int, c_long, c_void_p
from functools import cache

import torch

from model.tuned.kernel_build import HAS_KERNEL, INSTRUCTIONS, SOURCE, library_name


class Kernel:
    def __init__(self, instructions: str) -> None:
        path, pointer, count = SOURCE.parent / library_name(instructions), c_void_p, c_long
        self.name, self.library = path.stem, ctypes.CDLL(str(path))
        self.waits_for_weights = instructions == "avx512"  # and not for arithmetic
        self.library.pack.argtypes = [pointer, pointer, count]
        self.library.product.argtypes = [pointer, pointer, count, pointer]
        self.library.run.argtypes = [pointer, pointer, count, pointer, pointer, c_int]
        self.library.likeliest.argtypes = [*[pointer] * 3, count, count, pointer, count, count, pointer, pointer]


def supported_instructions() -> list[str]:
    """The fastest first."""
    has = {"avx512": torch.cpu._is_vnni_supported(), "avx2": torch.cpu._is_avx2_supported()}
    return [instructions for instructions in INSTRUCTIONS if HAS_KERNEL and has[instructions]]


@cache
def best_kernel() -> Kernel | None:
    for instructions in supported_instructions():
        try:
            return Kernel(instructions)
        except OSError as error:
            logging.getLogger("ctvae").warning(
                f"this CPU could rewrite faster: install a C compiler, and then ctvae again ({error})"
            )
    return None
