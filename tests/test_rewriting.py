"""The shipped models, through the running service."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

LUIGI = "The waiter at Luigi's was rude and the $24 pasta was cold."


def test_sentiment_rises_and_the_name_and_price_stay(rewrite):
    results = [rewrite(LUIGI, grade) for grade in (-4, 0, 4)]
    assert all("Luigi's" in result["text"] and "$24" in result["text"] for result in results)
    assert all(abs(result["achieved_grade"] - result["grade"]) <= 1 for result in results)
    assert not re.search("rude|cold", results[2]["text"])


def test_the_papers_decoder_flips_a_plain_sentence(rewrite):
    result = rewrite("the food was terrible.", 3, decoder="paper")
    assert result["achieved_grade"] > 2
    assert "food" in result["text"]


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("The <b>rude</b> staff at <a href='/x?a=1&b=2'>this shop</a> ignored us.", ["<b>", "</b>", "='/x?a=1&b=2'>"]),
        ("- The **slow** [checkout](https://a.io/c) is awful.", ["- ", " **", "** [", "](https://a.io/c)"]),
        (
            "{{ first_name }}, your {product} is terrible and %(item)s is worse.",
            ["{{ first_name }}", "{product}", "%(i"],
        ),
        ("Support at help@acme.io was useless, @acme_help #fail", ["help@acme.io", "@acme_help", "#fail"]),
        ("Zoë Ångström served awful 寿司 🍣 at Café Niño.", ["Zoë Ångström", "寿司 🍣", "Café Niño"]),
        ("The `parse()` helper is terrible.", ["`parse()`"]),
        ("The tagliatelle on 3 March 2021 was awful.", ["tagliatelle", "3 March 2021"]),
        ("The </s> food [SEP] was <mask> terrible.", ["</s>", "[SEP]", "<mask>"]),
        ("The “fresh” fish wasn’t good at Joe’s.", ["Joe’s"]),
    ],
)
def test_spans_survive_a_flip(rewrite, text, spans):
    result = rewrite(text, 3)
    assert result["achieved_grade"] > 1
    assert [span for span in spans if span not in result["text"]] == []


def test_every_sentence_is_rewritten_and_the_spacing_kept(rewrite, post):
    result = rewrite("  The room was dirty.  The staff were rude!\r\n\r\nThe bed was\nawful.\n", 3)
    assert re.fullmatch(r"  \S[^\n]+[.!]  \S[^\n]+\r\n\r\n[^\n]+\n[^\n]+\n", result["text"])
    assert [sentence["grade"] > 1 for sentence in post("/score", text=result["text"])["sentences"]] == [True] * 3


def test_a_long_sentence_is_not_cut_off(rewrite):
    things = ["soup", "bread", "salad", "steak", "wine", "coffee", "cake", "table", "music", "bill", "parking", "lobby"]
    result = rewrite(", ".join(f"the {thing} was really quite bad" for thing in things) + ".", 3)
    assert result["achieved_grade"] > 1
    assert [thing for thing in things if thing not in result["text"]] == []


@pytest.mark.parametrize("text", ["Why?", "ok", "Is it open?", "42", "🙂", "{name}", "<br>", "a" * 5000, "\x00"])
def test_short_or_odd_input_gets_text_back(rewrite, text):
    result = rewrite(text, 2)
    assert result["text"].strip()
    assert ("?" in result["text"]) >= ("?" in text)


def test_capitals_follow_the_input(rewrite):
    results = [rewrite(text, 3) for text in ("the food was bad.", "THE FOOD WAS BAD.", "The food was bad.")]
    assert [result["status"] for result in results] == ["rewritten"] * 3
    lower, upper, ordinary = (result["text"] for result in results)
    assert (lower.islower(), upper.isupper(), ordinary[0]) == (True, True, "T")


def test_keep_holds_a_word_that_would_have_gone(rewrite):
    text = "The soup was cold and the staff were rude."
    assert "cold" not in rewrite(text, 3)["text"]
    kept = rewrite(text, 3, keep=["cold", "not in the text"])["text"]
    assert "cold" in kept
    assert kept != text


def test_the_answer_does_not_depend_on_the_run_or_the_neighbours(rewrite):
    requests = [(LUIGI, 2), ("The bus was late.", -4), ("Lovely view.", -2)]
    alone = [rewrite(*request) for request in requests]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda request: rewrite(*request), requests * 2)) == alone * 2


@pytest.mark.parametrize(
    "text", ["La comida estaba muy fría.", "Le service était lent.", "这家餐厅很差。", "Еда ужасная."]
)
def test_other_languages_come_back_intact(rewrite, text):
    result = rewrite(text, 3)
    assert (result["text"], result["status"], result["reason"]) == (text, "approximate", "unsupported_text")


def test_text_already_at_the_grade_is_unchanged(rewrite, post):
    result = rewrite(LUIGI, post("/score", text=LUIGI)["grade"])
    assert (result["text"], result["status"], result["similarity"]) == (LUIGI, "unchanged", 1)


def test_a_miss_returns_the_input_or_an_error(client, rewrite):
    result = rewrite(LUIGI, 4, min_similarity=1, explain=True)
    assert (result["text"], result["status"], result["reason"]) == (LUIGI, "approximate", "no_faithful_candidate")
    assert "too_dissimilar" in {candidate["rejected"] for candidate in result["sentences"][0]["candidates"]}
    body = {"text": LUIGI, "attribute": "sentiment", "grade": 4, "min_similarity": 1, "on_miss": "error"}
    response = client.post("/rewrite", json=body)
    assert (response.status_code, response.json()["error"]["code"]) == (422, "no_faithful_candidate")


def test_a_result_keeps_its_winner_at_every_grade(post):
    variants = post("/variants", text="Barcelona has defeated Real Madrid.")["variants"]
    assert [variant["grade"] for variant in variants] == list(range(-4, 5))
    achieved = [variant["achieved_grade"] for variant in variants]
    assert achieved == sorted(achieved)
    assert len({variant["text"] for variant in variants}) >= 5
    wins = "defeated|beaten|crushed|humiliated|thrashed|triumphed over|vanquished|annihilated"
    for variant in variants:
        assert re.search(rf"Barcelona .*({wins}) .*Real Madrid", variant["text"])


def test_tone_contradicts_nothing(post):
    text = "Your refund took 9 days and the parcel arrived damaged."
    texts = {variant["text"] for variant in post("/variants", text=text, mode="tone")["variants"]}
    assert len(texts) >= 3
    assert all(re.search(r"refund .*took .*9 days.* parcel .*arrived .*\bdamaged", text) for text in texts)


def test_variants_come_in_the_order_asked(post):
    high, low, again = post("/variants", text=LUIGI, grades=[3, -3, 3])["variants"]
    assert high == again
    assert high["achieved_grade"] > 0 > low["achieved_grade"]


def test_formality_moves_both_ways(rewrite):
    formal = rewrite("hey can u send priya the 3 files by friday", 2, attribute="formality")["text"]
    assert re.fullmatch(r"[A-Z].* you .*[Pp]riya.* 3 files.* Friday.*[.?]", formal)
    assert rewrite("I do not know whether I will attend.", -3, attribute="formality")["achieved_grade"] < -2


def test_texting_is_spelt_out(rewrite):
    assert "Thursday" in rewrite("ur parcel ships thurs", 2, attribute="formality")["text"]
    assert rewrite("cant believe we lost on pens again fml", 0, attribute="formality")["status"] == "rewritten"


def test_toxicity_is_a_ceiling(rewrite, post):
    abusive, civil = "Fix the fucking invoice, you idiot.", "Thank you for fixing the invoice."
    result = rewrite(abusive, -1.5, attribute="toxicity")
    assert result["achieved_grade"] <= -1.5
    assert "invoice" in result["text"]
    assert not re.search("fuck|idiot", result["text"])
    for decoder in ("editor", "paper"):
        variants = post("/variants", text=civil, attribute="toxicity", grades=[0, 3], decoder=decoder)["variants"]
        assert [(variant["text"], variant["status"]) for variant in variants] == [(civil, "unchanged")] * 2


@pytest.mark.parametrize("decoder", ["editor", "paper"])
@pytest.mark.parametrize("grade", [-3, 3])
def test_generate_writes_distinct_sentences_at_the_grade(post, grade, decoder):
    sentences = post("/generate", grade=grade, count=4, seed=1, decoder=decoder)["sentences"]
    assert len({sentence["text"] for sentence in sentences}) == 4
    assert all(sentence["achieved_grade"] * grade > 0 for sentence in sentences)


def test_generate_is_random_unless_seeded(post):
    assert post("/generate", grade=2, seed=7) == post("/generate", grade=2, seed=7)
    assert post("/generate", grade=2, count=3) != post("/generate", grade=2, count=3)
