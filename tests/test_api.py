import json

import pytest

GOOD = {"text": "The food was bad.", "attribute": "sentiment", "grade": 2}


@pytest.mark.parametrize(
    ("change", "status", "code", "field"),
    [
        ({"text": " \n"}, 422, "blank_text", "text"),
        ({"text": "a \ud800"}, 422, "invalid_unicode", "text"),
        ({"keep": ["\ud800"]}, 422, "invalid_unicode", "keep"),
        ({"text": None}, 422, "invalid_field", "text"),
        ({"attribute": "mood"}, 422, "unknown_attribute", "attribute"),
        ({"grade": 4.5}, 422, "grade_out_of_range", "grade"),
        ({"grade": float("nan")}, 422, "invalid_field", "grade"),
        ({"grade": True}, 422, "invalid_field", "grade"),
        ({"candidates": 33}, 422, "invalid_field", "candidates"),
        ({"keep": ["a"] * 101}, 422, "invalid_field", "keep"),
        ({"grde": 1}, 422, "unknown_field", "grde"),
        ({"text": "a" * 20_001}, 413, "text_too_long", "text"),
        ({"text": "No. " * 2_001}, 413, "too_much_work", "text"),
    ],
)
def test_a_bad_request_names_its_cause(client, change, status, code, field):
    response = client.post("/rewrite", content=json.dumps(GOOD | change), headers={"content-type": "application/json"})
    error = response.json()["error"]
    assert (response.status_code, error["code"], error["field"]) == (status, code, field)
    assert error["message"]


@pytest.mark.parametrize("body", [b"{", b"", b"[]", b"\xff\xfe{", b'{"text": "\xe9"}', b"[" * 100_000])
def test_malformed_json_is_a_400(client, body):
    response = client.post("/rewrite", content=body, headers={"content-type": "application/json"})
    assert (response.status_code, response.json()["error"]["code"]) == (400, "malformed_json")


def test_a_streamed_body_is_counted(client):
    response = client.post("/score", content=(b" " * 100_000 for _ in range(11)))
    assert (response.status_code, response.json()["error"]["code"]) == (413, "body_too_large")


def test_unknown_routes_and_methods_use_the_envelope(client):
    assert client.get("/nope").json()["error"]["code"] == "not_found"
    assert client.get("/rewrite").json()["error"]["code"] == "method_not_allowed"


def test_a_ceiling_generates_nothing_above_zero(client):
    response = client.post("/generate", json={"attribute": "toxicity", "grade": 0.5})
    assert (response.status_code, response.json()["error"]["code"]) == (422, "grade_out_of_range")


def test_a_result_has_the_documented_fields(client, post):
    result = post("/rewrite", **GOOD | {"attribute": "SENTIMENT"})
    fields = "text attribute grade source_grade achieved_grade similarity status model cached"
    assert list(result) == fields.split()
    listed = {attribute["name"]: attribute for attribute in client.get("/attributes").json()["attributes"]}
    assert {name: (a["min_grade"], a["max_grade"]) for name, a in listed.items()} == {
        "formality": (-3, 3),
        "sentiment": (-4, 4),
        "toxicity": (-3, 3),
    }
    assert (result["attribute"], result["model"]) == ("sentiment", listed["sentiment"]["model"])


def test_score_weighs_sentences_by_length(post):
    scored = post("/score", text="Awful. The view from the terrace was wonderful.")
    short, long = scored["sentences"]
    assert scored["grade"] == pytest.approx((6 * short["grade"] + 40 * long["grade"]) / 46, abs=0.001)
    assert short["grade"] < 0 < long["grade"]


def test_encode_puts_the_attribute_in_z_a(client, post):
    low, high = (post("/encode", text=text) for text in ("I hate it.", "I love it."))
    assert low["z_a"] == low["z_f"][-1] < 0 < high["z_a"]
    assert len(low["z_s"]) == len(low["z_f"])
    response = client.post("/encode", json={"text": "One. Two.", "attribute": "sentiment"})
    assert response.json()["error"]["code"] == "several_sentences"


def test_the_examples_on_the_docs_page_work(client):
    document = client.get("/openapi.json").json()
    routes = {path: methods["post"] for path, methods in document["paths"].items() if "post" in methods}
    assert len(routes) == 6
    for path, route in routes.items():
        name = route["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        assert client.post(path, json=document["components"]["schemas"][name]["examples"][0]).status_code == 200


def test_a_batch_gives_what_single_requests_give(client, rewrite):
    items = [GOOD, GOOD | {"text": "Ann loved the hotel. The view was great.", "grade": -3}]
    results = client.post("/rewrite/batch", json={"items": items}).json()["results"]
    assert results == [rewrite(item["text"], item["grade"]) for item in items]
