import json

import pytest
from conftest import LADDERS, run_ctvae, serving
from rich.progress import Progress
from test_made_pairs import REQUESTS

from model.checkpoint import load_checkpoint
from model.errors import DataError
from training import loop, unpaired_phase
from training.data import read_attribute, read_corpus
from training.pipeline import WORK_FOLDER, train
from training.presets import PRESETS

STEPS = {"max_rows": 30, "scorer_steps": 4, "vae_steps": 4, "flow_steps": 4, "editor_steps": 4, "batch_size": 4}
MICRO = PRESETS["tiny"].model_copy(update=STEPS)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "ladders.jsonl"
    path.write_text("".join((LADDERS / "sentiment" / "core.jsonl").read_text().splitlines(keepends=True)[::30]))
    return read_corpus([path], read_attribute([path], "mood", max_grade=4))


@pytest.fixture(scope="module")
def requests(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "requests.jsonl"
    path.write_text("\n".join(json.dumps({"text": text, "score": grade}) for text, grade in REQUESTS.items()))
    return read_corpus([path], read_attribute([path], "courtesy"))


@pytest.fixture(scope="module")
def unbroken(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    train(corpus, MICRO, out)
    return load_checkpoint(out)


def test_a_tiny_run_is_served(tmp_path):
    done = run_ctvae("train", LADDERS / "sentiment", "--attribute", "Mood", "--out", tmp_path / "m", "--preset", "tiny")
    assert done.returncode == 0, done.stderr
    with serving(CTVAE_CHECKPOINTS=tmp_path) as client:
        request = {"attribute": "mood", "text": "The food was terrible."}
        result = client.post("/rewrite", json=request | {"grade": 3}).json()
    assert result["model"].startswith("mood@")
    assert result["source_grade"] < -1
    assert result["achieved_grade"] > result["source_grade"]


def test_a_run_interrupted_in_every_phase_gives_the_same_checkpoint(corpus, unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY_SECONDS", 0)
    interrupted, advance, steps = [], Progress.advance, []

    def interrupt_once_a_phase(progress, bar, *amount):
        advance(progress, bar, *amount)
        task = progress.tasks[bar]
        if task.description == "features":  # saved whole, not by steps
            return
        steps.append(task.description)
        if task.completed == 3 and task.description not in interrupted:
            interrupted.append(task.description)
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "advance", interrupt_once_a_phase)
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            train(corpus, MICRO, tmp_path)
    with pytest.raises(DataError, match="interrupted run with other data or settings"):
        train(corpus, MICRO, tmp_path, seed=1)
    train(corpus, MICRO, tmp_path)
    assert interrupted == ["scorer", "vae", "flow", "reader", "editor"]
    assert [steps.count(phase) for phase in interrupted] == [5] * 5  # only the step in flight is repeated
    assert load_checkpoint(tmp_path).checksum == unbroken.checksum
    assert not (tmp_path / WORK_FOLDER).exists()


def test_init_trains_the_editor_in_the_same_latent_space(corpus, unbroken, tmp_path):
    train(corpus, MICRO, tmp_path, init=unbroken)
    further = load_checkpoint(tmp_path)
    same = {
        part: all(tensor.equal(unbroken.weights[part][name]) for name, tensor in weights.items())
        for part, weights in further.weights.items()
    }
    assert same == {"scorer": True, "vae": True, "editor": False}
    assert len(further.manifest.recipe) == 2


def test_rated_text_alone_trains_an_editor_and_resumes_to_the_same_weights(requests, tmp_path, monkeypatch, capsys):
    settings = MICRO.model_copy(update={"max_rows": None, "scorer_steps": 12, "editor_steps": 2, "batch_size": 8})
    monkeypatch.setattr(loop, "SAVE_EVERY_SECONDS", 0)
    monkeypatch.setattr(unpaired_phase, "SECOND_ROUND_SHARE", 1)
    monkeypatch.setattr(unpaired_phase, "REWRITES_PER_STEP", 1)
    manifest = train(requests, settings, tmp_path / "unbroken")
    assert "learns only to copy" not in capsys.readouterr().err
    assert manifest.architecture.editor_base
    advance = Progress.advance

    def interrupt_the_second_round(progress, bar, *amount):
        advance(progress, bar, *amount)
        if (progress.tasks[bar].description, progress.tasks[bar].completed) == ("editor-again", 2):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Progress, "advance", interrupt_the_second_round)
        with pytest.raises(KeyboardInterrupt):
            train(requests, settings, tmp_path / "resumed")
    train(requests, settings, tmp_path / "resumed")
    unbroken, resumed = (load_checkpoint(tmp_path / name) for name in ("unbroken", "resumed"))
    assert unbroken.weights["editor"]["shortlist"].any()
    assert resumed.checksum == unbroken.checksum


def test_the_papers_settings_train_from_two_classes_without_an_editor(corpus, tmp_path):
    path = tmp_path / "labels.jsonl"
    rows = [{"text": rung.text, "label": int(rung.bounds[0] > 0)} for rung in corpus.train.sentences()]
    path.write_text("\n".join(map(json.dumps, rows)))
    paper = PRESETS["paper"]
    shape = paper.architecture.model_copy(update={"embedder_base": MICRO.architecture.embedder_base})
    settings = paper.model_copy(update=STEPS | {"architecture": shape, "max_rows": None, "flow_steps": 100})
    train(read_corpus([path], corpus.attribute), settings, tmp_path / "out")
    checkpoint = load_checkpoint(tmp_path / "out")
    z_min, z_max = checkpoint.manifest.calibration.grade_to_z_a.y
    assert checkpoint.weights.keys() == {"scorer", "vae"}
    assert z_min < z_max
