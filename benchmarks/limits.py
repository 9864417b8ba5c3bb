"""The fastest that this CPU reads 8-bit weights and multiplies by them. Usage: python -m benchmarks.limits"""

import time

import numpy as np
import torch

from model.config import Architecture
from model.tuned.graph import Graph
from model.tuned.threads import start_threads
from model.tuned.weights import BaseWeights

WIDTH = 768
OUTPUTS = 75_000  # as many weights as a pass of the decoder reads, so no cache holds them


def best_seconds(rows: int, outputs: int) -> float:
    graph = Graph(BaseWeights(Architecture().scorer_base), heads=1, epsilon=0)
    product = graph.compile([graph.product(graph.input(2), torch.randn(outputs, WIDTH))])
    x, times = np.ones((rows, WIDTH), np.float32), []
    for _ in range(50):
        started = time.perf_counter()
        product(x)
        times.append(time.perf_counter() - started)
    return min(times)


if __name__ == "__main__":
    start_threads(torch.get_num_threads())
    print(f"{OUTPUTS * WIDTH / best_seconds(1, OUTPUTS) / 1e9:.1f} GB of weights a second")
    print(f"{2 * 256 * 3072 * WIDTH / best_seconds(256, 3072) / 1e9:.0f} billion operations a second")
