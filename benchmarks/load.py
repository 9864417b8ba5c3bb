"""Starts `ctvae serve` on loopback and measures it under load. docs/operations.md gives the method."""

import argparse
import itertools
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import psutil

CLIENTS = 16
SUBJECTS = [
    "waiter",
    "manager",
    "driver",
    "receptionist",
    "mechanic",
    "dentist",
    "cashier",
    "barber",
    "guide",
    "landlord",
    "courier",
    "nurse",
]
FAULTS = ["was rude to us", "was very slow", "seemed careless", "was not helpful", "did a poor job", "was unfriendly"]
SETTINGS = [
    "this morning",
    "on our last visit",
    "when we asked for help",
    "at the new branch",
    "during the lunch rush",
    "from start to finish",
    "over the weekend",
    "when I came back",
]
SENTENCES = [f"The {who} {did} {when}." for who, did, when in itertools.product(SUBJECTS, FAULTS, SETTINGS)]
random.Random(0).shuffle(SENTENCES)
_MS = ("Median, ms", "99th percentile, ms")
_seeds = itertools.count(1)


def rewriting(text: str | None = None, seed: int | None = None) -> dict[str, Any]:
    """A new seed, unless one is given, so the cache cannot answer."""
    seed = next(_seeds) if seed is None else seed
    return {"text": text or SENTENCES[seed % len(SENTENCES)], "attribute": "sentiment", "grade": 2, "seed": seed}


class Service:
    def __init__(self, port: int, pid: int) -> None:
        self.port, self.process, self._local = port, psutil.Process(pid), threading.local()

    def call(self, path: str, body: object = None) -> tuple[int | str, float]:
        """The status, or the name of what went wrong, and the seconds taken. `http.client` costs the least CPU."""
        if not hasattr(self._local, "connection"):
            self._local.connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection, content = self._local.connection, body and json.dumps(body).encode()
        started = time.perf_counter()
        try:
            connection.request("POST" if body else "GET", path, content, {"content-type": "application/json"})
            response = connection.getresponse()
            response.read()
        except (OSError, HTTPException) as error:
            connection.close()
            return type(error).__name__, time.perf_counter() - started
        return response.status, time.perf_counter() - started

    def megabytes(self) -> tuple[float, float]:
        """Resident memory of the API process, and of its workers."""
        workers = sum(child.memory_info().rss for child in self.process.children(recursive=True))
        return self.process.memory_info().rss / 1e6, workers / 1e6


@contextmanager
def serving() -> Iterator[Service]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [str(Path(sys.executable).with_name("ctvae")), "serve", "--host", "127.0.0.1", "--port", str(port)]
    variables = os.environ | {"CTVAE_LOG_LEVEL": "warning", "CTVAE_API_KEYS": "", "CTVAE_REDIS_URL": ""}
    with subprocess.Popen(command, env=variables) as process:
        try:
            service = Service(port, process.pid)
            while service.call("/readyz")[0] != 200:
                if process.poll() is not None:
                    sys.exit("the service stopped before it was ready")
                time.sleep(0.1)
            yield service
        finally:
            process.terminate()


@contextmanager
def sampling(measure: Callable[[], Any]) -> Iterator[list[Any]]:
    """Twenty samples a second, taken on a thread."""
    samples, stop = [], threading.Event()

    def sample() -> None:
        samples.append(measure())
        while not stop.wait(0.05):
            samples.append(measure())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        stop.set()
        thread.join()


def table(title: str, *header: str) -> None:
    print(f"\n### {title}\n")
    row(*header)
    row(*["---"] * len(header))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def tally(answers: list[tuple[int | str, float]]) -> str:
    return ", ".join(f"{status}: {count}" for status, count in Counter(status for status, _ in answers).items())


def overload(service: Service, seconds: float) -> None:
    started = time.perf_counter()

    def keep_busy(_: int) -> int:
        answered = 0
        while time.perf_counter() < started + seconds / 2:
            answered += service.call("/rewrite", rewriting())[0] == 200
        return answered

    with ThreadPoolExecutor(CLIENTS) as pool:
        capacity = sum(pool.map(keep_busy, range(CLIENTS))) / (time.perf_counter() - started)
    with sampling(lambda: service.call("/healthz")) as probes, ThreadPoolExecutor(256) as pool:
        started, sent = time.perf_counter(), []
        for index in range(round(10 * capacity * seconds)):  # on schedule, whether or not the others were answered
            time.sleep(max(0.0, started + index / (10 * capacity) - time.perf_counter()))
            sent.append(pool.submit(service.call, "/rewrite", rewriting()))
        offered = len(sent) / (time.perf_counter() - started)
    answers = [future.result() for future in sent]
    table(f"Overload: {offered:.0f} a second against a capacity of {capacity:.1f}", "Route", "Status", "Count", *_MS)
    for route, group in {"/rewrite": answers, "/healthz": probes}.items():
        for status in sorted({status for status, _ in group}, key=str):
            times = [taken for answered, taken in group if answered == status]
            row(f"`{route}`", status, len(times), *_milliseconds(times))


def _milliseconds(times: list[float]) -> list[str]:
    return [f"{1000 * value:.1f}" for value in (statistics.median(times), sorted(times)[int(0.99 * len(times))])]


def endurance(service: Service, requests: int) -> None:
    def ask(index: int) -> tuple[int | str, float]:
        if index % 10 == 0:
            return service.call("/rewrite", rewriting())
        if index % 10 < 5:
            text = f"Order {index}: {SENTENCES[index % len(SENTENCES)]}"
            return service.call("/score", {"text": text, "attribute": "sentiment"})
        return service.call("/rewrite", rewriting(seed=-(index % 50)))

    table("Memory over many requests", "Requests", "API process, MB", "Workers, MB", "Statuses")
    row(0, *(f"{size:.0f}" for size in service.megabytes()), "")
    with ThreadPoolExecutor(CLIENTS) as pool:
        for first, last in itertools.pairwise(requests * part // 5 for part in range(6)):
            answers = list(pool.map(ask, range(first, last)))
            row(last, *(f"{size:.0f}" for size in service.megabytes()), tally(answers))


def lengths(service: Service, longest: int) -> None:
    table("Long texts", "Characters", "Status", "Seconds", "Seconds for each 1,000", "Peak memory, MB")
    for length in (longest // 10, longest // 4, longest // 2, longest):
        text = " ".join(SENTENCES)[:length]  # no sentence twice, since a repeat is computed once
        with sampling(lambda: sum(service.megabytes())) as sizes, ThreadPoolExecutor(1) as fresh_connection:
            status, seconds = fresh_connection.submit(service.call, "/rewrite", rewriting(text)).result()
        row(len(text), status, f"{seconds:.1f}", f"{1000 * seconds / len(text):.2f}", f"{max(sizes):.0f}")


def refusals(service: Service) -> None:
    table("Over a limit", "Input", "Statuses", "Median, ms")
    for name, path, body in [
        ("20,001 characters", "/rewrite", rewriting("a" * 20_001)),
        ("a body of 2 MB", "/rewrite", rewriting("a" * 2_000_000)),
        ("300 sentences at 9 grades", "/variants", {"text": " ".join(SENTENCES[:300]), "attribute": "sentiment"}),
        ("a batch of 65", "/rewrite/batch", {"items": [rewriting()] * 65}),
    ]:
        answers = [service.call(path, body) for _ in range(10)]
        row(name, tally(answers), _milliseconds([taken for _, taken in answers])[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--overload-seconds", type=float, default=20, help="how long to offer ten times capacity")
    parser.add_argument("--requests", type=int, default=10_000, help="how many to watch memory over")
    parser.add_argument("--characters", type=int, default=20_000, help="the longest text")
    options = parser.parse_args()
    with serving() as service:
        refusals(service)
        overload(service, options.overload_seconds)
        endurance(service, options.requests)
        lengths(service, options.characters)


if __name__ == "__main__":
    main()
