"""The service over a real socket, with an engine that works only when it is let."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from conftest import free_port, wait_for

from app.api import create_app
from app.backend import ThreadBackend
from app.service import Service
from app.settings import Settings
from model.config import Attribute

BODY = {"text": "Fine.", "attribute": "mood"}


class HeldEngine:
    def __init__(self):
        self.entered, self.release, self.seen = threading.Event(), threading.Event(), []

    def run(self, jobs):
        self.entered.set()
        self.release.wait()
        self.seen += [job.sentence for job in jobs]
        return [RuntimeError("secret") if job.sentence == "Fail." else (0.0, 1) for job in jobs]


@pytest.fixture
def held():
    backend, engine, port = ThreadBackend({}), HeldEngine(), free_port()
    backend._engine, backend.models = engine, {"mood": "mood@0"}
    service = Service({"mood": Attribute(name="mood")}, backend, Settings(max_requests=2))
    server = uvicorn.Server(uvicorn.Config(create_app(service), port=port, log_level="critical"))
    thread = threading.Thread(target=server.run)
    thread.start()
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
        wait_for(client, "/healthz", thread.is_alive)
        with ThreadPoolExecutor(3) as pool:
            yield SimpleNamespace(client=client, engine=engine, backend=backend, pool=pool)
            engine.release.set()
    server.should_exit = True
    thread.join()


def test_while_loading_it_is_alive_but_not_ready(held):
    held.backend.models = {}
    assert held.client.get("/healthz").status_code == 200
    for response in (held.client.get("/readyz"), held.client.post("/score", json=BODY)):
        assert (response.status_code, response.headers["retry-after"]) == (503, "1")


def test_a_busy_engine_blocks_no_probe_and_expired_work_is_dropped(held):
    first = held.pool.submit(held.client.post, "/score", json=BODY)
    held.engine.entered.wait()
    assert held.client.get("/healthz").status_code == 200
    late = held.client.post("/score", json=BODY | {"text": "Late.", "timeout_ms": 100})
    assert (late.status_code, late.json()["error"]["code"]) == (504, "deadline_exceeded")
    held.engine.release.set()
    assert first.result().status_code == held.client.post("/score", json=BODY).status_code == 200
    assert held.engine.seen == ["Fine.", "Fine."]


def test_a_full_queue_refuses_at_once(held):
    answers = as_completed([held.pool.submit(held.client.post, "/score", json=BODY) for _ in range(3)])
    refused = next(answers).result()
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "overloaded")
    held.engine.release.set()
    assert [answer.result().status_code for answer in answers] == [200, 200]


def test_a_crash_is_a_500_without_its_details(held):
    held.engine.release.set()
    response = held.client.post("/score", json=BODY | {"text": "Fail."})
    assert (response.status_code, response.json()["error"]["code"]) == (500, "internal_error")
    assert "secret" not in response.text
