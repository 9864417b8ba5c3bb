"""The checkpoint format: a folder of safetensors and JSON, with checksums. See docs/training.md."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load, save
from torch import Tensor

from model.config import Manifest
from model.errors import CheckpointError

FORMAT_VERSION = 1
MANIFEST = "checkpoint.json"
SHIPPED = Path(__file__).with_name("checkpoints")

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Checkpoint:
    manifest: Manifest
    words: list[str]  # the GRU's vocabulary
    weights: dict[str, Weights]  # "scorer", "vae" and, unless the GRU is the only decoder, "editor"
    checksum: str = ""  # of everything above, once it has been read from a folder


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _checksum(document: dict[str, Any]) -> str:
    return _sha256(json.dumps({key: document[key] for key in document.keys() - {"checksum"}}, sort_keys=True).encode())


def save_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    """Parts are named by content and the manifest goes last, so a reader sees the old checkpoint or the new."""
    contents = {f"{part}.safetensors": save(weights) for part, weights in checkpoint.weights.items()}
    contents["words.json"] = json.dumps(checkpoint.words).encode()
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for name, content in contents.items():
        part, suffix = name.split(".")
        digest = _sha256(content)
        files[part] = {"name": f"{part}-{digest[:8]}.{suffix}", "sha256": digest}
        write_atomically(folder / files[part]["name"], content)
    document = {"format_version": FORMAT_VERSION, **checkpoint.manifest.model_dump(), "files": files}
    text = json.dumps(document | {"checksum": _checksum(document)}, indent=1) + "\n"
    write_atomically(folder / MANIFEST, text.encode())
    for part, entry in files.items():
        for old in folder.glob(f"{part}-{'[0-9a-f]' * 8}{Path(entry['name']).suffix}"):
            if old.name != entry["name"]:
                old.unlink()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CheckpointError(f"{path.parent} is not a whole checkpoint: {path.name}: {error.strerror}") from error


def _read_document(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        document: dict[str, Any] = json.loads(_read(path))
        newer = document["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise CheckpointError(f"{path} is truncated or is not a checkpoint's manifest") from error
    if newer:
        raise CheckpointError(
            f"{folder} has format version {document['format_version']}, newer than the {FORMAT_VERSION} "
            "that this release reads: upgrade ctvae"
        )
    if document.get("checksum") != _checksum(document):
        raise CheckpointError(f"{path} was altered: it does not match its checksum")
    return document


def _manifest(document: dict[str, Any]) -> Manifest:
    return Manifest.model_validate({field: document[field] for field in Manifest.model_fields})


def read_manifest(folder: Path) -> Manifest:
    return _manifest(_read_document(folder))


def load_checkpoint(folder: Path) -> Checkpoint:
    document = _read_document(folder)
    contents = {}
    for part, entry in document["files"].items():
        contents[part] = _read(folder / entry["name"])
        if _sha256(contents[part]) != entry["sha256"]:
            raise CheckpointError(f"{folder / entry['name']} is truncated or altered: it does not match its checksum")
    words = json.loads(contents.pop("words"))
    weights = {part: load(content) for part, content in contents.items()}
    return Checkpoint(_manifest(document), words, weights, document["checksum"])
