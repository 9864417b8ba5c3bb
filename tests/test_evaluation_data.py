import json

import pytest

from model.config import Attribute
from model.errors import DataError
from training.data import DataOptions
from training.evaluation.cases import read_split
from training.evaluation.settings import Settings


def split(*data, judge_data=(), options=None, **settings):
    return read_split(data, judge_data, Attribute(name="mood"), options or DataOptions(), Settings(**settings))


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(line) if isinstance(line, dict) else line}\n" for line in lines))
    return path


def numbered(word, count=12):
    return [f"{word} {number}" for number in range(count)]


def labelled(path, count):
    rows = [{"text": f"row {i}", "label": int(i % 3 == 0), "references": [f"other {i}"]} for i in range(count)]
    return write(path, rows)


def texts(cases):
    return {case.text for case in cases}


def test_one_file_gives_a_balanced_sample_and_the_judge_gets_the_rest(tmp_path):
    path = labelled(tmp_path / "test.jsonl", 90)
    found = split(path, limit=10)
    assert [case.side for case in found.cases] == [1, -1] * 5
    assert all(case.references == (case.text.replace("row", "other"),) for case in found.cases)
    assert len(found.lessons) == 80
    assert not texts(found.cases) & texts(found.lessons)
    assert split(path, limit=10) == found != split(path, limit=10, seed=1)


def test_the_judge_never_learns_an_evaluated_sentence_from_its_own_data(tmp_path):
    found = split(labelled(tmp_path / "test.jsonl", 12), judge_data=[labelled(tmp_path / "train.jsonl", 60)])
    assert texts(found.cases) == set(numbered("row"))
    assert texts(found.lessons) == set(numbered("row", 60)[12:])


def test_a_ladder_stays_whole_and_gives_its_own_reference(tmp_path):
    rows = [{"texts": [f"{i} {rung}" for rung in "abcde"], "grades": [-3, -2, 0, 2, 3]} for i in range(40)]
    found = split(write(tmp_path / "ladders.jsonl", rows))
    evaluated, taught = ({case.text.split()[0] for case in cases} for cases in (found.cases, found.lessons))
    assert (len(found.cases), len(evaluated), len(taught), evaluated & taught) == (20, 20, 20, set())
    assert all(case.references == (case.text[:-1] + "db"[case.side > 0],) for case in found.cases)


def test_yelps_layout_is_evaluated_on_test_and_judged_from_train(tmp_path):
    for part in ("train", "dev", "test"):
        for label in "01":
            write(tmp_path / f"sentiment.{part}.{label}", numbered(f"{part} {label}"))
    write(tmp_path / "reference.0", ["test 0 3\tits rewrite"])
    found = split(tmp_path)
    assert texts(found.cases) == {*numbered("test 0"), *numbered("test 1")}
    assert texts(found.lessons) == {*numbered("train 0"), *numbered("train 1")}
    assert {case.text: case.references for case in found.cases if case.references} == {"test 0 3": ("its rewrite",)}


def test_gyafcs_references_are_read_and_must_be_aligned(tmp_path):
    for name in ("train/informal", "train/formal", "test/informal", "test/formal", "test/formal.ref0"):
        write(tmp_path / "Music" / name, numbered(name))
    references = {case.text: case.references for case in split(tmp_path).cases}
    assert (references["test/informal 2"], references["test/formal 2"]) == (("test/formal.ref0 2",), ())
    write(tmp_path / "Music/test/formal.ref1", ["one line"])
    with pytest.raises(DataError, match="1 lines and informal has 12"):
        split(tmp_path)


def test_trains_flags_apply(tmp_path):
    path = write(tmp_path / "a.csv", ["Said;Mood", *(f"row {i};{('calm', 'cross')[i % 2]}" for i in range(60))])
    options = DataOptions(text_column="said", labels=("cross", "calm"))
    assert {(int(case.text[-1]) % 2, case.side) for case in split(path, options=options).cases} == {(0, 1), (1, -1)}


@pytest.mark.parametrize(("count", "message"), [(3, "too little to evaluate"), (24, "more with --judge-data")])
def test_too_little_data_is_refused(tmp_path, count, message):
    with pytest.raises(DataError, match=message):
        split(labelled(tmp_path / "test.jsonl", count))
