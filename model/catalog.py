"""Finds checkpoints and reads their manifests, without importing torch."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from model.config import Attribute, Manifest
from model.errors import CheckpointError

FORMAT_VERSION = 2  # adds the reviewer; a checkpoint without one is written as 1
MANIFEST = "checkpoint.json"
SHIPPED = Path(__file__).with_name("checkpoints")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def checksum_of(document: dict[str, Any]) -> str:
    return sha256(json.dumps({key: document[key] for key in document.keys() - {"checksum"}}, sort_keys=True).encode())


def read_part(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CheckpointError(f"{path.parent} is not a whole checkpoint: {path.name}: {error.strerror}") from error


def read_document(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        document: dict[str, Any] = json.loads(read_part(path))
        newer = document["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise CheckpointError(f"{path} is truncated or is not a checkpoint's manifest") from error
    if newer:
        raise CheckpointError(
            f"{folder} has format version {document['format_version']}, newer than the {FORMAT_VERSION} "
            "that this release reads: upgrade ctvae"
        )
    if document.get("checksum") != checksum_of(document):
        raise CheckpointError(f"{path} was altered: it does not match its checksum")
    return document


def manifest_of(document: dict[str, Any]) -> Manifest:
    return Manifest.model_validate({field: document[field] for field in Manifest.model_fields})


def read_manifest(folder: Path) -> Manifest:
    return manifest_of(read_document(folder))


@dataclass(frozen=True)
class Located:
    attribute: Attribute
    folder: Path


def find_checkpoints(extra: Path | None = None) -> dict[str, Located]:
    """The shipped attributes and those in `extra`, a checkpoint or a folder of them, which win on a shared name."""
    found: dict[str, Located] = {}
    for root in filter(None, (SHIPPED, extra)):
        manifests = sorted([*root.glob(MANIFEST), *root.glob(f"*/{MANIFEST}")])
        if root == extra and not manifests:
            raise CheckpointError(f"no checkpoint in {root}: expected {MANIFEST} there or in a folder inside it")
        here: dict[str, Located] = {}
        for folder in (manifest.parent for manifest in manifests):
            attribute = read_manifest(folder).attribute
            if attribute.name in here:
                raise CheckpointError(f"{here[attribute.name].folder} and {folder} both hold {attribute.name}")
            here[attribute.name] = Located(attribute, folder)
        found |= here
    return found
