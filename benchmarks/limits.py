"""The fastest that one core reads 8-bit weights and multiplies by them. Usage: python -m benchmarks.limits"""

import sys
import timeit

import torch

from model.tuned.kernels import Kernel, best_kernel
from model.tuned.native import Linear

WIDTH = 768
OUTPUTS = 150_000  # twice the weights that a pass of the decoder reads, so no cache holds them


def best_seconds(kernel: Kernel, rows: int, outputs: int) -> float:
    linear, x = Linear(kernel, torch.randn(outputs, WIDTH), torch.zeros(outputs)), torch.randn(rows, WIDTH)
    return min(timeit.repeat(lambda: linear(x), number=1, repeat=50))


if __name__ == "__main__":
    if not (kernel := best_kernel()):
        sys.exit("this measures the kernel, which is not built or does not run on this CPU")
    print(f"{OUTPUTS * WIDTH / best_seconds(kernel, 1, OUTPUTS) / 1e9:.1f} GB of weights a second")
    print(f"{2 * 96 * 3072 * WIDTH / best_seconds(kernel, 96, 3072) / 1e9:.0f} billion operations a second")
