"""Writes a checkpoint's likeliest rewrites of some sentences, for a reader to give verdicts on.

Usage: python -m training.drafts_to_judge CHECKPOINT < SENTENCES > DRAFTS.jsonl

A line is a sentence, or a verdict, which is drafted at its own grade.
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

import torch

from model.attribute_model import AttributeModel
from model.jobs import Options
from model.masking import Masked
from model.networks import choose_networks
from model.pretrained import default_device
from model.search import Search
from training.data.verdicts import Verdict

DRAFTS = 5
LEAST_MOVE = 1.5


def _far_grade(search: Search) -> float | None:
    """A grade far from the sentence's own, drawn by its text."""
    top, ceiling, own = search.attribute.max_grade, search.attribute.ceiling, search.encoding.grade
    scale = [-top, -top / 2, -top / 2, 0] if ceiling else range(-top, top + 1)
    grades = [grade for grade in scale if own - grade >= LEAST_MOVE or (grade - own >= LEAST_MOVE and not ceiling)]
    return random.Random(search.masked.sentence).choice(grades) if grades else None


def draft(model: AttributeModel, line: str) -> dict[str, Any] | None:
    verdict = Verdict.model_validate_json(line) if line.startswith('{"') else None
    search = Search(model, Masked(verdict.source if verdict else line), Options())
    grade = verdict.grade if verdict else _far_grade(search)
    if grade is None:
        return None
    drafts = [candidate.plain for candidate in search.drafts(grade)[:DRAFTS]]
    drafted = {"source": search.masked.plain, "grade": grade, "tone": search.tone, "drafts": drafts}
    return drafted | (verdict.model_dump() if verdict else {})


@torch.inference_mode()
def main(checkpoint: str) -> None:
    model = AttributeModel(Path(checkpoint), choose_networks(default_device()))
    for line in filter(str.strip, sys.stdin):
        if row := draft(model, line.strip()):
            print(json.dumps(row, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
