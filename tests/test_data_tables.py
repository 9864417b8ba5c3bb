import csv

import pytest
from conftest import run_ctvae

from model.config import Attribute
from model.errors import DataError
from training.data import DataOptions, Ladder, Pair, Rated, read_corpus

LOW, MIDDLE, HIGH = (-3, -1), (-0.5, 0.5), (1, 3)


def table(header, *cells, rows=120):
    """Rows of a text and, in turn, each of `cells`."""
    return f"{header}\n" + "".join(f"row {i}{cells[i % len(cells)]}\n" for i in range(rows))


def read(path, **options):
    report = []
    corpus = read_corpus([path], Attribute(name="mood"), DataOptions(**options), report.append)
    train, held = corpus.train, corpus.held_out
    return [*train.rated, *held.rated, *train.pairs, *held.pairs, *train.ladders, *held.ladders], "\n".join(report)


@pytest.fixture
def read_csv(tmp_path):
    def read_csv(content, **options):
        (tmp_path / "rows.csv").write_text(content)
        return read(tmp_path / "rows.csv", **options)

    return read_csv


@pytest.mark.parametrize(
    ("content", "options", "bounds", "said"),
    [
        (table("Text,Label", ",Negative", ",POSITIVE "), {}, [LOW, HIGH], "label negative is grade -3 to -1: 60"),
        (table("text,mood", ",impolite", ",neutral", ",polite"), {}, [LOW, MIDDLE, HIGH], "read: text, mood"),
        (table("text,label", ",neutral", ",toxic"), {}, [LOW, HIGH], "label neutral is grade -3 to -1"),
        (table("text,label", ",FALSE", ",1.0"), {}, [LOW, HIGH], "label 1 is grade 1 to 3"),
        (table("text,label", ",calm", ",Angry"), {"labels": ("Calm", "angry")}, [LOW, HIGH], "label angry"),
        (table("text,label", ",1", ",0"), {"labels": ("1", "0")}, [LOW, HIGH], "label 1 is grade -3"),
        (table("review,stars", ",1", ",4", ",5"), {}, [-3, 1.5, 3], "1 is grade -3 and 5 is grade 3"),
        (table("text,label", ",1", ",4", ",5"), {}, [-3, 1.5, 3], "label 4 is grade 1.5"),
        (table("text,score", ",0.0", ",0.75", ",1"), {}, [-3, 1.5, 3], "0 is grade -3 and 1 is grade 3"),
        (table("text;score", ";-1,5", ";2,125"), {}, [-1.5, 2.125], "taken as grades"),
        (table("text,score", ",0", ",3"), {"score_range": (0, 4)}, [-3, 1.5], "4 is grade 3"),
        (table("text,score", ",-9", ",1"), {"score_range": (-2, 2), "clip": True}, [-3, 1.5], "60 scores beyond"),
        (table("text,score,label", ",2,0", ",-2,1"), {"label_column": "Label"}, [LOW, HIGH], "read: text, label"),
        (table("a,b", ",0", ",1")[4:], {"has_header": False, "text_column": "1", "label_column": "2"}, [LOW], "120"),
    ],
)
def test_marks_are_put_on_the_scale_and_the_way_is_reported(read_csv, content, options, bounds, said):
    rows, report = read_csv(content, **options)
    found = {row.text: row.bounds for row in rows}
    assert [found[f"row {i}"] for i in range(len(bounds))] == [b if isinstance(b, tuple) else (b, b) for b in bounds]
    assert said in report


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (table("text,label", ",cat", ",dog"), {}, "line 2: 'cat' .* has cat, dog.*--labels"),
        (table("text,label", ",0", ",1", ",2"), {}, "line 4: '2' .*--labels"),
        (table("text,label", ",negative", ",positive") + "x,postive", {}, "line 122: 'postive'"),
        (table("text,score", ",2", ",4"), {}, "line 3: .*--score-range"),
        (table("text,score", ",1", ",2", ",3"), {}, "one class.*--score-range"),
        (table("text,score", ",1", ",55"), {"score_range": (1, 5)}, "line 3: the score 55 is outside"),
        (table("text,score", ",1", ",good"), {}, "line 3: a grade must be a number"),
        (table("text,score", ",-1,5"), {}, "line 2: it has 3 cells and the header has 2"),
        (table("words,label", ",0", ",1"), {}, "line 1: no column is the text among 'words', 'label'"),
        (table("text,rating,stars", ",1,5"), {}, "rating and stars could each be"),
        (table("text,label,Label", ",0,1", ",1,0"), {}, "line 1: two columns are called label"),
        (table("text,label", ",0", ",1"), {"score_column": "votes"}, "no column votes"),
        (table("text,label", ",0", ",1"), {"labels": ("0",)}, "two or more"),
        ("", {}, "too little data"),
    ],
)
def test_what_would_need_a_guess_is_refused(read_csv, content, options, cause):
    with pytest.raises(DataError, match=cause):
        read_csv(content, **options)


def test_the_tail_of_measured_scores_is_clipped(read_csv):
    rows, report = read_csv(table("text,score", ",-1.2", ",0.7") + "far,-3.7")
    assert Rated("far", (-3, -3)) in rows
    assert "1 scores beyond the scale" in report


def test_rows_with_an_empty_cell_are_counted(read_csv):
    rows, report = read_csv(table("text,label", ",0", ",1") + "unrated,\n,1\nunknown,N/A\n")
    assert len(rows) == 120
    assert "left out 3 rows with an empty text, score or label: line 122, 123, 124" in report


def test_a_listed_label_is_not_an_empty_cell(read_csv):
    rows, _ = read_csv(table("text,label", ",--", ",-", ",+", ",++"), labels=("--", "-", "+", "++"))
    assert Rated("row 1", (-1, -1)) in [Rated(row.text, tuple(map(round, row.bounds))) for row in rows]


def test_reported_is_read_as_typed(read_csv):
    rows, _ = read_csv(table("text,label,reported", ",0,Y", ",1,N", ",0,F", ",1,NA"))
    reported = {row.text: row.reported for row in rows}
    assert [reported[f"row {i}"] for i in range(4)] == [True, False, False, None]


def test_a_table_that_may_share_the_scale_of_another_is_not_taken_for_grades(tmp_path):
    (tmp_path / "all.csv").write_text(table("text,stars", ",1", ",5"))
    (tmp_path / "complaints.csv").write_text("text,stars\nAwful.,1\nPoor.,2\n")
    with pytest.raises(DataError, match=r"complaints.csv.*all.csv.*--score-range 1 5"):
        read(tmp_path)
    assert Rated("Awful.", (-3, -3)) in read(tmp_path, score_range=(1, 5))[0]
    (tmp_path / "complaints.csv").write_text("text,grade\nFine.,1\nGood.,2\n")
    assert Rated("Fine.", (1, 1)) in read(tmp_path)[0]


def test_pairs_and_ladders_come_from_tables(read_csv):
    pair, ladder = Pair("row 0", "b", LOW, HIGH), Ladder(["b", "row 0"], [-2, 2], "")
    assert pair in read_csv(table("Source,Target,Source Label,Target Label", ",b,0,1"))[0]
    assert pair in read_csv(table("plain,fancy", ",b"), labels=("plain", "fancy"))[0]
    assert ladder in read_csv(table("+2,0,-2", ",,b"))[0]
    assert ladder in read_csv("text,ladder,grade\n" + "".join(f"row {i},{i},2\nb,{i},-2\n" for i in range(60)))[0]


def write_lines(path, word, count=60):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{word} {i} .\n" for i in range(count)))


def test_yelp_and_amazon_are_read_without_their_test_files(tmp_path):
    for name in ("sentiment.train", "sentiment.dev", "sentiment.test", "reference"):
        for label in "01":
            write_lines(tmp_path / f"{name}.{label}", f"{name}{label}")
    rows, report = read(tmp_path)
    assert {(row.text.split()[0], row.bounds) for row in rows} == {
        ("sentiment.train0", LOW),
        ("sentiment.train1", HIGH),
    }
    assert "as test or validation data: reference.0, reference.1, sentiment.dev.0" in report


def test_a_version_number_or_a_numbered_copy_is_not_a_class(tmp_path):
    (tmp_path / "rows.csv").write_text(table("text,label", ",0", ",1"))
    for name in ("CC-BY-4.0.txt", "rows.csv.1", "train.log.1"):
        write_lines(tmp_path / name, "stray")
    assert len(read(tmp_path)[0]) == 120


@pytest.mark.parametrize("given", ["", "Corpus", "Corpus/Music", "Corpus/Music/train"])
def test_gyafc_is_read_as_pairs_from_any_level(tmp_path, given):
    for split in ("train", "tune", "test"):
        for name in ("informal", "formal", "formal.ref0"):
            write_lines(tmp_path / "Corpus/Music" / split / name, f"{split} {name}")
    rows, _ = read(tmp_path / given)
    assert len(rows) == 120
    assert Pair("train informal 7 .", "train formal 7 .", LOW, HIGH) in rows
    assert Pair("train formal 7 .", "train informal 7 .", HIGH, LOW) in rows
    with pytest.raises(DataError, match="only test or validation files"):
        read(tmp_path / "Corpus/Music/test")


def test_gyafc_files_of_different_lengths_are_refused(tmp_path):
    write_lines(tmp_path / "train/informal", "hi", 61)
    write_lines(tmp_path / "train/formal", "hello")
    with pytest.raises(DataError, match="61 lines and formal has 60"):
        read(tmp_path)


def test_gab_sets_flagged_posts_against_the_replies(tmp_path):
    with (tmp_path / "gab.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerows([["id", "text", "hate_speech_idx", "response"], ["1. 9\n", "1. Hello.\n", "n/a", "n/a"]])
        for i in range(40):
            posts = f"1. Morning.\n2. \tInsult {i},\n7. and more.\n"
            writer.writerow(["1. 5\n2. \t6\n", posts, "[2]", str([f"Don't say {i}."])])
    rows, _ = read(tmp_path)
    assert len(rows) == 80
    assert {Rated("Insult 0, 7. and more.", HIGH), Rated("Don't say 0.", LOW)} <= set(rows)


def test_the_command_reports_what_it_read(tmp_path):
    (tmp_path / "train.csv").write_text(table("text;votes", ";0", ";4"))
    (tmp_path / "test.csv").write_text("not a table")
    flags = ["--score-column", "votes", "--score-range", 0, 4, "--dry-run"]
    done = run_ctvae("train", tmp_path, "--attribute", "mood", "--out", tmp_path / "out", *flags)
    assert done.returncode == 0, done.stderr
    assert "train.csv: 120 rated texts\n  a table with semicolons; columns read: text, votes" in done.stderr
    assert "warning: one side of the scale has only" in done.stderr
    assert not (tmp_path / "out").exists()
