"""Worker processes: their start, their faults and their end."""

import asyncio
import os
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from conftest import serving
from harness import PATIENCE, has_ended, item, problem, until, wait_for_more
from stand_in import StandIn

from app.devices import default_devices, default_threads, usable_cores
from app.pool import WorkerPool
from app.settings import Settings
from model.catalog import find_checkpoints
from model.jobs import Score


def test_until_it_is_warm_it_is_alive_but_not_ready(start):
    service = start("loading", wait=False)
    until(lambda: service.client.get("/healthz").is_success)
    for response in (service.client.get("/readyz"), service.client.get("/attributes"), service.rewrite("Hi.")):
        assert (*problem(response), response.headers["retry-after"]) == (503, "starting", "1")
    (service.folder / "loading").unlink()
    service.wait_until_ready()


def test_a_first_load_that_fails_stops_the_service_with_the_cause(start):
    service = start("broken", wait=False, drain_seconds=3_600)
    assert service.process.wait(PATIENCE) == 1
    assert service.log().endswith("error: the stand-in is broken\n")
    assert "Traceback" not in service.log()


def test_a_port_in_use_is_named(start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        service = start(wait=False, port=taken.getsockname()[1])
        assert service.process.wait(PATIENCE) == 1
    assert f"error: cannot listen on 127.0.0.1:{service.port}" in service.log()
    assert "Traceback" not in service.log()


def test_a_worker_killed_mid_batch_is_replaced_and_its_requests_are_answered(start):
    service = start()
    service.rewrite("Known.")
    with service.held() as running:
        (waiting,) = service.queue("Waiting.")
        (service.folder / "loading").touch()
        service.workers()[0].kill()
        until(lambda: service.client.get("/readyz").status_code == 503)
    assert service.client.get("/healthz").status_code == 200
    assert problem(service.rewrite("New.")) == (503, "starting")
    assert service.rewrite("Known.").json()["cached"]
    assert service.metric("workers_ready") == 0
    (service.folder / "loading").unlink()
    assert [answer.result().json()["text"] for answer in (running, waiting)] == ["HOLD.", "WAITING."]
    assert (service.metric("workers_ready"), service.metric("worker_restarts_total")) == (1, 1)


def test_a_worker_that_cannot_come_back_leaves_no_request_hanging(start):
    service = start()
    with service.held() as running:
        (waiting,) = service.queue("Waiting.")
        (service.folder / "broken").touch()
        service.workers()[0].kill()
        assert problem(running.result()) == problem(waiting.result()) == (503, "worker_lost")
    (service.folder / "broken").unlink()
    service.wait_until_ready()
    assert service.rewrite("Back.").status_code == 200


def test_a_restart_that_hangs_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setenv("STAND_IN", str(tmp_path))
    monkeypatch.setattr("app.pool.RELOAD_SECONDS", 0)

    async def lose_the_worker():
        async with WorkerPool(find_checkpoints(), Settings(devices="cpu"), StandIn) as pool:
            supervising = asyncio.create_task(pool.supervise())
            try:
                await pool.run([Score("sentiment", "Hi.")])
                (tmp_path / "loading").touch()
                return await pool.run([Score("sentiment", "Die.")])
            finally:
                supervising.cancel()
                await asyncio.wait([supervising])

    (refusal,) = asyncio.run(asyncio.wait_for(lose_the_worker(), PATIENCE))
    assert refusal.code == "worker_lost"


@pytest.mark.parametrize("poison", ["Die.", "Spoil."])
def test_a_job_that_ends_its_worker_fails_alone(start, poison):
    service = start()
    with service.held():
        before, fatal, after = service.queue("Before.", poison, "After.")
    assert problem(fatal.result()) == (503, "worker_lost")
    assert before.result().status_code == after.result().status_code == 200
    assert service.batches()[1:] == [["Before.", poison, "After."], ["Before."], [poison], ["After."]]


def test_a_worker_that_overlaps_batches_answers_one_while_another_runs(start):
    service = start("overlap")
    with service.held() as running:
        assert service.rewrite("Beside.").json()["text"] == "BESIDE."
        assert not running.done()
    assert running.result().json()["text"] == "HOLD."


def test_overlapping_batches_are_retried_apart(start):
    service = start("overlap")
    with service.held() as running:
        fatal = service.send("Die.")
        until(lambda: len(service.batches()) == 3)
        (waiting,) = service.queue("Waiting.")
        assert service.batches() == [["Hold."], ["Die."], ["Hold."]]
    assert problem(fatal.result()) == (503, "worker_lost")
    assert running.result().status_code == waiting.result().status_code == 200


def test_a_retry_waits_until_another_worker_is_idle(start):
    service = start("overlap", devices="cpu, cpu")
    with service.held() as running:
        (service.folder / "loading").touch()
        (holder,) = {batch["pid"] for batch in service.journal()}
        number = 0
        while {batch["pid"] for batch in service.journal()} == {holder} or service.journal()[-1]["pid"] != holder:
            service.rewrite(f"Turn {(number := number + 1)}.")  # the idle feeds take turns; the other worker's is next
        fatal = service.send("Die.")
        until(lambda: service.metric("worker_restarts_total") == 1 and service.metric("queue_depth") == 0)
        assert service.batches().count(["Die."]) == 1
    assert running.result().status_code == 200
    (service.folder / "loading").unlink()
    assert problem(fatal.result()) == (503, "worker_lost")


@pytest.mark.parametrize("files", [(), ("overlap",)])
def test_a_frozen_worker_is_replaced(start, files):
    service = start(*files, batch_timeout_seconds=2)
    (frozen,) = service.workers()
    frozen.suspend()
    assert service.rewrite("Hi.").json()["text"] == "HI."
    assert has_ended(frozen)


def test_each_device_has_a_worker_and_one_carries_on_without_the_other(start):
    service = start(devices="cuda:0, cuda:1", threads=3)
    with service.held() as running:
        assert service.rewrite("Beside.").status_code == 200
        held, beside = service.journal()
        assert {(batch["device"], batch["threads"]) for batch in (held, beside)} == {("cuda:0", 3), ("cuda:1", 3)}
        (service.folder / "loading").touch()
        os.kill(beside["pid"], signal.SIGKILL)  # while it is idle
        until(lambda: service.metric("worker_restarts_total") == 1)
        assert (service.metric("workers_ready"), service.client.get("/readyz").status_code) == (1, 200)
    assert running.result().status_code == service.rewrite("After.").status_code == 200


def test_running_out_of_memory_splits_the_batch(service):
    with service.held():
        answers = service.queue("Big 1.", "Big 2.", "Big 3.", "Big 4.")
    assert [answer.result().json()["text"] for answer in answers] == ["BIG 1.", "BIG 2.", "BIG 3.", "BIG 4."]
    assert list(map(len, service.batches())) == [1, 4, 2, 2]
    assert problem(service.rewrite("Enormous.")) == (503, "out_of_memory")


@pytest.mark.parametrize("bad", ["Fail.", "Raise."])
def test_a_crash_is_a_500_without_its_details_and_spares_its_batch(service, bad):
    with service.held():
        before, crashed, after = service.queue("Before.", bad, "After.")
    assert problem(crashed.result()) == (500, "internal_error")
    assert "cannot take" not in crashed.result().text
    assert before.result().status_code == after.result().status_code == 200


def test_sigterm_under_load_finishes_accepted_requests_and_leaves_no_process(start):
    service = start()
    (worker,) = service.workers()
    with service.under_load() as answers, service.held() as running:
        waiting = service.send("Waiting. " + " ".join(f"Line {number}." for number in range(30)))
        until(lambda: service.metric("queue_depth") > 30)
        os.killpg(service.process.pid, signal.SIGTERM)  # the worker too, as systemd does
        until(lambda: is_closed(service.port))
    assert running.result().status_code == waiting.result().status_code == 200
    assert {answer.status_code for answer in answers if isinstance(answer, httpx.Response)} == {200}
    assert service.process.wait(PATIENCE) == 0
    assert has_ended(worker)
    assert service.records("worker lost") == []


def is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_a_rollout_goes_unready_but_serves_through_the_drain_period(start):
    service = start(drain_seconds=3_600)
    service.process.terminate()
    until(lambda: service.records("draining"))
    assert problem(service.client.get("/readyz")) == (503, "draining")
    assert service.client.get("/healthz").status_code == 200
    with service.under_load() as answers:
        wait_for_more(answers)
    assert {(answer.status_code, answer.headers["connection"]) for answer in answers} == {(200, "close")}
    service.process.send_signal(signal.SIGINT)  # stops at once
    assert service.process.wait(PATIENCE) == 0


def test_a_worker_does_not_outlive_a_parent_killed_mid_batch(start):
    service = start()
    (worker,) = service.workers()
    with service.held():
        service.process.kill()
        until(lambda: has_ended(worker))


def test_the_api_process_imports_no_model_library():
    modules = "app.cli, app.runner, app.server, app.redis_store"
    script = f"import sys, {modules}; print(sorted({{'torch', 'transformers', 'onnxruntime'}} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs CPU affinity")
def test_threads_follow_the_cores_that_the_process_may_use(start, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        service = start(wait=False)
    finally:
        os.sched_setaffinity(0, cores)
    service.wait_until_ready()
    service.rewrite("Hi.")
    assert service.journal()[0]["threads"] == 1


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "10000 100000"}, 1),
        ({"pod/cpu.max": "400000 100000", "pod/box/cpu.max": "max 100000"}, 4),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_threads_follow_the_cpu_quota(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": "0::/pod/box\n"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores


def test_workers_share_the_cores_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr("app.devices.usable_cores", lambda: 9)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [default_threads(workers) for workers in (1, 2, 16)] == [9, 4, 1]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert default_threads(2) == 3


def test_every_cuda_device_gets_a_worker_by_default():
    if (devices := default_devices()) == ("cpu",):
        pytest.skip("needs a CUDA device")
    with serving() as client:
        assert client.post("/rewrite", json=item("The food was bad.")).json()["status"] == "rewritten"
        assert f"ctvae_workers_ready {len(devices)}.0" in client.get("/metrics").text
