"""Downloads the base models that checkpoints name, into a folder for CTVAE_BASE_MODELS.

It imports nothing of ctvae, so that the image's layer of base models outlives changes to the code.
"""

import argparse
import json
import shutil
from pathlib import Path

from huggingface_hub import snapshot_download

# A repository often holds the same weights in five formats.
_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference


def base_models(checkpoints: Path) -> list[str]:
    """The hub names in the manifests of a checkpoint, or of a folder of them."""
    shapes = [json.loads(manifest.read_bytes())["architecture"] for manifest in checkpoints.rglob("checkpoint.json")]
    return sorted({name for shape in shapes for field, name in shape.items() if field.endswith("_base") and name})


def fetch(name: str, folder: Path) -> None:
    for weights in _WEIGHTS:
        snapshot_download(name, local_dir=folder, allow_patterns=[*_SMALL_FILES, weights], ignore_patterns="*/*")
        if any(folder.glob(weights)):
            shutil.rmtree(folder / ".cache", ignore_errors=True)  # the client's bookkeeping
            return
    raise SystemExit(f"{name} has no PyTorch weights")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    names = base_models(arguments.checkpoints)
    if not names:
        parser.error(f"no checkpoint in {arguments.checkpoints}")
    for name in names:
        fetch(name, arguments.out / name)


if __name__ == "__main__":
    main()
