import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from model.attribute_model import AttributeModel
from model.catalog import MANIFEST, SHIPPED, find_checkpoints
from model.checkpoint import load_checkpoint, save_checkpoint
from model.errors import CheckpointError
from model.jobs import Options
from model.networks import Tuned
from model.rewriting import rewrite_sentence
from training.blend import blend


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "toxicity", tmp_path / "copy")


@pytest.mark.parametrize("name", ["sentiment", "formality", "toxicity"])
def test_a_shipped_checkpoint_is_whole_and_small(name):
    assert load_checkpoint(SHIPPED / name).weights.keys() == {"scorer", "vae", "editor", "reviewer"}
    assert sum(path.stat().st_size for path in (SHIPPED / name).iterdir()) < 40_000_000


def test_saving_what_was_loaded_gives_the_same_checkpoint(folder, tmp_path):
    save_checkpoint(load_checkpoint(folder), tmp_path / "again")
    assert load_checkpoint(tmp_path / "again").checksum == load_checkpoint(folder).checksum


@pytest.mark.parametrize("part", ["checkpoint", "scorer", "vae", "editor", "words"])
def test_a_truncated_or_missing_file_is_refused_by_name(folder, part):
    (path,) = folder.glob(f"{part}*")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(CheckpointError, match=f"{path.name} is truncated"):
        load_checkpoint(folder)
    path.unlink()
    with pytest.raises(CheckpointError, match=f"not a whole checkpoint: {path.name}"):
        load_checkpoint(folder)


def test_one_altered_bit_of_the_weights_is_refused(folder):
    (path,) = folder.glob("editor*")
    content = bytearray(path.read_bytes())
    content[-5] ^= 1
    path.write_bytes(content)
    with pytest.raises(CheckpointError, match="altered"):
        load_checkpoint(folder)


def test_an_altered_manifest_is_refused(folder):
    path = folder / MANIFEST
    path.write_text(path.read_text().replace('"ceiling": true', '"ceiling": false'))
    with pytest.raises(CheckpointError, match="was altered"):
        load_checkpoint(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    path = folder / MANIFEST
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(CheckpointError, match=r"format version 99, newer .* upgrade"):
        load_checkpoint(folder)


def test_a_save_that_dies_leaves_the_old_checkpoint(folder, monkeypatch):
    old = load_checkpoint(folder)
    new = replace(old, weights=old.weights | {"editor": {"x": torch.zeros(1)}})
    rename = Path.replace

    def fail_at_the_manifest(source, target):
        if target.name == MANIFEST:
            raise OSError("disk full")
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fail_at_the_manifest)
        with pytest.raises(OSError, match="disk full"):
            save_checkpoint(new, folder)
    assert load_checkpoint(folder).checksum == old.checksum
    save_checkpoint(new, folder)
    assert len(list(folder.glob("editor*"))) == 1


def test_an_extra_checkpoint_replaces_a_shipped_one_but_not_its_twin(folder, tmp_path):
    assert find_checkpoints(tmp_path)["toxicity"].folder == find_checkpoints(folder)["toxicity"].folder == folder
    shutil.copytree(folder, tmp_path / "twin")
    with pytest.raises(CheckpointError, match="both hold toxicity"):
        find_checkpoints(tmp_path)
    with pytest.raises(CheckpointError, match="no checkpoint in"):
        find_checkpoints(tmp_path / "absent")


@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint_of_each_released_format_still_rewrites(version):
    model = AttributeModel(Path(__file__).parent / "released" / f"format-{version}", Tuned())
    assert bool(model.reviewer) == (version > 1)
    with torch.no_grad():
        (outcome,) = rewrite_sentence(model, "Fix the fucking invoice, you idiot.", [-1.5], Options())
    assert outcome.status == "rewritten"
    assert "fix the invoice" in outcome.text.lower()


def test_a_blend_lies_half_way_and_needs_one_line_of_training():
    later = load_checkpoint(SHIPPED / "toxicity")
    zeros = {name: torch.zeros_like(weight) for name, weight in later.weights["editor"].items()}
    first_round = later.manifest.model_copy(update={"recipe": later.manifest.recipe[:1]})
    blended = blend(replace(later, manifest=first_round, weights={"editor": zeros}), later)
    assert torch.equal(blended.weights["editor"]["conditioner.tone"], later.weights["editor"]["conditioner.tone"] / 2)
    assert torch.equal(blended.weights["editor"]["shortlist"], later.weights["editor"]["shortlist"])
    assert blended.weights["scorer"] is later.weights["scorer"]
    with pytest.raises(CheckpointError, match="trained from the first"):
        blend(load_checkpoint(SHIPPED / "formality"), later)
