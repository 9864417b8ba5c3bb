import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from model.catalog import SHIPPED

CTVAE = str(Path(sys.executable).with_name("ctvae"))
LADDERS = Path(__file__).parents[1] / "training" / "ladders"

pytest_plugins = ["harness"]


def environment(**variables):
    """Without the developer's own settings, but for where the base models are."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("CTVAE_") or name == "CTVAE_BASE_MODELS"
    }
    return inherited | {name: str(value) for name, value in variables.items()}


def run_ctvae(*arguments, stdin=None, **variables):
    command = [CTVAE, *map(str, arguments)]
    return subprocess.run(command, input=stdin, env=environment(**variables), capture_output=True, text=True)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(client, path, is_running):
    while is_running():
        try:
            if client.get(path).status_code == 200:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.1)
    pytest.fail(f"the service stopped before {path} answered")


@contextmanager
def serving(**variables):
    """A client of `ctvae serve` in a process of its own."""
    port = free_port()
    command = [CTVAE, "serve", "--port", str(port)]
    with (
        subprocess.Popen(command, env=environment(CTVAE_TIMEOUT_MS=600_000, **variables)) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        try:
            wait_for(client, "/readyz", lambda: process.poll() is None)
            yield client
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def client():
    """The real models. Nothing is cached, so a test that repeats a request tests the models twice."""
    with serving(CTVAE_CACHE_MB=0, CTVAE_LOG_LEVEL="warning") as client:
        yield client


@pytest.fixture
def post(client):
    def post(path, **body):
        response = client.post(path, json={"attribute": "sentiment"} | body)
        assert response.status_code == 200, response.text
        return response.json()

    return post


@pytest.fixture
def rewrite(post):
    return lambda text, grade, **options: post("/rewrite", text=text, grade=grade, **options)


@pytest.fixture(scope="session")
def sentiment():
    from model.attribute_model import AttributeModel
    from model.networks import Tuned

    return AttributeModel(SHIPPED / "sentiment", Tuned())
