"""Moves a checkpoint's editor half way back to an earlier round's (Wortsman et al., 2022).

Usage: python -m training.blend EARLIER LATER OUT
"""

import sys
from dataclasses import replace
from pathlib import Path

from model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from model.errors import CheckpointError, CtvaeError


def blend(earlier: Checkpoint, later: Checkpoint) -> Checkpoint:
    """Everything but the editor is `later`'s. Adapters average well only if one was trained from the other."""
    rounds, recipe = earlier.manifest.recipe, later.manifest.recipe
    if recipe[: len(rounds)] != rounds or "editor" not in earlier.weights:
        raise CheckpointError("the second checkpoint must have been trained from the first, which needs an editor")
    old = earlier.weights["editor"]
    editor = {
        name: ((weight.float() + old[name].float()) / 2).to(weight.dtype) if weight.is_floating_point() else weight
        for name, weight in later.weights["editor"].items()
    }
    last = recipe[-1] | {"blended_with_round": len(rounds)}
    manifest = later.manifest.model_copy(update={"recipe": [*recipe[:-1], last]})
    return replace(later, manifest=manifest, weights=later.weights | {"editor": editor})


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        save_checkpoint(blend(*(load_checkpoint(Path(folder)) for folder in sys.argv[1:3])), Path(sys.argv[3]))
    except CtvaeError as error:
        sys.exit(str(error))
