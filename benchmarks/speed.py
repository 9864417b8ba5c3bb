"""Times whole HTTP requests beside other engines' decoding. docs/performance.md gives the method."""

import argparse
import itertools
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks import peers
from benchmarks.load import Service, row, serving, table
from benchmarks.steps import measure_steps
from model.config import Architecture
from model.pretrained import default_device

CLIENTS = 8
Request = tuple[str, float]


def timed(work: Callable[[Any], object], items: Iterable[Any]) -> list[float]:
    """Milliseconds for each item."""
    times = []
    for item in items:
        started = time.perf_counter()
        work(item)
        times.append(1000 * (time.perf_counter() - started))
    return times


def time_peers(texts: Sequence[str], device: str) -> dict[str, list[float]]:
    times = {}
    for name, build, step in (("a", peers.stock, 1), ("b", peers.ctranslate, 1), ("c", peers.prompted, 6)):
        decode = build(device)
        decode(texts[:1])
        times[name] = timed(decode, ([text] for text in texts[::step]))
        if name == "b":
            batches = [texts[start : start + CLIENTS] for start in range(0, len(texts), CLIENTS)]
            times["b in batches"] = [sum(timed(decode, batches)) / len(texts)]
    return times


def time_base_models() -> float:
    """Seconds to import torch and load each base model once, in a new process."""
    script = f"import torch, transformers; [transformers.AutoModel.from_pretrained(n) for n in {Architecture().bases}]"
    variables = os.environ | {"HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", script]
    return timed(lambda _: subprocess.run(command, env=variables, check=True, capture_output=True), [0])[0] / 1000


def peak_megabytes(service: Service) -> float:
    """The sum of each process's highest resident memory, which Linux records."""
    processes = [service.process, *service.process.children(recursive=True)]
    reports = "".join(Path(f"/proc/{process.pid}/status").read_text() for process in processes)
    return sum(map(int, re.findall(r"VmHWM:\s+(\d+) kB", reports))) * 1024 / 1e6


def ask(service: Service, path: str, text: str, **fields: float) -> None:
    status, _ = service.call(path, {"text": text, "attribute": "sentiment"} | fields)
    if status != 200:
        sys.exit(f"{path} answered {status}")


def time_service(service: Service, requests: Sequence[Request]) -> dict[str, list[float]]:
    times = {
        name: timed(lambda request: ask(service, "/rewrite", request[0], grade=request[1]), requests)
        for name in ("miss", "hit")
    }
    seeds, many = itertools.count(1), list(requests) * 2  # a new seed misses the cache
    with ThreadPoolExecutor(CLIENTS) as pool:
        answers = (pool.submit(ask, service, "/rewrite", text, grade=grade, seed=next(seeds)) for text, grade in many)
        times["clients"] = [timed(lambda _: [answer.result() for answer in list(answers)], [0])[0] / len(many)]
    return times


def report(times: dict[str, list[float]]) -> None:
    stock, stock_mean = statistics.median(times["a"]), statistics.mean(times["a"])
    table("Latency", "One sentence at a time", "Median, ms", "p95, ms", "Times as fast as (a)")
    for key, label in {
        "miss": "`/rewrite`, uncached",
        "hit": "`/rewrite`, cached",
        "variants": "`/variants`, nine grades, uncached",
        "a": "(a) `transformers`, t5-small",
        "b": "(b) CTranslate2 int8, t5-small",
        "c": "(c) SmolLM2-360M-Instruct",
    }.items():
        median, p95 = statistics.median(times[key]), statistics.quantiles(times[key], n=20, method="inclusive")[-1]
        row(label, f"{median:.1f}", f"{p95:.1f}", f"{stock / median:.1f}")
    table("Throughput", "", "Sentences a second", "Times (a)")
    for label, (each,) in {
        f"`/rewrite`, {CLIENTS} clients": times["clients"],
        f"(b) in batches of {CLIENTS}": times["b in batches"],
        "(a)": [stock_mean],
    }.items():
        row(label, f"{1000 / each:.1f}", f"{stock_mean / each:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    own = Path(__file__).with_name("sentences.txt")
    parser.add_argument("--sentences", type=Path, default=own, help="one a line: negative ones, then as many positive")
    texts = parser.parse_args().sentences.read_text(encoding="utf-8").splitlines()
    requests = [(text, 3.0 if index < len(texts) / 2 else -3.0) for index, text in enumerate(texts)]
    device = str(default_device())
    print(f"{len(texts)} sentences of {statistics.mean(len(text.split()) for text in texts):.1f} words, on {device}")
    with serving():  # fetches the base models, and brings them into the page cache
        pass
    started = time.perf_counter()
    with serving() as service:
        ready = time.perf_counter() - started
        times = time_service(service, requests)
        times["variants"] = timed(lambda request: ask(service, "/variants", request[0]), requests[::3])
        resident, peak = sum(service.megabytes()), peak_megabytes(service)
    report(times | time_peers(texts, device))
    table("Memory and start", "Three attributes, all processes", "")
    row("Resident memory, MB", f"{resident:.0f}")
    row("Peak memory, MB", f"{peak:.0f}")
    row("Start to ready, s", f"{ready:.1f}")
    row("Importing torch and loading the base models, s", f"{time_base_models():.1f}")
    table("Steps", "Part of a rewrite", "Mean")
    for name, mean in measure_steps(requests, device).items():
        row(name, f"{mean:.1f}")


if __name__ == "__main__":
    main()
