"""The reviewer: what it reads, how it is trained, and its say in selection."""

import json
import math
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from conftest import run_ctvae

from model.attribute_model import AttributeModel
from model.checkpoint import load_checkpoint
from model.config import Architecture, Attribute
from model.errors import DataError
from model.faults import Review
from model.jobs import Options
from model.masking import Masked
from model.networks import Tuned
from model.pretrained import load_tokenizer
from model.reviewer import _marks, at_grades
from model.search import Search
from model.selection import Candidate, cost
from training.data import Verdicts
from training.data.verdicts import Verdict
from training.reviewer import train_reviewer

WITHOUT_ONE = Path(__file__).parent / "released" / "format-1"
THINGS = ("lamp", "door", "till", "lift", "fan", "tap", "gate", "oven", "sink", "pump")


def judged(thing):
    return {
        "source": f"Fix the damn {thing}.",
        "grade": -1.5,
        "fit": [f"Please fix the {thing}."],
        "unfit": [f"Please break the {thing}.", f"Fix fix the the {thing}."],
        "faults": ["fact_changed", "badly_worded"],
    }


def test_it_is_shown_which_words_changed():
    pair = load_tokenizer(Architecture().critic_base).encode("Porto won today", "sadly Porto lost today")
    marked = list(zip(pair.tokens, _marks(pair), strict=True))
    source, rewrite = ("".join(token.strip("Ġ") for token, mark in marked if mark == kind) for kind in (2, 4))
    assert (source, rewrite) == ("won", "sadlylost")


def test_the_command_adds_a_reviewer_that_names_the_fault_and_changes_nothing_else(tmp_path):
    (tmp_path / "v.jsonl").write_text("\n".join(json.dumps(judged(thing)) for thing in THINGS))
    done = run_ctvae("train-reviewer", WITHOUT_ONE, tmp_path / "v.jsonl", "--out", tmp_path / "out", "--steps", 20)
    assert done.returncode == 0, done.stderr
    before, after = load_checkpoint(WITHOUT_ONE), load_checkpoint(tmp_path / "out")
    for part, weights in before.weights.items():
        assert all(torch.equal(weight, after.weights[part][name]) for name, weight in weights.items())
    assert json.loads((tmp_path / "out" / "checkpoint.json").read_text())["format_version"] == 2
    new = judged("window")
    with torch.no_grad():
        reviewer = AttributeModel(tmp_path / "out", Tuned()).reviewer
        fit, false, garbled = (reviewer.review(new["source"], text) for text in new["fit"] + new["unfit"])
    assert fit.surprise(-1.5) < math.log(2) < min(false.fact_changed, garbled.badly_worded)
    assert garbled.fact_changed < math.log(2)


def test_what_cannot_teach_a_reviewer_is_refused(tmp_path):
    start, verdict = load_checkpoint(WITHOUT_ONE), Verdict(**judged("lamp"))
    with pytest.raises(DataError, match="unfit rewrite"):
        train_reviewer(start, Verdicts([verdict.model_copy(update={"unfit": []})]), tmp_path, 1)
    plain = start.manifest.model_copy(update={"architecture": Architecture(editor_base=None)})
    with pytest.raises(DataError, match="no editor"):
        train_reviewer(replace(start, manifest=plain), Verdicts([verdict]), tmp_path, 1)


@torch.no_grad()
def test_serving_reads_it_as_training_does(sentiment):
    pair = "The soup was cold.", "The soup was lovely."
    review = sentiment.reviewer.review(*pair)
    for grade in (-4.0, 0.0, 3.0):
        logits = at_grades(sentiment.reviewer([pair]), torch.tensor([grade]))
        assert review.surprise(grade) == pytest.approx(-float(torch.nn.functional.logsigmoid(logits).sum()), abs=1e-4)


def test_a_likely_fault_outweighs_a_likelier_text_and_a_changed_fact_most():
    def priced(log_prob, fact=0.0, wording=0.0):
        review = Review(fact, 0.0, wording, [0.0] * 7)
        return cost(Attribute(name="scale"), Candidate("", "", log_prob, 2.0, review=review), 2)

    assert priced(-3) < priced(-1, wording=1.0) < priced(-1, fact=1.0)


@pytest.mark.parametrize(
    ("text", "mode", "reviewed"),
    [
        ("Lyon has defeated Nantes.", "opinion", True),
        ("The soup was cold.", "opinion", False),
        ("The soup was cold and the waiter was rude to both of us.", "opinion", True),
        ("The soup was cold and the waiter was rude to both of us.", "tone", False),
    ],
)
@torch.no_grad()
def test_it_judges_reports_and_the_longer_opinions_that_may_flip(sentiment, text, mode, reviewed):
    search = Search(sentiment, Masked(text), Options(mode=mode))
    search.explore(3)
    assert any(candidate.review for candidate in search.pool.values()) == reviewed
