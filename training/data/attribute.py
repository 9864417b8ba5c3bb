"""Reads the description of a scale."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from model.config import Attribute
from model.errors import DataError
from tabular.errors import TableError
from tabular.text import TextFile

ATTRIBUTE_FILE = "attribute.json"


def _content(path: Path) -> str:
    try:
        return "".join(line for _, line in TextFile(path).lines())
    except TableError as error:
        raise DataError(str(error)) from error


def read_attribute(
    paths: Sequence[Path], name: str, max_grade: int | None = None, known: Attribute | None = None
) -> Attribute:
    """The scale: that of a `known` attribute, or from the first data folder that describes one."""
    if known and max_grade not in (None, known.max_grade):
        raise DataError(f"--max-grade cannot change the scale of {known.name}, which ends at {known.max_grade}")
    folders = [path if path.is_dir() else path.parent for path in paths]
    described = next((folder / ATTRIBUTE_FILE for folder in folders if (folder / ATTRIBUTE_FILE).is_file()), None)
    try:
        settings = known.model_dump() if known else json.loads(_content(described)) if described else {}
        return Attribute(**settings | {"name": name.lower()} | ({} if max_grade is None else {"max_grade": max_grade}))
    except ValidationError as error:
        problem = error.errors()[0]
        raise DataError(f"the attribute's {problem['loc'][0]} is not valid: {problem['msg']}") from error
    except (json.JSONDecodeError, TypeError) as error:
        raise DataError(f"{described} is not a JSON object: {error}") from error
