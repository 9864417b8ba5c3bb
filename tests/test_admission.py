"""Limits, deadlines, turns and batches, over a real socket."""

import asyncio
import json
import socket

import pytest
from harness import item, problem, until

from app import middleware
from app.errors import SlowBodyError


def lines(word, count):
    return " ".join(f"{word} {number}." for number in range(count))


def raw_post(service, body, length=None):
    connection = socket.create_connection(("127.0.0.1", service.port))
    head = (
        f"POST /rewrite HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\ncontent-length: {length or len(body)}"
    )
    connection.sendall(f"{head}\r\n\r\n{body}".encode())
    return connection


def test_a_busy_worker_blocks_no_probe_and_expired_work_is_dropped(service):
    with service.held() as first:
        assert service.client.get("/healthz").status_code == service.client.get("/readyz").status_code == 200
        assert problem(service.rewrite("Late.", timeout_ms=100)) == (504, "deadline_exceeded")
        assert problem(service.post("/rewrite/batch", items=[item("Late.")], timeout_ms=100))[0] == 504
    assert first.result().status_code == service.rewrite("Next.").status_code == 200
    assert service.batches() == [["Hold."], ["Next."]]


def test_work_is_dropped_when_its_client_leaves(service):
    left = service.metric("requests_total", code="499")
    with service.held():
        with raw_post(service, json.dumps(item("Gone. Also gone."))):
            service.wait_for_depth(2)
        service.wait_for_depth(0)
    assert service.rewrite("Next.").status_code == 200
    assert service.batches() == [["Hold."], ["Next."]]
    assert service.metric("requests_total", code="499") == left + 1


def test_a_body_declared_too_large_is_refused_before_it_is_sent(service):
    with raw_post(service, "", length=1_000_001) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_stalled_upload_is_given_up(monkeypatch):
    monkeypatch.setattr(middleware, "BODY_SECONDS", 0)
    scope = {"type": "http", "method": "POST", "headers": []}
    with pytest.raises(SlowBodyError):
        asyncio.run(middleware.WhileConnected(None)(scope, asyncio.Event().wait, None))


def test_a_full_queue_refuses_every_route_at_once_but_serves_the_cache(start):
    service = start(max_requests=2)
    service.rewrite("Known.")
    text = {"text": "More.", "attribute": "sentiment"}
    bodies = {
        "/rewrite": item("More."),
        "/rewrite/batch": {"items": [item("More.")]},
        "/generate": {"attribute": "sentiment", "grade": 1},
    } | dict.fromkeys(("/variants", "/score", "/encode"), text)
    with service.held() as first:
        (second,) = service.queue("Second.")
        for path, body in bodies.items():
            refused = service.post(path, **body)
            assert (*problem(refused), refused.headers["retry-after"]) == (503, "overloaded", "1")
        assert service.rewrite("Known.").json()["cached"]
    assert first.result().status_code == second.result().status_code == 200
    assert [service.post(path, **body).status_code for path, body in bodies.items()] == [200] * 6


def test_the_queue_is_bounded_in_work_yet_shuts_out_no_size(start):
    service = start(max_queue=50)
    with service.held():
        long = service.send(lines("Long", 49))
        service.wait_for_depth(49)
        assert problem(service.rewrite(lines("Other", 17))) == (503, "overloaded")
        assert problem(service.post("/rewrite/batch", items=[item("One.")] * 17)) == (503, "overloaded")
        (short,) = service.queue("Short.")
    assert long.result().status_code == short.result().status_code == 200
    assert service.rewrite(lines("A", 2_000)).json()["text"] == lines("A", 2_000)


def test_what_waits_is_one_batch(service):
    with service.held():
        answers = service.queue("One.", "Two.", "Three.")
    assert [answer.result().json()["text"] for answer in answers] == ["ONE.", "TWO.", "THREE."]
    assert service.batches() == [["Hold."], ["One.", "Two.", "Three."]]


@pytest.mark.parametrize(
    ("path", "body"),
    [("/rewrite", item(lines("Long", 40))), ("/rewrite/batch", {"items": [item(f"Long {n}.") for n in range(40)]})],
)
def test_a_long_request_takes_turns_with_a_short_one(service, path, body):
    with service.held():
        long = service.threads.submit(service.post, path, **body)
        service.wait_for_depth(40)
        (short,) = service.queue("Short.")
    assert long.result().status_code == short.result().status_code == 200
    assert service.batches()[1][:3] == ["Long 0.", "Short.", "Long 1."]
    assert list(map(len, service.batches())) == [1, 16, 16, 9]


def test_a_batch_is_costed_in_sentences_times_grades(service):
    service.post("/variants", text=lines("Line", 5), attribute="sentiment", grades=[-4, -3, -2, -1, 1, 2, 3, 4])
    assert list(map(len, service.batches())) == [2, 2, 1]


def test_a_bad_item_fails_alone(service):
    bad = [
        (item(" "), "blank_text"),
        (item("a" * 20_001), "text_too_long"),
        (item("No. " * 2_001), "too_much_work"),
        (item("Hi.", grade=9), "grade_out_of_range"),
        (item("Hi.", grde=1), "unknown_field"),
        (item("Hi.", attribute="mood"), "unknown_attribute"),
        (item("Miss.", on_miss="error"), "grade_not_reached"),
        (item("Fail."), "internal_error"),
        (item("Raise."), "internal_error"),
        (None, "invalid_field"),
    ]
    items = [item("First."), *(fields for fields, _ in bad), item("Last.")]
    first, *failed, last = service.post("/rewrite/batch", items=items).json()["results"]
    assert (first, last) == (service.rewrite("First.").json(), service.rewrite("Last.").json())
    assert [result["error"]["code"] for result in failed] == [code for _, code in bad]


def test_an_item_may_have_its_own_deadline(service):
    with service.held():
        answer = service.post("/rewrite/batch", items=[item("Late.", timeout_ms=50)])
    assert answer.json()["results"][0]["error"]["code"] == "deadline_exceeded"


def test_a_list_slips_past_no_limit(service):
    assert problem(service.post("/rewrite/batch", items=[item("No. " * 1_001)] * 2)) == (413, "too_much_work")
    assert problem(service.post("/variants", text="No. " * 223, attribute="sentiment")) == (413, "too_much_work")
    assert problem(service.post("/rewrite/batch", items=[item("Hi.")] * 65)) == (422, "invalid_field")
    assert problem(service.post("/rewrite/batch", items=[item("a" * 20_000)] * 51)) == (413, "body_too_large")
    assert service.batches() == []


def test_identical_requests_in_flight_are_computed_once_and_outlive_the_first(service):
    misses = service.metric("cache_lookups_total", result="miss")
    with service.held():
        with raw_post(service, json.dumps(item("Same."))):
            service.wait_for_depth(1)
            others = [service.send("Same.") for _ in range(3)]
            until(lambda: service.metric("cache_lookups_total", result="miss") == misses + 5)
            left = service.metric("requests_total", code="499")
        until(lambda: service.metric("requests_total", code="499") > left)
    assert [other.result().json()["text"] for other in others] == ["SAME."] * 3
    assert service.batches() == [["Hold."], ["Same."]]
