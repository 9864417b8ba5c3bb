import json
from dataclasses import replace

import pytest
import torch
from conftest import LADDERS
from rich.progress import Progress

from model.adapter import load_adapted
from model.config import Architecture
from model.editor import Editor
from model.errors import DataError
from training.data import read_attribute, read_corpus, read_verdicts
from training.drafts_to_judge import draft
from training.editor_phase import measure, train_editor
from training.examples import Example
from training.loop import Run
from training.pipeline import train
from training.presets import PRESETS, Preset

SCALE = read_attribute([LADDERS / "sentiment"], "mood")
ROW = {"source": "Rude staff.", "grade": 2, "fit": ["Kind staff."], "unfit": ["Rude staff, lovely."]}


def saved(tmp_path, *rows, encoding="utf-8"):
    path = tmp_path / "verdicts.jsonl"
    path.write_text("\r\n\r\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows), encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_verdicts_are_read_as_people_save_them(tmp_path, encoding):
    (verdict,) = read_verdicts([saved(tmp_path, ROW, encoding=encoding)], SCALE).train
    assert verdict.model_dump() == ROW | {"tone": False, "source_grade": None, "faults": []}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{not json", "Invalid JSON"),
        (ROW | {"fit": []}, "fit: List should have at least 1 item"),
        (ROW | {"source": " "}, "source: .*not blank"),
        (ROW | {"grade": 9}, "grade must be from -4 to 4"),
        (ROW | {"source_grade": -5}, "source_grade must be from -4 to 4"),
        (ROW | {"unfit": ROW["fit"]}, "both fit and unfit"),
        (ROW | {"faults": ["ugly"]}, "faults: .*'fact_changed', 'content_lost', 'badly_worded' or 'off_grade'"),
        (ROW | {"faults": ["off_grade"] * 2}, "one for each of the 1 unfit, but has 2"),
    ],
)
def test_a_bad_verdict_is_refused_with_its_line(tmp_path, row, cause):
    with pytest.raises(DataError, match=f"line 3.*{cause}"):
        read_verdicts([saved(tmp_path, ROW, row)], SCALE)


def test_only_a_verdict_that_grades_its_source_teaches_the_scorer(tmp_path):
    graded = ROW | {"source_grade": -2}
    verdicts = read_verdicts([saved(tmp_path, ROW | {"source": "Cold tea."}, graded, graded)], SCALE)
    assert [(rated.text, sum(rated.bounds) / 2) for rated in verdicts.rated(SCALE)] == [
        ("Rude staff.", -2),
        ("Kind staff.", 2),
    ]
    assert verdicts.rated(SCALE.model_copy(update={"ceiling": True}))[1].bounds == (0.5, 2.25)


def test_a_draft_that_is_off_a_ceiling_teaches_the_scorer_that_it_is_above(tmp_path):
    drafts = {"unfit": ["Oafish staff.", "Rude stuff."], "faults": ["off_grade", "fact_changed"]}
    verdicts = read_verdicts([saved(tmp_path, ROW | drafts)], SCALE)
    rated = verdicts.rated(SCALE.model_copy(update={"ceiling": True}))
    assert [(row.text, row.bounds) for row in rated] == [("Oafish staff.", (2.75, 4)), ("Kind staff.", (-4, 2.25))]
    assert not verdicts.rated(SCALE)  # it might be off to either side
    graded = read_verdicts([saved(tmp_path, ROW | drafts | {"source_grade": 3})], SCALE)
    texts = [row.text for row in graded.rated(SCALE.model_copy(update={"ceiling": True}))]
    assert texts == ["Oafish staff.", "Rude staff.", "Kind staff."]


@torch.no_grad()
def test_an_edit_is_drafted_at_its_own_grade_and_a_sentence_at_a_far_one(sentiment):
    edit = draft(sentiment, json.dumps(ROW))
    assert (edit["grade"], edit["fit"]) == (2, ROW["fit"])
    assert sentiment.grades(edit["drafts"])[0] > 0
    assert draft(sentiment, "{name} was very rude.")["grade"] >= -1


def test_a_folder_without_verdicts_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"holds no .* verdicts"):
        read_verdicts([tmp_path], SCALE)


def test_verdicts_need_an_editor(tmp_path):
    corpus = read_corpus([LADDERS / "sentiment" / "tone.jsonl"], SCALE)
    with pytest.raises(DataError, match="--verdicts"):
        train(corpus, PRESETS["paper"], tmp_path, verdicts=read_verdicts([saved(tmp_path, ROW)], SCALE))


def test_an_unfit_rewrite_falls_further_behind_than_if_it_were_left_out(tmp_path):
    base, z_s = Architecture().editor_base, torch.zeros(6, 4)
    judged = Example("Rude staff.", "Kind staff.", "Rude staff.", 2, unfit=["Kind staff, rude."])
    leads = {}
    for name, example in {"judged": judged, "plain": replace(judged, unfit=())}.items():
        torch.manual_seed(0)
        editor = Editor(base, 4, load_adapted(base, 4))
        run = Run(tmp_path, 0, torch.device("cpu"), Progress())
        train_editor(run, editor, [example] * 6, z_s, Preset(batch_size=1), phase=name, rate=1e-3)
        editor.shortlist[:2000] = True
        leads[name] = measure(editor, [judged], z_s[:1])[1].item()
    assert leads["judged"] > leads["plain"]


@pytest.mark.parametrize("attribute", ["sentiment", "formality", "toxicity"])
@pytest.mark.parametrize("folder", ["verdicts", "edits"])
def test_the_shipped_verdicts_are_read(attribute, folder):
    verdicts = read_verdicts([LADDERS.with_name(folder) / attribute], SCALE)
    assert len(verdicts.train) > 10 * len(verdicts.held_out) > 0
