import gzip
import json

import pytest

from model.config import Attribute
from model.errors import DataError
from training.data import Ladder, Pair, Rated, read_attribute, read_corpus

SCALE = Attribute(name="scale")
CLEAN = "".join(json.dumps({"text": f"café {i}", "label": i % 2}, ensure_ascii=False) + "\n" for i in range(200))


def read(tmp_path, content):
    path = tmp_path / "rows.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_corpus([path], SCALE)


def test_each_kind_of_row_is_read(tmp_path):
    rows = [
        {"texts": ["up", "down"], "grades": [3, -3], "domain": " Tone"},
        {"source": "a", "target": "b", "source_label": 0, "target_score": [1, 2]},
        {"text": "c", "score": -1.5},
    ]
    train = read(tmp_path, CLEAN + "\n".join(map(json.dumps, rows))).train
    assert train.ladders == [Ladder(["down", "up"], [-3, 3], "tone")]
    assert train.pairs == [Pair("a", "b", (-3, -1), (1, 2))]
    assert train.rated[-1] == Rated("c", (-1.5, -1.5))


@pytest.mark.parametrize(
    "content",
    [CLEAN.encode("utf-8-sig"), CLEAN.encode("utf-16"), CLEAN.replace("\n", "\r\n\r\n"), gzip.compress(CLEAN.encode())],
    ids=["bom", "utf-16", "crlf and blank lines", "gzip"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content).train == read(tmp_path, CLEAN).train


def test_held_out_rows_are_not_trained_on(tmp_path):
    corpus = read(tmp_path, CLEAN + CLEAN)
    assert corpus.held_out.rated
    assert not set(corpus.held_out.rated) & set(corpus.train.rated)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"text,label", "one JSON object a line"),
        (b'{"text": "a", "score": 9}', "from -3 to 3"),
        (b'{"text": "a", "score": NaN}', "from -3 to 3"),
        (b'{"text": "a", "label": "good"}', '"label" of 0 or 1'),
        (b'{"text": " ", "label": 1}', "not blank"),
        (b'{"texts": ["a", "b"], "grades": [1]}', "same length"),
        (b"[1]", "must be an object"),
        (b'{"text": "caf\xe9", "label": 1}', "not UTF-8"),
    ],
)
def test_a_bad_row_is_named_by_line_and_cause(tmp_path, line, cause):
    with pytest.raises(DataError, match=f"line 201: .*{cause}"):
        read(tmp_path, CLEAN.encode() + line)


def test_unfit_data_is_refused_before_training(tmp_path):
    with pytest.raises(DataError, match="too little data"):
        read(tmp_path, CLEAN[: CLEAN.index("\n")])
    with pytest.raises(DataError, match="one class"):
        read(tmp_path, CLEAN.replace('"label": 0', '"label": 1'))
    with pytest.raises(DataError, match="No such file"):
        read_corpus([tmp_path / "absent.jsonl"], SCALE)
    with pytest.raises(DataError, match="name is not valid"):
        read_attribute([tmp_path], "../up")
