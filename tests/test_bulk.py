import asyncio
import csv
import io
import json
import subprocess
import threading
import time
import tracemalloc
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from conftest import CTVAE, environment, run_ctvae
from stub_service import problem, stub_service

from app.bulk import remote
from app.bulk.answers import Answer, BulkError
from app.bulk.gather import GatheringBackend
from app.bulk.run import Task, run
from app.cli import cli

ADDED = "rewrite,achieved_grade,status,error"
FLAGS = ["--attribute", "sentiment", "--grade", "2"]


@pytest.fixture
def stub():
    with stub_service() as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    asked = []

    async def sleep(seconds):
        asked.extend([seconds] if seconds else [])

    monkeypatch.setattr(remote, "sleep", sleep)
    return asked


@pytest.fixture
def bulk(tmp_path, stub):
    def bulk(content, *flags, source="in.csv", out="out.csv"):
        (tmp_path / source).write_bytes(content if isinstance(content, bytes) else content.encode())
        paths = [str(tmp_path / source), str(tmp_path / out)]
        cli(["bulk", *paths, *FLAGS, "--url", stub.url, *flags], standalone_mode=False)
        return (tmp_path / out).read_bytes().decode()

    return bulk


def parsed(output):
    return list(csv.DictReader(io.StringIO(output, newline="")))


def numbered(count):
    return "id,text\n" + "".join(f'{i},"row {i},\né"\n' for i in range(count))


def test_every_row_and_column_stays_as_it_was(bulk):
    content = 'Report\r\n\r\nID;Text;Sum\r\n"007";"café;\nok";1,50\r\n;;\r\n8;short'
    assert bulk(content.encode("cp1252")) == (
        f"\ufeffReport\r\n\r\nID;Text;Sum;{ADDED.replace(',', ';')}\r\n"
        '"007";"café;\nok";1,50;"CAFÉ;\nOK";-1.5;rewritten;\r\n;;\r\n8;short;;SHORT;-1.5;rewritten;\r\n'
    )


def test_json_lines_keep_their_own_spelling(bulk):
    output = bulk('{"n":1.10,"Text":"a"}\n\n{}\n{"text": 5}\nnot json\n{"text":"\\ud800"}', source="in.jsonl", out="o")
    first, blank, *bad = output.splitlines()
    assert (
        first == '{"n":1.10,"Text":"a", "rewrite": "A", "achieved_grade": -1.5, "status": "rewritten", "error": null}'
    )
    assert blank == ""
    causes = ["text is missing", "not a string", "one JSON object", "surrogate"]
    assert [cause in json.loads(line)["error"] for cause, line in zip(causes, bad, strict=True)] == [True] * 4
    assert json.loads(bad[2])["raw"] == "not json"


def test_lines_of_text_take_the_format_of_the_output(bulk):
    assert (
        bulk("a, b\n\nc\n", source="in.txt") == f'text,{ADDED}\n"a, b","A, B",-1.5,rewritten,\n\nc,C,-1.5,rewritten,\n'
    )
    assert bulk("a, b\n", source="in.txt", out="out.txt").endswith("\na, b\tA, B\t-1.5\trewritten\t\n")
    assert json.loads(bulk("a\n", source="in.txt", out="out.jsonl"))["rewrite"] == "A"


def test_a_table_without_a_header_has_numbered_columns(bulk):
    assert bulk("1,a\n1,2\n", "--no-header", "--column", "2") == "1,a,A,-1.5,rewritten,\n1,2,2,-1.5,rewritten,\n"


def test_a_column_of_the_input_is_never_shadowed(bulk):
    (row,) = parsed(bulk("Status,Note\nopen,a\n", "--column", "note"))
    assert (row["Status"], row["status_2"], row["rewrite_2"]) == ("open", "rewritten", "A")


def test_added_cells_are_not_formulas(bulk):
    texts = ["=1+1", "+a", "-a", "@a", " =a", "\ta", "＝a"]
    rows = parsed(bulk("id,text\n" + "".join(f"1,{text}\n" for text in texts)))
    assert [(row["text"], row["rewrite"]) for row in rows] == [(text, f"'{text.upper()}") for text in texts]


def test_a_bad_row_gets_an_error_cell_and_the_rest_go_on(bulk, stub, waits, capsys):
    replies = {
        "long": problem(413, "text_too_long", "text"),
        "miss": problem(422, "grade_not_reached", "grade"),
        "crash": problem(500, "internal"),
    }
    stub.intercept = lambda request, _: replies.get(request["text"])
    rows = parsed(bulk('id,text\n1,\n2,too,many\n3,"open, and\n4,long\n5,miss\n6,crash\n7,fine\n'))
    assert [row["status"] for row in rows] == ["error"] * 6 + ["rewritten"]
    causes = ["blank", "3 cells", "not closed", "size limit", "not reached", "500", ""]
    assert [cause in row["error"] for cause, row in zip(causes, rows, strict=True)] == [True] * 7
    assert (rows[1]["text"], rows[1][None]) == ("too", ["many"])
    assert "6 error, 1 rewritten\nthe first error is at line 2: text is blank" in capsys.readouterr().err


def test_rows_are_in_flight_together_and_written_in_order(bulk, stub):
    last_arrived = threading.Event()

    def hold_the_first(request, _):
        if request["text"] == "c":
            last_arrived.set()
        return None if request["text"] != "a" or last_arrived.wait(60) else problem(400, "alone")

    stub.intercept = hold_the_first
    assert [row["rewrite"] for row in parsed(bulk("text\na\nb\nc\n"))] == ["A", "B", "C"]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(bulk, stub, waits, as_date):
    after = formatdate(time.time() + 3600, usegmt=True) if as_date else "3600"
    replies = [problem(503, "overloaded", headers={"Retry-After": after})] * 12
    stub.intercept = lambda *_: replies.pop() if replies else None
    assert parsed(bulk("text\na\n"))[0]["rewrite"] == "A"
    assert waits == pytest.approx([3600] * 12, rel=0.1)


@pytest.mark.parametrize("code", ["worker_lost", "out_of_memory"])
def test_a_row_that_the_worker_cannot_survive_is_given_up(bulk, stub, waits, code):
    replies = [problem(503, code, headers={"Retry-After": "1"})] * 20
    stub.intercept = lambda request, _: replies.pop() if replies and request["text"] == "fatal" else None
    fatal, fine = parsed(bulk("text\nfatal\nfine\n"))
    assert (fatal["status"], fine["status"]) == ("error", "rewritten")
    assert code in fatal["error"]
    assert stub.texts.count("fatal") == remote.ROW_TRIES


def test_a_service_that_goes_away_stops_the_run_and_loses_nothing(bulk, stub, waits):
    whole = bulk(numbered(20), out="whole.csv")
    stub.intercept = lambda request, _: "hang up" if request["text"].startswith("row 15") else None
    with pytest.raises(BulkError, match="cannot reach"):
        bulk(numbered(20))
    assert waits == list(remote.BACKOFF)
    with pytest.raises(BulkError, match=r"had another grade.*--overwrite"):
        bulk(numbered(20), "--grade", "3")
    with pytest.raises(BulkError, match="had another input"):
        bulk(numbered(21))
    stub.intercept, stub.texts = lambda *_: None, []
    assert bulk(numbered(20)) == whole
    assert len(stub.texts) == 5


def test_the_api_key_is_sent(bulk, stub, monkeypatch):
    stub.intercept = lambda _, headers: None if headers["Authorization"] == "Bearer k1" else problem(401, "no")
    monkeypatch.delenv("CTVAE_API_KEY", raising=False)
    with pytest.raises(BulkError, match="CTVAE_API_KEY"):
        bulk("text\na\n")
    monkeypatch.setenv("CTVAE_API_KEY", "k1")
    assert parsed(bulk("text\na\n"))[0]["rewrite"] == "A"


@pytest.mark.parametrize(
    ("content", "flags", "out", "cause"),
    [
        ("id,words\n1,a\n", [], "out.csv", "line 1: there is no column 'text' among 'id', 'words'"),
        ("id,kind,note\n1,comment,a\n2,comment,b\n", [], "out.csv", "line 1: there is no column 'text'"),
        ("text,Text\na,b\n", [], "out.csv", "two columns are called text"),
        ("review,comment\na,b\n", [], "out.csv", "choose with --column"),
        ("", [], "out.csv", "is empty"),
        ("text\na\n", [], "out.jsonl", "keeps the input's format"),
        ("text\na\n", [], "out.xlsx", "cannot write .xlsx"),
        ("text\na\n", [], "in.csv/out.csv", "cannot write"),
        ("text\na\n", ["--overwrite"], "in.csv", "is the input"),
        ("text\na\n", ["--url", "nonsense"], "out.csv", "--url must look like"),
        ("text\na\n", ["--grade", "nan"], "out.csv", "finite"),
        ("text\na\n", ["--grade", "9"], "out.csv", "grade out of range"),
    ],
)
def test_a_mistake_stops_the_run_and_leaves_nothing(bulk, stub, tmp_path, content, flags, out, cause):
    stub.intercept = lambda *_: problem(422, "grade_out_of_range", "grade")
    with pytest.raises(BulkError, match=cause):
        bulk(content, *flags, out=out)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("in.csv", content)]


def test_only_an_earlier_output_is_replaced_unasked(bulk, tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(BulkError, match="is the input"):
        bulk("text\na\n", out="link.csv")
    (tmp_path / "out.csv").write_text("someone's work")
    with pytest.raises(BulkError, match="--overwrite"):
        bulk("text\na\n")
    assert bulk("text\na\n", "--overwrite") != bulk("text\nb\n")


def test_a_killed_run_resumes_to_the_same_file(bulk, stub, tmp_path):
    whole = bulk(numbered(100), out="whole.csv")
    killed, work = threading.Event(), tmp_path / "out.csv.partial"
    stub.intercept = lambda request, _: request["text"].startswith("row 60") and killed.wait(120) and None
    command = [CTVAE, "bulk", tmp_path / "in.csv", tmp_path / "out.csv", *FLAGS, "--url", stub.url]
    state = work / "state.json"
    with subprocess.Popen(command, env=environment()) as process:
        try:
            while not state.exists() or json.loads(state.read_text())["statuses"] != {"rewritten": 60}:
                assert process.poll() is None
                time.sleep(0.05)
            with pytest.raises(BulkError, match="another run is writing"):
                bulk(numbered(100))
        finally:
            process.kill()
            killed.set()
    assert not (tmp_path / "out.csv").exists()
    with (work / "rows").open("ab") as file:
        file.write(b'60,"half a ro')
    stub.texts.clear()
    assert bulk(numbered(100)) == whole
    assert {int(text.split()[1].rstrip(",")) for text in stub.texts} == set(range(60, 100))
    assert not work.exists()


def test_memory_does_not_grow_with_the_rows(tmp_path):
    async def rewrite(text):
        return Answer("rewritten", text, 1.0, model="stub@1")

    def peak(count):
        (tmp_path / "in.csv").write_text("id,text\n" + "".join(f"{i},{'word ' * 100}\n" for i in range(count)))
        tracemalloc.start()
        try:
            run(Task(tmp_path / "in.csv", tmp_path / "out.csv", {"grade": 1}), lambda _, work: work(rewrite))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(6_000) < 1.2 * peak(600)


def test_rows_in_flight_reach_the_engine_as_one_batch():
    batches = []

    async def double(jobs):
        batches.append(jobs)
        await asyncio.sleep(0)
        return [2 * job for job in jobs]

    async def ask():
        backend = GatheringBackend(SimpleNamespace(models={}, run=double))
        return await asyncio.gather(*(backend.run(jobs) for jobs in ([1], [2, 3], [4])))

    assert asyncio.run(ask()) == [[2], [4, 6], [8]]
    assert batches == [[1], [2, 3, 4]]


REAL = "id,text\n1,The food was bad.\n2,\n3,The waiter at Luigi's was rude.\n"


@pytest.mark.parametrize("where", ["service", "local"])
def test_the_real_models_answer_as_the_service_does(tmp_path, client, rewrite, where):
    (tmp_path / "in.csv").write_text(REAL + f"4,{'long ' * 5000}\n")
    url = ["--url", client.base_url] if where == "service" else []
    done = run_ctvae("bulk", tmp_path / "in.csv", tmp_path / "out.csv", *FLAGS, *url)
    assert done.returncode == 0, done.stderr
    rows = parsed((tmp_path / "out.csv").read_text())
    assert [row["status"] for row in rows[1::2]] == ["error", "error"]
    for row in rows[::2]:
        result = rewrite(row["text"], 2)
        assert (row["rewrite"], float(row["achieved_grade"])) == (result["text"], result["achieved_grade"])
