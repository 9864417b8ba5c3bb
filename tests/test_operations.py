"""Keys, metrics, logs and settings."""

import pytest
from conftest import run_ctvae
from harness import item, problem, until


def test_keys_guard_everything_but_the_probes_and_the_pages(start):
    service = start(api_keys="first, second")
    for path in ("/healthz", "/readyz", "/metrics", "/", "/docs", "/openapi.json"):
        assert service.client.get(path).status_code == 200, path
    for header in ("", "Bearer", "Bearer firs", "Bearer first,second", "Basic first", "first", "Bearer é".encode()):
        refused = service.client.get("/attributes", headers={"authorization": header})
        assert (*problem(refused), refused.headers["www-authenticate"]) == (401, "unauthorized", "Bearer")
    for header in ("Bearer first", "bearer second"):
        assert service.client.post("/rewrite", json=item("Hi."), headers={"authorization": header}).status_code == 200
    paths = service.client.get("/openapi.json").json()["paths"]
    posts = [path for path, methods in paths.items() if "security" in methods.get("post", ())]
    assert [service.post(path, **item("Hi.")).status_code for path in posts] == [401] * 6
    assert "second" not in service.log()


def test_metrics_count_what_happened_under_bounded_labels(start):
    service = start()
    for text in ("One. Two.", "One. Two.", "Miss."):
        service.rewrite(text)
    service.rewrite("Rude.", attribute="toxicity", grade=-1)
    service.rewrite("Hi.", attribute="invented")
    service.client.get("/invented")
    expected = [
        ("requests_total", {"route": "/rewrite", "code": "200"}, 4),
        ("requests_total", {"route": "/rewrite", "code": "422"}, 1),
        ("requests_total", {"route": "other", "code": "404"}, 1),
        ("request_seconds_count", {"route": "/rewrite"}, 5),
        ("queue_wait_seconds_count", {}, 4),
        ("batch_size_count", {}, 3),
        ("batch_size_sum", {}, 4),
        ("cache_lookups_total", {"result": "hit"}, 1),
        ("cache_lookups_total", {"result": "miss"}, 3),
        ("results_total", {"attribute": "sentiment", "status": "rewritten"}, 2),
        ("results_total", {"attribute": "sentiment", "status": "approximate"}, 1),
        ("grade_error_sum", {"attribute": "sentiment"}, 0.5 + 0.5 + 2),
        ("grade_error_count", {"attribute": "toxicity"}, 1),
        ("grade_error_sum", {"attribute": "toxicity"}, 0),
    ]
    assert [(name, labels, service.metric(name, **labels)) for name, labels, _ in expected] == expected
    assert "invented" not in service.client.get("/metrics").text


def test_a_request_id_is_echoed_or_made(service):
    def answered(name):
        return service.client.get("/nope", headers={"x-request-id": name}).headers["x-request-id"]

    assert answered("trace-7") == "trace-7"
    made = {answered(name) for name in ("", "", "two words", "a" * 129)}
    assert list(map(len, made)) == [32] * 4


@pytest.mark.parametrize("log_text", [False, True])
def test_logs_are_json_and_hold_user_text_only_if_asked(start, log_text):
    service = start(log_text=log_text)
    service.rewrite("Private.")
    service.rewrite("Hi.", attribute="Private", Private=1)
    service.client.get("/Private?Private")
    name = service.rewrite("Fail in Private.").headers["x-request-id"]
    until(lambda: len(service.records("request")) == 4)
    (crash,), request = service.records("request failed"), service.records("request")[-1]
    assert (crash["request_id"], crash["exception"]) == (name, "RuntimeError")
    assert {
        "request_id": name,
        "route": "/rewrite",
        "status": 500,
        "error": "internal_error",
    }.items() <= request.items()
    assert service.log().count("Private") == (5 if log_text else 0)
    assert service.records("listening")[0]["url"] == f"http://127.0.0.1:{service.port}"


@pytest.mark.parametrize(
    ("name", "value"), [("CTVAE_DEVICES", "gpu"), ("CTVAE_API_KEYS", " , "), ("CTVAE_REDIS_URL", "user:secret@cache")]
)
def test_a_bad_setting_is_named(name, value):
    done = run_ctvae("serve", **{name: value})
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: the setting {name} is not valid")
    assert "secret" not in done.stderr


def test_a_bad_redis_option_is_named_without_the_password(start):
    service = start(wait=False, redis_url="redis://:secret@127.0.0.1:1?colour=red")
    assert service.process.wait() == 1
    assert "error: the setting CTVAE_REDIS_URL is not valid" in service.log()
    assert "secret" not in service.log()
