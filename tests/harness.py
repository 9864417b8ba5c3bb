"""Fixtures that run the service around `stand_in.py`, and a Redis, each in processes of their own."""

import itertools
import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
import redis
from conftest import environment, free_port
from prometheus_client.parser import text_string_to_metric_families

PATIENCE = 120  # seconds; it only turns a hang into a failure


def until(condition):
    give_up = time.monotonic() + PATIENCE
    while time.monotonic() < give_up:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if value := condition():
                return value
        time.sleep(0.01)
    pytest.fail("the condition never came true")


def problem(response):
    return response.status_code, response.json()["error"]["code"]


def item(text, **fields):
    return {"text": text, "attribute": "sentiment", "grade": 2} | fields


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE  # a container may have no init to reap an orphan
    except psutil.NoSuchProcess:
        return True


def _lines(path):
    return path.read_text().split("\n")[:-1] if path.exists() else []  # the last may be half written


class Replica:
    def __init__(self, folder, settings):
        self.folder, self.port = folder, settings.pop("port", None) or free_port()
        settings = {"port": self.port, "devices": "cpu", "timeout_ms": 600_000} | settings
        variables = environment(STAND_IN=folder, **{f"CTVAE_{name.upper()}": v for name, v in settings.items()})
        with (folder / "log").open("w") as log:
            command = [sys.executable, "-W", "error", Path(__file__).with_name("stand_in.py")]
            self.process = subprocess.Popen(command, env=variables, stderr=log, start_new_session=True)
        self.client = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=PATIENCE, trust_env=False)
        self.threads = ThreadPoolExecutor(32)

    def close(self):
        self.process.kill()
        self.process.wait()
        self.threads.shutdown()
        self.client.close()

    def wait_until_ready(self):
        until(lambda: self.process.poll() is not None or self.client.get("/readyz").is_success)
        assert self.process.poll() is None, self.log()

    def post(self, path, **body):
        return self.client.post(path, json=body)

    def rewrite(self, text, **fields):
        return self.post("/rewrite", **item(text, **fields))

    def send(self, text, **fields):
        """A future of `rewrite`."""
        return self.threads.submit(self.rewrite, text, **fields)

    def queue(self, *texts):
        """Sends one-sentence texts, and returns once they all wait behind a held batch, in order."""
        answers, depth = [], self.metric("queue_depth")
        for text in texts:
            answers.append(self.send(text))
            self.wait_for_depth(depth + len(answers))
        return answers

    def wait_for_depth(self, depth):
        until(lambda: self.metric("queue_depth") == depth)

    @contextmanager
    def held(self, text="Hold."):
        """A worker is in the middle of a batch for as long as this lasts. Gives that request's future."""
        (self.folder / "hold").touch()
        answer = self.send(text)
        until(lambda: [text] in self.batches())
        yield answer
        (self.folder / "hold").unlink(missing_ok=True)

    @contextmanager
    def under_load(self):
        """Four clients ask for new and repeated texts until this ends or the socket closes. Gives their answers."""
        answers, stop, numbers = [], threading.Event(), itertools.count()

        def keep_asking():
            while not stop.is_set():
                try:
                    answers.append(self.rewrite(f"Load {next(numbers) // 8}."))
                except httpx.TransportError as error:
                    return answers.append(error)
                time.sleep(0.005)

        clients = [self.threads.submit(keep_asking) for _ in range(4)]
        try:
            wait_for_more(answers)
            yield answers
        finally:
            stop.set()
        for client in clients:
            client.result()

    def journal(self):
        return list(map(json.loads, _lines(self.folder / "batches")))

    def batches(self):
        return [batch["sentences"] for batch in self.journal()]

    def workers(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def log(self):
        return (self.folder / "log").read_text()

    def records(self, message):
        lines = [line for line in _lines(self.folder / "log") if line != "libraries print things"]
        return [record for record in map(json.loads, lines) if record["message"] == message]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples if sample.name == f"ctvae_{name}")
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def wait_for_more(answers):
    enough = len(answers) + 20
    until(lambda: len(answers) >= enough)


@pytest.fixture
def start(tmp_path_factory):
    """Starts a replica with these settings, and with these of the stand-in's files in place."""
    with ExitStack() as stack:

        def start(*files, wait=True, **settings):
            folder = tmp_path_factory.mktemp("replica")
            for name in files:
                (folder / name).touch()
            replica = Replica(folder, settings)
            stack.callback(replica.close)
            if wait:
                replica.wait_until_ready()
            return replica

        yield start


@pytest.fixture(scope="session")
def _shared_replica(tmp_path_factory):
    replica = Replica(tmp_path_factory.mktemp("replica"), {"cache_mb": 0})
    try:
        replica.wait_until_ready()
        yield replica
    finally:
        replica.close()


@pytest.fixture
def service(_shared_replica):
    """One replica without a cache, for the tests that leave it as they found it."""
    (_shared_replica.folder / "batches").unlink(missing_ok=True)
    yield _shared_replica
    (_shared_replica.folder / "hold").unlink(missing_ok=True)


class RedisServer:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(["redis-server", *options], cwd=self.folder, stdout=subprocess.DEVNULL)
        until(self.client.ping)

    def stop(self):
        self.client.close()
        self.process.kill()
        self.process.wait()


@pytest.fixture
def redis_server(tmp_path):
    assert shutil.which("redis-server"), "these tests need redis-server on the PATH: apt-get install redis-server"
    server = RedisServer(tmp_path)
    server.start()
    yield server
    server.stop()
