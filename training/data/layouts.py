"""The published layouts of the paper's data sets, and which files of a folder are for training."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from model.errors import DataError
from tabular.cells import key
from tabular.errors import TableError
from tabular.table import KINDS, suffix_of
from tabular.text import TextFile
from training.data.drafts import Draft, as_text, both_ways
from training.data.records import MISSING, as_list

GAB_COLUMNS = {"text", "hate_speech_idx", "response"}
SIDES = ("informal", "formal")
_NOT_FOR_TRAINING = re.compile(
    r"(?<![a-z])(tests?|testing|dev|tune|val|valid|validation|eval|held_?out|refs?|references?)(set|data)?(?![a-z])"
)
# Not a version, as in CC-BY-4.0, nor a numbered copy, as in rows.csv.1.
_CLASS_FILE = re.compile(r"(?<![-_ v]\d)(?<!\.[ct]sv)(?<!\.jsonl)(?<!\.log)\.[01]$")
_POST_NUMBER = re.compile(r"^(\d+)\.(?:\s|$)")


def class_of(path: Path) -> str | None:
    """The label of every line of a file such as sentiment.train.0 (Yelp, Amazon) or informal (GYAFC)."""
    name = path.name.lower().removesuffix(".gz").removesuffix(".txt")
    return name[-1] if _CLASS_FILE.search(name) else name if name in SIDES else None


def is_for_testing(path: Path) -> bool:
    name = path.absolute().parent.name if class_of(path) in SIDES else path.name
    return bool(_NOT_FOR_TRAINING.search(name.lower()))


def _lines(file: TextFile) -> list[str]:
    return [" ".join(line.split()) for _, line in file.lines()]


def read_class(file: TextFile, label: str) -> list[Draft]:
    return [Draft(number, "rated", [text], [label]) for number, text in enumerate(_lines(file), 1) if text]


def read_aligned(informal: TextFile, formal: TextFile) -> list[Draft]:
    """GYAFC: each line of one file is a rewrite of the same line of the other."""
    sides = [_lines(informal), _lines(formal)]
    for lines in sides:
        while lines and not lines[-1]:
            lines.pop()
    if len(sides[0]) != len(sides[1]):
        cause = f"it has {len(sides[0])} lines and {formal.path.name} has {len(sides[1])}; they must match line by line"
        raise TableError(informal.path, None, cause)
    pairs = enumerate(zip(*sides, strict=True), 1)
    return [draft for number, texts in pairs if all(texts) for draft in both_ways(number, texts, SIDES)]


def _listed(values: Mapping[str, Any], column: str) -> list[Any]:
    value = as_list(values[column])
    if isinstance(value, list):
        return value
    if value is None or key(str(value)) in {"", *MISSING}:
        return []
    raise ValueError(f"{column} must be a list in square brackets, or n/a, but is {str(value)[:60]!r}")


def read_conversation(line: int, values: Mapping[str, Any]) -> Iterator[Draft]:
    """Gab: the hateful posts are the high class, and the counter-speech is the low one, as in the paper."""
    posts: list[str] = []
    for part in re.split(r"[\r\n]+", str(values["text"]).strip()):
        if (start := _POST_NUMBER.match(part)) and int(start[1]) == len(posts) + 1:
            posts.append(part[start.end() :])
        elif posts:
            posts[-1] += f" {part}"
    if not posts:
        raise ValueError('its text must be numbered posts, starting with "1. "')
    places = {str(place) for place in _listed(values, "hate_speech_idx")}
    hateful = [post for place, post in enumerate(posts, 1) if str(place) in places]
    for label, texts in (("toxic", hateful), ("non_toxic", _listed(values, "response"))):
        yield from (Draft(line, "rated", [as_text(text)], [label]) for text in texts if str(text).strip())


def data_files(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.glob("[!.~]*") if file.is_file())
    files = [file for file in files if suffix_of(file) in KINDS or class_of(file)]
    files += sorted(
        file for depth in ("*", "*/*", "*/*/*") for file in folder.glob(f"{depth}/*formal") if class_of(file)
    )
    if not files:
        raise DataError(f"{folder} holds no .jsonl, .csv or .tsv file, and is in none of the published layouts")
    return files


def find_sources(folder: Path) -> tuple[list[tuple[Path, ...]], list[Path]]:
    """What to train on, each a file or two aligned files; and the test files that are left out."""
    files = data_files(folder)
    left_out = [file for file in files if is_for_testing(file)]
    sources: dict[Path, tuple[Path, ...]] = {}
    for file in files:
        if file not in left_out:
            group = file.parent if class_of(file) in SIDES else file
            sources[group] = (file, *sources.get(group, ()))  # informal comes before formal
    if not sources:
        raise DataError(f"{folder} holds only test or validation files; to train on one, name the file itself")
    return list(sources.values()), left_out
