"""The checkpoint format: a folder of safetensors and JSON, with checksums. See docs/training.md."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load, save
from torch import Tensor

from model.catalog import FORMAT_VERSION, MANIFEST, checksum_of, manifest_of, read_document, read_part, sha256
from model.config import Manifest
from model.errors import CheckpointError

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Checkpoint:
    manifest: Manifest
    words: list[str]  # the GRU's vocabulary
    weights: dict[str, Weights]  # "scorer", "vae" and, if it has them, "editor" and "reviewer"
    checksum: str = ""  # of everything above, once it has been read from a folder


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def save_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    """Parts are named by content and the manifest goes last, so a reader sees the old checkpoint or the new."""
    contents = {f"{part}.safetensors": save(weights) for part, weights in checkpoint.weights.items()}
    contents["words.json"] = json.dumps(checkpoint.words).encode()
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for name, content in contents.items():
        part, suffix = name.split(".")
        digest = sha256(content)
        files[part] = {"name": f"{part}-{digest[:8]}.{suffix}", "sha256": digest}
        write_atomically(folder / files[part]["name"], content)
    version = FORMAT_VERSION if "reviewer" in checkpoint.weights else 1
    document = {"format_version": version, **checkpoint.manifest.model_dump(), "files": files}
    text = json.dumps(document | {"checksum": checksum_of(document)}, indent=1) + "\n"
    write_atomically(folder / MANIFEST, text.encode())
    for part, entry in files.items():
        for old in folder.glob(f"{part}-{'[0-9a-f]' * 8}{Path(entry['name']).suffix}"):
            if old.name != entry["name"]:
                old.unlink()


def load_checkpoint(folder: Path) -> Checkpoint:
    document = read_document(folder)
    contents = {}
    for part, entry in document["files"].items():
        contents[part] = read_part(folder / entry["name"])
        if sha256(contents[part]) != entry["sha256"]:
            raise CheckpointError(f"{folder / entry['name']} is truncated or altered: it does not match its checksum")
    words = json.loads(contents.pop("words"))
    weights = {part: load(content) for part, content in contents.items()}
    return Checkpoint(manifest_of(document), words, weights, document["checksum"])
