import json
import subprocess
import sys

import pytest
import team_member
import torch
from conftest import CTVAE, LADDERS, environment, free_port, run_ctvae, serving
from rich.progress import Progress
from safetensors.torch import load_file
from test_made_pairs import REQUESTS

from model.checkpoint import load_checkpoint
from model.errors import DataError
from model.tuned.kernels import best_kernel
from training import loop, unpaired_phase
from training.data import read_attribute, read_corpus
from training.int8 import Int8Linear, KernelLinear
from training.pipeline import train
from training.presets import PRESETS
from training.rounds import WORK_FOLDER
from training.team import Team

STEPS = {"max_rows": 30, "scorer_steps": 4, "vae_steps": 4, "flow_steps": 4, "editor_steps": 4, "batch_size": 4}
MICRO = PRESETS["tiny"].model_copy(update=STEPS)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "ladders.jsonl"
    path.write_text("".join((LADDERS / "sentiment" / "core.jsonl").read_text().splitlines(keepends=True)[::30]))
    return read_corpus([path], read_attribute([path], "mood", max_grade=4))


@pytest.fixture(scope="module")
def requests_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "requests.jsonl"
    path.write_text("\n".join(json.dumps({"text": text, "score": grade}) for text, grade in REQUESTS.items()))
    return path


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


def torchrun(*command):
    """Two CPU processes that meet on the loopback interface."""
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    variables = environment(GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo", CUDA_VISIBLE_DEVICES="")
    arguments = [*launcher, f"--master-port={free_port()}", *map(str, command)]
    return subprocess.run(arguments, env=variables, capture_output=True, text=True, timeout=600)


def test_two_processes_match_one_and_resume(tmp_path):
    done = torchrun(team_member.__file__, tmp_path)
    assert done.returncode == 0, done.stderr
    alone = team_member.fit_both(tmp_path / "alone", Team())
    first, second = (load_file(tmp_path / f"rank-{rank}.safetensors") for rank in range(2))
    assert first.keys() == alone.keys()
    for name, weight in alone.items():
        assert first[name].equal(second[name]), name
        torch.testing.assert_close(first[name], weight, atol=1e-5, rtol=0, msg=name)
    assert not list((tmp_path / "work-1").iterdir())


def test_torchrun_writes_one_checkpoint_that_is_served(requests_file, tmp_path):
    steps = ["--preset=tiny", "--scorer-steps=4", "--vae-steps=2", "--editor-steps=1"]
    done = torchrun("--no-python", CTVAE, "train", requests_file, "--attribute=courtesy", "--out", tmp_path, *steps)
    assert done.returncode == 0, done.stderr
    said = done.stdout + done.stderr
    assert [said.count(line) for line in ("sentences to train on", "editor: step", "Wrote ")] == [1, 1, 1]
    with serving(CTVAE_CHECKPOINTS=tmp_path) as client:
        result = client.post("/rewrite", json={"attribute": "courtesy", "text": "Can you fix it?", "grade": 3})
    assert result.json()["model"].startswith("courtesy@")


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
    plan = json.loads((tmp_path / WORK_FOLDER / "plan.json").read_text())
    del plan["settings"]["rescore_steps"]  # as the first release wrote it
    assert "reversible" not in plan["model"][1]
    (tmp_path / WORK_FOLDER / "plan.json").write_text(json.dumps(plan))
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


def test_rescoring_refits_the_posterior_and_keeps_the_flow_and_decoder(corpus, unbroken, tmp_path):
    settings = MICRO.model_copy(update={"rescore_steps": 2, "editor_steps": 1})
    with pytest.raises(DataError, match="needs --init"):
        train(corpus, settings, tmp_path)
    train(corpus, settings, tmp_path, init=unbroken)
    before, after = unbroken.weights, load_checkpoint(tmp_path).weights
    assert not after["scorer"]["head.weight"].equal(before["scorer"]["head.weight"])
    moved = {name.partition(".")[0] for name, weight in after["vae"].items() if not weight.equal(before["vae"][name])}
    assert moved == {"posterior"}


def test_the_scorer_can_be_trained_further_by_itself(corpus, unbroken, tmp_path):
    with pytest.raises(DataError, match="needs --init and --rescore-steps"):
        train(corpus, MICRO.model_copy(update={"editor_steps": 0}), tmp_path, init=unbroken)
    train(corpus, MICRO.model_copy(update={"rescore_steps": 2, "editor_steps": 0}), tmp_path, init=unbroken)
    before, after = unbroken.weights, load_checkpoint(tmp_path).weights
    assert not after["scorer"]["head.weight"].equal(before["scorer"]["head.weight"])
    assert all(weight.equal(after["editor"][name]) for name, weight in before["editor"].items())


@pytest.mark.parametrize("on_kernel", [False, True])
def test_integer_layers_give_nearly_the_same_output_and_gradient(on_kernel):
    if not (best_kernel() if on_kernel else torch.cpu._is_vnni_supported()):
        pytest.skip("this CPU does not use them")
    kind = (lambda layer: KernelLinear(layer, best_kernel())) if on_kernel else Int8Linear
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(64, 96).requires_grad_(False), torch.randn(2, 5, 64, requires_grad=True)
    outputs = [module(x) for module in (layer, kind(layer))]
    gradients = [torch.autograd.grad((output**2).sum(), x)[0] for output in outputs]
    torch.testing.assert_close(*outputs, atol=0.03, rtol=0)
    torch.testing.assert_close(*gradients, atol=0.1, rtol=0)


def test_rated_text_alone_trains_an_editor_and_resumes_to_the_same_weights(
    requests_file, tmp_path, monkeypatch, capsys
):
    requests = read_corpus([requests_file], read_attribute([requests_file], "courtesy"))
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
