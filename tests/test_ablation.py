from dataclasses import replace

import pytest
import torch
from conftest import LADDERS
from rich.progress import Progress

from model.attribute_model import AttributeModel
from model.catalog import SHIPPED, read_document, read_manifest
from model.checkpoint import load_checkpoint
from model.config import Architecture
from model.ctvae import CTVAE
from model.errors import DataError
from model.networks import Tuned
from training.data import Rows, read_attribute, read_corpus
from training.latent_phase import train_flow
from training.loop import Run
from training.pipeline import train
from training.presets import PRESETS

PAPER = PRESETS["paper"]
SMALL = PRESETS["tiny"].architecture.scorer_base


def without_flow(preset):
    return preset.model_copy(update={"architecture": preset.architecture.model_copy(update={"reversible": False})})


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "ladders.jsonl"
    path.write_text("".join((LADDERS / "sentiment" / "core.jsonl").read_text().splitlines(keepends=True)[::300]))
    corpus = read_corpus([path], read_attribute([path], "mood", max_grade=4))
    return replace(corpus, train=Rows(rated=corpus.train.sentences()))


def test_a_manifest_mentions_reversible_only_when_it_is_off():
    assert read_manifest(SHIPPED / "sentiment").architecture.reversible
    assert "reversible" not in Architecture().model_dump()
    assert Architecture(reversible=False).model_dump()["reversible"] is False


def test_two_networks_learn_the_attribute_and_an_inexact_inverse(tmp_path):
    torch.manual_seed(0)
    vae = CTVAE(Architecture(latent_size=4, flow_hidden=16, reversible=False), 4, ["a", "b"])
    del vae.posterior
    vae.posterior = lambda states: (states, torch.full_like(states, -3.0))
    z_s = torch.randn(500, 4)
    run = Run(tmp_path, 0, torch.device("cpu"), Progress(disable=True))
    train_flow(run, vae, z_s, z_s[:, 0].sign(), PAPER.model_copy(update={"flow_steps": 600}))
    z_f, _ = vae.flow(z_s)
    assert ((z_f[:, -1] > 0) == (z_s[:, 0] > 0)).float().mean() > 0.9
    assert 1e-4 < (vae.flow.inverse(z_f) - z_s).square().mean() < 0.2


def test_init_replaces_the_flow_and_nothing_else(corpus, tmp_path):
    shape = PAPER.architecture.model_copy(update={"embedder_base": SMALL, "scorer_base": SMALL, "gru_hidden": 16})
    steps = {"scorer_steps": 1, "vae_steps": 1, "flow_steps": 2, "batch_size": 4}
    train(corpus, PAPER.model_copy(update=steps | {"architecture": shape}), tmp_path / "flow")
    first = load_checkpoint(tmp_path / "flow")
    train(corpus, without_flow(PRESETS["default"]), tmp_path / "nr", init=first)
    second = load_checkpoint(tmp_path / "nr")
    for part, weights in first.weights.items():
        kept = {
            name for name, tensor in second.weights[part].items() if name in weights and tensor.equal(weights[name])
        }
        assert kept == {name for name in weights if not name.startswith("flow.")}
    assert read_document(tmp_path / "nr")["recipe"][1]["settings"].items() >= {"flow_steps": 2, "beta": 10}.items()
    model = AttributeModel(tmp_path / "nr", Tuned())
    assert not model.architecture.reversible
    assert model.z_s_at(model.encode("The soup was cold.").z_f, 2).shape == (1, 256)


def test_a_checkpoint_with_an_editor_is_refused(corpus, tmp_path):
    with pytest.raises(DataError, match="without an editor"):
        train(corpus, without_flow(PAPER), tmp_path, init=load_checkpoint(SHIPPED / "sentiment"))
