import json
import re

import pytest
from conftest import LADDERS, run_ctvae

from training.evaluation.report import render

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    path = folder / "ladders.jsonl"
    path.write_text("".join((LADDERS / "sentiment" / "core.jsonl").read_text().splitlines(keepends=True)[::100]))
    sizes = ("--limit", 6, "--ladders", 1, "--judge-rows", 120)
    done = run_ctvae("evaluate", "Sentiment", path, "--report", folder / "new" / "report", *sizes)
    assert done.returncode == 0, done.stderr
    return folder / "new" / "report"


def test_the_shipped_model_is_measured(report):
    figures = json.loads((report / "report.json").read_text())
    inversion, source, served = (
        figures["protocol"]["style_inversion"],
        *map(figures["rewrites"].get, ("source", "served")),
    )
    assert inversion["paper"]["count"] == inversion["judge"]["count"] == 6
    assert (source["moved"]["share"], source["self_bleu"]) == (0, 100)
    assert served["moved"]["share"] > 0.6
    assert served["reference_bleu"] > 0
    assert 5 < source["perplexity"] < 1000
    assert figures["latent"]["z_a_correlation"] > 0.7
    assert [row["grade"] for row in figures["ladders"]["by_grade"]] == list(range(-4, 5))


def test_the_page_needs_no_other_file_and_shows_markup_as_text(report):
    figures = json.loads((report / "report.json").read_text())
    assert render(figures) == (report / "report.html").read_text()
    figures["ladders"]["samples"][0]["source"] = figures["data"]["files"][0]["name"] = MARKUP
    page = render(figures)
    assert page.count("&lt;script&gt;") == 2
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", page)


def test_an_unknown_checkpoint_is_named_with_the_choices(tmp_path):
    done = run_ctvae("evaluate", "nope", tmp_path, "--report", tmp_path)
    assert done.returncode == 1
    assert "nope is neither a folder with a checkpoint.json nor one of formality, sentiment" in done.stderr
