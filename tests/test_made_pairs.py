import random

import pytest

from model.config import Attribute
from training.corruption import Corrupter
from training.data import Rated
from training.examples import Example
from training.made_pairs import Move, corrupt_all, examples_from, sentences_of, short_ones
from training.spans import Spans
from training.unpaired_phase import best_moves, keeps_content

OPENERS = {"Could you please": 2.5, "Why won't you": -2.5, "Why can't you": -2.5}
OPENERS |= {f"{verb.title()} you": 0.0 for verb in ("can", "will", "would")}
OPENERS |= {f"Thanks, {verb} you": 2.0 for verb in ("can", "will", "would")}
VERBS = ["move", "check", "print", "sign", "send", "fix"]
THINGS = ["report", "invoice", "ticket", "poster"]
REQUESTS = {
    f"{opener} {verb} the {thing}?": grade for opener, grade in OPENERS.items() for verb in VERBS for thing in THINGS
}


@pytest.fixture(scope="module")
def spans():
    return Spans(list(REQUESTS), REQUESTS)


def variants(spans, text, direction):
    corrupter, chance = Corrupter(spans), random.Random(0)
    return {variant.text for _ in range(300) if (variant := corrupter.corrupt(text, direction, chance))}


def test_salience_follows_the_grades_and_leaves_content_alone(spans):
    assert spans.salience["please",] > 0 > spans.salience["why", "won't"]
    assert not spans.movable & {*VERBS, *THINGS}


@pytest.mark.parametrize(
    ("text", "direction", "expected"),
    [
        ("Can you send {1} to Oslo by 9?", 1, "Thanks, can you send {1} to Oslo by 9?"),
        ("Thanks, can you send {1} to Oslo by 9?", -1, "Can you send {1} to Oslo by 9?"),
        ("Why won't you fix it?", 1, "Could you please fix it?"),
        ("could you please fix it?", -1, "why won't you fix it?"),
    ],
    ids=["inserted", "deleted", "replaced", "lower case"],
)
def test_a_span_is_edited_and_the_rest_stays(spans, text, direction, expected):
    made = variants(spans, text, direction)
    assert expected in made
    assert all(keeps_content(spans, text, variant) for variant in made)


def test_a_sentence_with_nothing_to_edit_has_no_variant(spans):
    assert variants(spans, "Rain fell overnight.", 1) == set()


@pytest.mark.parametrize(("ceiling", "directions"), [(False, {True, False}), (True, {False})])
def test_examples_make_only_moves_that_the_scorer_confirms(spans, ceiling, directions):
    chance = random.Random(0)
    moves = corrupt_all(Corrupter(spans), REQUESTS, chance)
    grades = {text: REQUESTS.get(text, 0.0) for move in moves for text in (move.source, move.target)}
    examples = examples_from(moves, grades, Attribute(name="courtesy", ceiling=ceiling), 101, chance)
    edits = [example for example in examples if example.source]
    assert len(examples) == 101
    assert {example.grade > grades[example.anchor] for example in edits} == directions
    assert all(abs(example.grade - grades[example.anchor]) > 0.5 and abs(example.grade) <= 3 for example in edits)
    assert examples_from(moves, dict.fromkeys(grades, 1.0), Attribute(name="courtesy"), 10, chance) == []


@pytest.mark.parametrize(
    "rewrite",
    [
        "Can you sign the report?",
        "Could you please sign?",
        "Can you please please sign the report?",
        "Can you sign the report 2?",
    ],
)
def test_an_own_output_that_copies_loses_stutters_or_invents_is_dropped(spans, rewrite):
    assert not keeps_content(spans, "Can you sign the report?", rewrite)


def test_the_best_own_output_is_used_both_ways():
    grades = {"plain": 0.0, "warm": 2.0, "mild": 0.5, "odd": 2.5}
    drafts = [("mild", -1.0), ("warm", -2.0), ("odd", -6.0)]
    moves = best_moves([Example("plain", "", "plain", 3.0)] * 2, [drafts, []], grades)
    assert moves == [Move("plain", "warm", 1), Move("warm", "plain", -1)]


def test_texts_are_split_and_masked_and_long_sentences_left_out():
    long = " ".join(["word"] * 20) + "."
    texts = [Rated(f"See https://example.com/a for more. Is it any good? {long}", (0, 0))]
    assert short_ones(sentences_of(texts, random.Random(0)), 5) == ["See {1} for more.", "Is it any good?"]
