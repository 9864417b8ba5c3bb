"""The arguments of `ctvae evaluate`: what to measure, how much, and how."""

from pathlib import Path
from typing import Literal

from model.catalog import MANIFEST, Located, find_checkpoints, read_manifest
from model.config import Frozen
from model.errors import CheckpointError
from model.jobs import Decoder


class Settings(Frozen):
    limit: int = 200  # sentences to rewrite, and as many to generate
    ladders: int = 16  # of those sentences, how many to rewrite at every grade
    judge_rows: int = 2000
    seed: int = 0
    decoder: Decoder = "editor"  # a checkpoint without an editor has only the paper's
    sampling: Literal["wide", "free"] | None = None

    @property
    def sampler(self) -> str:
        """Free is nearest to the paper's sampling, but its ten different first words would wreck the editor's copy."""
        return self.sampling or ("free" if self.decoder == "paper" else "wide")


def locate(checkpoint: str, extra: Path | None) -> Located:
    """A checkpoint's folder, or else the name of an attribute that is shipped or in `extra`."""
    if (Path(checkpoint) / MANIFEST).is_file():
        return Located(read_manifest(Path(checkpoint)).attribute, Path(checkpoint))
    known = find_checkpoints(extra)
    if checkpoint.lower() not in known:
        raise CheckpointError(f"{checkpoint} is neither a folder with a {MANIFEST} nor one of {', '.join(known)}")
    return known[checkpoint.lower()]
