"""Which threads run jobs, and ONNX Runtime's graphs. On the kernel, jobs take turns at the cores: see sharing.py.

On ONNX Runtime a job alone is helped by one more thread: its products are too small to gain from further ones. But a
core does more on a job of its own than on half of another's, so with several jobs the helper runs one's graphs whole.
"""

import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, Generic, ParamSpec, TypeVar

import torch

from model.tuned.sharing import Cores, holding

P = ParamSpec("P")
T = TypeVar("T")
_pool_size = 0
_lane = threading.local()


def start_threads(cores: int) -> None:
    """One pool for all graphs, since pools of their own would spin against each other. The first call sizes it."""
    import onnxruntime

    global _pool_size
    if not _pool_size:
        _pool_size = min(cores, 2)
        onnxruntime.set_global_thread_pool_sizes(_pool_size, 1)


class Lanes(ThreadPoolExecutor):
    """Threads for jobs. With `cores` they share those, and may be more."""

    def __init__(self, count: int, cores: Cores | None = None) -> None:
        helpers = threading.Semaphore(0 if cores else max(0, _pool_size - 1))
        others = weakref.ref(self)  # its threads would keep it alive

        def open_lane() -> None:
            _lane.on_helper, _lane.others = helpers.acquire(blocking=False), others

        super().__init__(count, initializer=open_lane)
        self._cores = cores

    def submit(self, work: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> Future[T]:
        return super().submit(holding(self._cores)(work), *arguments, **named)


class Offered(Generic[T]):
    """Work that an idle lane may do before its owner needs it. The owner never waits for a lane to come free."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work, lanes = torch.inference_mode()(work), _lane.others() if hasattr(_lane, "others") else None
        self._future: Future[T] = lanes.submit(self._work) if lanes else Future()

    def withdraw(self) -> bool:
        """Whether no lane had begun it."""
        return self._future.cancel()

    def result(self) -> T:
        if self.withdraw():
            return self._work()
        with holding(None):
            return self._future.result()


def run_graph(session: Any, outputs: list[str], inputs: dict[str, Any]) -> list[Any]:
    if not getattr(_lane, "on_helper", False):
        return session.run(outputs, inputs)
    done: SimpleQueue[tuple[list[Any], str]] = SimpleQueue()
    session.run_async(outputs, inputs, lambda results, _, error: done.put((results, error)), None)
    results, error = done.get()
    if error:
        raise RuntimeError(error)
    return results
