"""Names and numbers, as people type them."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache

TEXT_NAMES = ("text", "sentence", "review", "comment", "message", "utterance", "tweet", "content", "body")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_ACCOUNTING = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")  # (2.5) and 2.5- are negative


@lru_cache(maxsize=1024)
def key(name: str) -> str:
    """A header or a label, without its letter case and its way of spacing words."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def number(value: object) -> float | None:
    """A finite number, or None. A comma is a decimal mark: scores do not run to thousands."""
    if isinstance(value, str):
        typed = unicodedata.normalize("NFKC", value).strip().removeprefix("'").replace("−", "-").replace("–", "-")
        typed = _ACCOUNTING.sub(r"-\1\2", typed)
        value = float(typed.replace(",", ".")) if _NUMBER.fullmatch(typed) else None
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        return None
    return float(value)


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def pick(columns: Collection[str], names: Sequence[str], flag: str) -> str | None:
    """The column called `names[0]`, or else the only one with another of the names."""
    if names[0] in columns:
        return names[0]
    found = [name for name in dict.fromkeys(names) if name in columns]
    if len(found) > 1:
        raise ValueError(f"the columns {' and '.join(found)} could each be the {names[0]}; choose with {flag}")
    return found[0] if found else None
