"""The cache, in the process and in a real Redis."""

import json
import signal

from harness import PATIENCE, item, problem, until, wait_for_more

from model.catalog import MANIFEST, SHIPPED, checksum_of, read_document

SHARED = {"redis_timeout_ms": 1_000 * PATIENCE}  # a busy test machine must not look like a frozen Redis


def is_cached(service, text, **fields):
    return service.rewrite(text, **fields).json()["cached"]


def write_checkpoint(folder, round_):
    """A manifest is all that the stand-in reads."""
    document = read_document(SHIPPED / "sentiment") | {"recipe": [{"round": round_}]}
    (folder / MANIFEST).write_text(json.dumps(document | {"checksum": checksum_of(document)}))


def test_the_key_holds_what_changes_the_answer_and_nothing_else(start):
    service = start()
    first = service.rewrite("Hi Ann.").json()
    assert service.rewrite("Hi Ann.").json() == first | {"cached": True} != first
    assert is_cached(service, "Hi Ann.", attribute="Sentiment", grade=2.0, timeout_ms=9, on_miss="error", keep=["Bo"])
    assert service.post("/rewrite/batch", items=[item("Hi Ann.")]).json()["results"][0]["cached"]
    assert len(service.batches()) == 1
    changes = {
        "text": "Hi  Ann.",
        "attribute": "formality",
        "grade": 2.5,
        "keep": ["Ann"],
        "mode": "tone",
        "seed": 1,
        "candidates": 3,
        "min_similarity": 0.5,
        "decoder": "paper",
        "explain": True,
    }
    for expected in (False, True):
        for name, value in changes.items():
            assert is_cached(service, **{"text": "Hi Ann.", name: value}) == expected, name
    assert service.rewrite("Miss.").json()["status"] == "approximate"
    assert problem(service.rewrite("Miss.", on_miss="error")) == (422, "grade_not_reached")


def test_every_route_is_cached_but_generation_without_a_seed(start):
    service = start()
    for path in ("/variants", "/score", "/encode"):
        for _ in range(2):
            assert service.post(path, text="Hi.", attribute="sentiment").status_code == 200
    seeded, random = (
        [service.post("/generate", attribute="sentiment", grade=1, seed=seed).json() for _ in range(2)]
        for seed in (7, None)
    )
    assert seeded[0] == seeded[1]
    assert random[0] != random[1]
    assert len(service.batches()) == 3 + 1 + 2


def test_the_local_cache_is_bounded_and_expires(start):
    service = start(cache_mb=0.003)
    for number in range(10):
        service.rewrite(f"Line {number}.")
    assert [is_cached(service, text) for text in ("Line 9.", "Line 0.")] == [True, False]
    assert [is_cached(service, "a" * 5_000) for _ in range(2)] == [False, False]
    brief = start(cache_ttl_seconds=1)
    until(lambda: brief.rewrite("Hi.") and is_cached(brief, "Hi."))
    until(lambda: not is_cached(brief, "Hi."))


def test_replicas_share_results_but_never_across_checkpoints(start, redis_server, tmp_path):
    write_checkpoint(tmp_path, 1)
    one, two = (start(redis_url=redis_server.url, checkpoints=tmp_path, **SHARED) for _ in range(2))
    old = one.rewrite("Hi.").json()
    assert two.rewrite("Hi.").json() == old | {"cached": True}
    assert two.batches() == []
    (key,) = redis_server.client.keys()
    assert 0 < redis_server.client.ttl(key) <= 86_400

    write_checkpoint(tmp_path, 2)
    new = start(redis_url=redis_server.url, checkpoints=tmp_path, **SHARED).rewrite("Hi.").json()
    assert not new["cached"]
    assert new["model"] != old["model"]

    with two.held() as straddling:  # its next worker reads the new checkpoint
        two.workers()[0].kill()
    assert problem(straddling.result()) == (503, "worker_lost")
    assert two.rewrite("Hi.").json() == new | {"cached": True}
    assert one.rewrite("Hi.").json() == old | {"cached": True}


def test_a_corrupt_entry_is_computed_again(start, redis_server):
    service, store = start(redis_url=redis_server.url, **SHARED), redis_server.client
    good = service.rewrite("Hi.").json()
    (key,) = store.keys()
    entry = store.get(key)
    for damage in (b"", b"\xff\x00", entry[:-5], entry.replace(b"HI.", b"HO."), None):
        store.delete(key)
        store.lpush(key, "another type") if damage is None else store.set(key, damage)
        assert service.rewrite("Hi.").json() == good
        assert is_cached(service, "Hi.")
    assert service.metric("cache_lookups_total", result="error") == 5


def test_no_request_fails_while_redis_is_absent_frozen_stopped_and_restarted(start, redis_server):
    redis_server.stop()
    service = start(redis_url=redis_server.url)

    def wait_for_lookups(result):
        wait_for_more(answers)
        before = service.metric("cache_lookups_total", result=result)
        until(lambda: service.metric("cache_lookups_total", result=result) > before + 4)

    with service.under_load() as answers:
        wait_for_lookups("error")
        for fault, cure in [
            (lambda: None, redis_server.start),
            (
                lambda: redis_server.process.send_signal(signal.SIGSTOP),
                lambda: redis_server.process.send_signal(signal.SIGCONT),
            ),
            (redis_server.stop, redis_server.start),
        ]:
            fault()
            wait_for_lookups("error")
            assert service.client.get("/readyz").status_code == 200
            cure()
            wait_for_lookups("hit")
    assert {answer.status_code for answer in answers} == {200}
    for answer in answers:  # a reply that came late was not taken for another request's
        assert answer.json()["text"] == json.loads(answer.request.content)["text"].upper()
