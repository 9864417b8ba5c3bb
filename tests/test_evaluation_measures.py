import numpy as np
import pytest
import torch
from rich.progress import Progress

from training.evaluation.cases import Case
from training.evaluation.figures import rewrite_figures
from training.evaluation.judge import Judge, fit_ridge
from training.evaluation.measures import bleu, correlations, detokenise, jaccard, order, polarity, share
from training.evaluation.protocol import Trial, choose
from training.evaluation.settings import Settings


def test_a_share_has_wilsons_interval():
    assert share([True] * 8 + [False] * 2) == {"share": 0.8, "count": 10, "low": 0.49, "high": 0.943}
    assert share([False] * 10)["low"] == 0


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("The soup was cold.", "the soup is hot !", 1 / 3),
        ("It wasn't", "It wasn't", 1),
        ("It is.", "It was.", 1 / 3),
        ("The soup was cold.", "", 0),
    ],
)
def test_jaccard_leaves_out_stop_words(first, second, expected):
    assert jaccard(first, second) == pytest.approx(expected)


def test_tokenised_text_reads_as_ordinary_text():
    assert detokenise("it 's fine , but i did n't pay .5 :) ...") == "it's fine, but i didn't pay .5 :)..."
    assert bleu(["i did n't like it ."], [["i didn't like it."]], cased=False) == 100


def test_polarity_runs_from_0_to_1():
    assert [polarity(grade, 4) for grade in (-9, -4, 0, 2, 9)] == [0, 0, 0.5, 0.75, 1]


def test_order_counts_every_two_rungs():
    assert order([[1, 2, 3], [2, 2, 1]]) == {"rising": 0.5, "level": 0.167, "falling": 0.333}


def test_bleu_takes_any_number_of_references():
    outputs = ["one two three four five", "six seven eight nine", "left out"]
    assert bleu(outputs, [["x", "One two three four five"], ["six seven eight nine"], []], cased=False) == 100
    assert bleu(outputs[:1], [["one two three four six"]], cased=True) == round(100 * 0.2**0.25, 1)
    assert bleu(outputs, [[], [], []], cased=False) is None


def test_correlations_are_pearsons():
    values = np.array([[1.0, 3, 7, 1], [2, 2, 7, 3], [3, 1, 7, 2]])
    assert correlations(values, [-1, 0, 1]) == [1, -1, 0, 0.5]


@pytest.mark.parametrize(
    ("bearing", "cosines", "expected"),
    [
        ([True, True, False], [0.72, 0.8, 0.9], Trial("b", True, True, True)),
        ([True, False, False], [0.71, 0.8, 0.9], Trial("a", True, True, False)),  # no one sample passes both
        ([False, False, False], [0.1, 0.3, 0.2], Trial("b", False, False, False)),
    ],
)
def test_the_paper_takes_the_closest_sample_that_bears_the_attribute(bearing, cosines, expected):
    assert choose("abc", bearing, cosines, tau=0.71) == expected


def test_the_gru_samples_freely_unless_told_otherwise():
    choices = [Settings(), Settings(decoder="paper"), Settings(decoder="paper", sampling="wide")]
    assert [settings.sampler for settings in choices] == ["wide", "free", "wide"]


def test_no_sample_is_a_miss():
    assert choose([], [], [], tau=0.71) == Trial("", False, False, False)


def test_ridge_finds_a_signal_and_ignores_noise():
    noise = np.random.default_rng(0)
    x, unrelated = noise.normal(size=(300, 20)), noise.normal(size=300)
    x -= x.mean(0)
    np.testing.assert_allclose(fit_ridge(x, 2 * x[:, 0]), 2 * np.eye(20)[0], atol=0.02)
    assert abs(fit_ridge(x, unrelated - unrelated.mean())).max() < 0.05


def test_a_move_is_judged_from_the_source_and_no_change_is_no_move():
    lessons = [Case(str(grade), grade, int(np.sign(grade))) for grade in np.linspace(-3, 3, 60).tolist()]
    judge = Judge(lambda texts: torch.tensor([[float(text or 0)] for text in texts]), lessons, Progress(disable=True))
    cases = [Case("2", 2, 1)] * 4 + [Case("-2", -2, -1)] * 2
    texts = ["-1", "1.8", "2", "", "-1", "-3"]
    judge.read([*texts, "-2"], "")
    figures = rewrite_figures(judge, cases, texts, False, dict.fromkeys([*texts, "-2"], 10.0))
    names = ("moved", "moved_clearly", "on_target_side", "unchanged", "fluent")
    assert [round(6 * figures[name]["share"]) for name in names] == [3, 2, 1, 1, 5]
