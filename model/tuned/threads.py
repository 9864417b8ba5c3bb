"""Which threads run jobs, and ONNX Runtime's graphs. The kernel runs in its job's thread.

A job alone is helped by one more thread: its products are too small to gain from further ones. But a core does more on
a job of its own than on half of another's, so when there are several jobs the helper runs one job's graphs whole.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

import onnxruntime

_pool_size = 0
_lane = threading.local()


def start_threads(cores: int) -> None:
    """One pool for all graphs, since pools of their own would spin against each other. The first call sizes it."""
    global _pool_size
    if not _pool_size:
        _pool_size = min(cores, 2)
        onnxruntime.set_global_thread_pool_sizes(_pool_size, 1)


def job_lanes(cores: int) -> ThreadPoolExecutor:
    helpers = threading.Semaphore(max(0, _pool_size - 1))

    def claim_a_helper() -> None:
        _lane.on_helper = helpers.acquire(blocking=False)

    return ThreadPoolExecutor(cores, initializer=claim_a_helper)


def run_graph(session: Any, outputs: list[str], inputs: dict[str, Any]) -> list[Any]:
    if not getattr(_lane, "on_helper", False):
        return session.run(outputs, inputs)
    done: SimpleQueue[tuple[list[Any], str]] = SimpleQueue()
    session.run_async(outputs, inputs, lambda results, _, error: done.put((results, error)), None)
    results, error = done.get()
    if error:
        raise RuntimeError(error)
    return results
