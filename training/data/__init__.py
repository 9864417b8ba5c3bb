"""Reads training data. docs/data.md describes the formats."""

from training.data.attribute import read_attribute
from training.data.corpus import read_corpus
from training.data.options import DataOptions
from training.data.rows import REPORTED, TONE, Bounds, Corpus, Ladder, Pair, Rated, Row, Rows
from training.data.verdicts import Verdicts, read_verdicts

__all__ = [
    "REPORTED",
    "TONE",
    "Bounds",
    "Corpus",
    "DataOptions",
    "Ladder",
    "Pair",
    "Rated",
    "Row",
    "Rows",
    "Verdicts",
    "read_attribute",
    "read_corpus",
    "read_verdicts",
]
