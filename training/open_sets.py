"""Puts the public sets behind the shipped checkpoints on our scales. docs/training.md gives their layout.

Usage: python -m training.open_sets ATTRIBUTE DATA_FOLDER > rows.jsonl
"""

import gzip
import json
import sys
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import regex

Record = dict[str, Any]
MAX_WORDS = 26
NEGATIVE, NEUTRAL, POSITIVE = [-4, -1.5], [-0.5, 0.5], [1.5, 4]
TOXIC, CIVIL = [1, 3], [-2, -1.5]


def _read(folder: Path, name: str, every: int = 1) -> Iterator[Record]:
    with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        for number, line in enumerate(file):
            row = json.loads(line)
            texts = [row[key] for key in ("text", "source", "target") if key in row]
            if number % every == 0 and all(0 < len(text.split()) <= MAX_WORDS for text in texts):
                yield row


def _detokenize(text: str) -> str:
    text = regex.sub(r"(\w) ?' ?(s|t|m|d|re|ve|ll)\b", r"\1'\2", text.replace(" n't", "n't"))
    return regex.sub(r"([($]) ", r"\1", regex.sub(r" ([.,!?;:)%])", r"\1", text))


def _overlap(first: str, second: str) -> float:
    before, after = (regex.findall(r"\w+", text.lower()) for text in (first, second))
    return SequenceMatcher(None, before, after).ratio()


def _around(grade: float, slack: float, top: float) -> list[float]:
    return [round(min(max(grade + shift, -top), top), 2) for shift in (-slack, slack)]


def sentiment(folder: Path) -> Iterator[Record]:
    sides = {"negative": NEGATIVE, "neutral": NEUTRAL, "positive": POSITIVE}
    for name in ("round1_dev", "round1_test", "round2_dev", "round2_test"):
        for row in _read(folder, f"sentiment/dynasent/{name}"):
            reported = None if row["label"] == "neutral" else False
            yield {"text": row["text"], "score": sides[row["label"]], "reported": reported}
    for name, every in (("amazon", 1), ("tweets", 3), ("movie", 4)):
        for row in _read(folder, f"sentiment/vader_snippets/{name}", every):  # its raters avoid the ends of the scale
            reported = False if name != "tweets" else None
            yield {"text": row["text"], "score": _around(1.25 * row["score"], 0.5, 4), "reported": reported}
    for row in _read(folder, "sentiment/amazon_polar/dev"):
        yield {"text": row["text"], "score": POSITIVE if row["label"] else NEGATIVE, "reported": False}
    for row in _read(folder, "sentiment/cebab/train", 2):
        yield {"text": row["text"], "score": _around(1.75 * (row["score"] - 3), 0.75, 4), "reported": False}
    for name, every in (("ntrex", 2), ("wikipedia", 40)):
        for row in _read(folder, f"general/{name}/all", every):
            yield {"text": row["text"], "score": [-1.5, 1], "reported": True}
    for name in ("cebab", "imdb_counterfactual"):
        for row in _read(folder, f"sentiment/{name}/sentence_pairs_train"):
            if row["source_label"] != row["target_label"] and _overlap(row["source"], row["target"]) >= 0.55:
                for a, b in (("source", "target"), ("target", "source")):
                    yield {"source": row[a], "target": row[b]} | {
                        f"{role}_score": POSITIVE if row[f"{side}_label"] else NEGATIVE
                        for role, side in (("source", a), ("target", b))
                    }


def formality(folder: Path) -> Iterator[Record]:
    for row in _read(folder, "formality/pavlick_tetreault/train"):
        yield {"text": row["text"], "score": _around(row["score"], 0.5, 3)}


def toxicity(folder: Path) -> Iterator[Record]:
    for number, row in enumerate(_read(folder, "toxicity/paradetox/train")):
        source, target = _detokenize(row["source"]), _detokenize(row["target"])
        target = target.lower() if source.islower() else target
        if _overlap(source, target) >= 0.6:
            yield {"source": source, "target": target, "source_score": TOXIC, "target_score": CIVIL}
        if number % 2 == 0:
            yield {"text": source, "score": TOXIC}
            yield {"text": target, "score": CIVIL}
    for row in _read(folder, "toxicity/toxic_spans/train"):
        if row["toxic_spans"]:
            yield {"text": row["text"], "score": TOXIC}
    for row in _read(folder, "toxicity/surge/train"):
        yield {"text": row["text"], "score": TOXIC if row["label"] == "toxic" else [-3, -1.5]}
    for row in _read(folder, "toxicity/davidson/train", 10):
        text = regex.sub(r"^(?:RT )?(?:@user:? )+|\[URL\]", "", row["text"]).strip()
        if text:
            yield {"text": text, "score": [-3, 0] if row["label"] == "neither" else TOXIC}
    for name, every in (("ewt", 8), ("ntrex", 3)):
        for row in _read(folder, f"general/{name}/all", every):
            yield {"text": row["text"], "score": [-3, -1.5]}


if __name__ == "__main__":
    sets = {"sentiment": sentiment, "formality": formality, "toxicity": toxicity}
    if len(sys.argv) != 3 or sys.argv[1] not in sets:
        sys.exit(__doc__)
    for record in sets[sys.argv[1]](Path(sys.argv[2])):
        print(json.dumps(record))
