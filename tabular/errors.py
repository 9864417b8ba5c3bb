"""The one failure of this package."""

from pathlib import Path


class TableError(Exception):
    """A file cannot be read, or can be read in two ways. The message names the line and the cause."""

    def __init__(self, path: Path, line: int | None, cause: str) -> None:
        super().__init__(f"{path}, line {line}: {cause}" if line else f"{path}: {cause}")
