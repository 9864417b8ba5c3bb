"""A worker process: loads an engine, then answers batches from standard input until that closes.

Messages in both directions are pickles behind a length. The first one in is a `Setup`, and the first one out holds
the models' identities and how many batches to send at once, or the reason why they cannot be loaded. After that a
batch and its results share a number. Nothing sent out may need torch to unpickle.
"""

import os
import pickle
import signal
import struct
import threading
from collections.abc import Callable, Mapping, Sequence
from queue import SimpleQueue
from typing import Any, BinaryIO, Protocol

from app.errors import CrashError, UnavailableError
from app.logs import as_crash, configure_logs, log
from model.errors import CtvaeError, RequestError

LENGTH = struct.Struct("!I")


class Engine(Protocol):
    @property
    def identities(self) -> Mapping[str, str]: ...

    @property
    def batches_at_once(self) -> int: ...

    def warm_up(self) -> None: ...

    def run(self, jobs: Sequence[Any]) -> list[Any]: ...


Loader = Callable[[Mapping[str, Any], str, int], Engine]  # checkpoints, device, threads
Setup = tuple[Loader, Mapping[str, Any], str, int]


def frame(message: object) -> bytes:
    content = pickle.dumps(message)
    return LENGTH.pack(len(content)) + content


def _attempt(engine: Engine, jobs: Sequence[Any]) -> list[Any]:
    """Failures come back as plain data, which also frees the tensors that their tracebacks held."""
    try:
        results = engine.run(jobs)
    except Exception as error:
        results = [error] * len(jobs)
    return [as_crash(r) if isinstance(r, Exception) and not isinstance(r, RequestError) else r for r in results]


def run_batch(engine: Engine, jobs: Sequence[Any]) -> list[Any]:
    """Whatever fails in company, as by running out of memory, is tried again in halves until it fails alone."""
    results = _attempt(engine, jobs)
    failed = [index for index, result in enumerate(results) if isinstance(result, CrashError)]
    for index in failed:
        if results[index].kind == "AcceleratorError":  # it spoils the CUDA context for the life of the process
            log.error("the device failed", extra={"traceback": results[index].frames})
            os._exit(1)
    if len(jobs) > 1:
        for half in filter(None, (failed[: len(failed) // 2], failed[len(failed) // 2 :])):
            for index, result in zip(half, run_batch(engine, [jobs[index] for index in half]), strict=True):
                results[index] = result
    elif failed and results[0].kind in ("OutOfMemoryError", "MemoryError"):
        return [UnavailableError("out_of_memory", "the device has too little free memory for this request")]
    return results


def _listen(source: BinaryIO, inbox: SimpleQueue[bytes]) -> None:
    """The pipe closes however the parent ends, even by SIGKILL, and this thread sees it even during a batch."""
    while len(header := source.read(LENGTH.size)) == LENGTH.size:
        inbox.put(source.read(*LENGTH.unpack(header)))
    os._exit(0)


def _answer(engine: Engine, inbox: SimpleQueue[bytes], reply: Callable[[object], None]) -> None:
    try:
        while True:
            number, jobs = pickle.loads(inbox.get())
            reply((number, run_batch(engine, jobs)))
    except BaseException as error:  # a thread that ended alone would leave its batch unanswered
        log.error("the worker failed", extra={"kind": type(error).__name__})
        os._exit(1)


def _load(setup: Setup) -> Engine | CtvaeError:
    load, checkpoints, device, threads = setup
    try:
        engine = load(checkpoints, device, threads)
        engine.warm_up()
    except CtvaeError as error:
        return error
    except Exception as error:
        log.exception("loading failed")
        return CtvaeError(f"cannot load the models on {device}: {type(error).__name__}: {error}")
    return engine


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group, they must not cut the drain short
        signal.signal(number, signal.SIG_IGN)
    configure_logs("warning")
    inbox: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(os.fdopen(os.dup(0), "rb"), inbox), daemon=True).start()
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # a library that prints must not write into the replies
        writing = threading.Lock()

        def reply(message: object) -> None:
            try:
                with writing:
                    replies.write(frame(message))
                    replies.flush()
            except BrokenPipeError:
                os._exit(0)

        engine = _load(pickle.loads(inbox.get()))
        if isinstance(engine, CtvaeError):
            return reply(engine)
        reply((dict(engine.identities), engine.batches_at_once))
        for _ in range(engine.batches_at_once - 1):
            threading.Thread(target=_answer, args=(engine, inbox, reply), daemon=True).start()
        _answer(engine, inbox, reply)


if __name__ == "__main__":
    main()
