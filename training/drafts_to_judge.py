"""Writes a checkpoint's likeliest rewrites of some sentences, for a reader to give verdicts on.

Usage: python -m training.drafts_to_judge CHECKPOINT < SENTENCES > DRAFTS.jsonl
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

DRAFTS = 5
LEAST_MOVE = 1.5


def draft(model: AttributeModel, sentence: str) -> dict[str, Any] | None:
    """At a grade far from the sentence's own, drawn by its text. None if there is no such grade."""
    search, top = Search(model, Masked(sentence), Options()), model.attribute.max_grade
    own = search.encoding.grade
    scale = [-top, -top / 2, -top / 2, 0] if model.attribute.ceiling else range(-top, top + 1)
    grades = [g for g in scale if own - g >= LEAST_MOVE or (g - own >= LEAST_MOVE and not model.attribute.ceiling)]
    if not grades:
        return None
    grade = random.Random(sentence).choice(grades)
    drafts = [candidate.plain for candidate in search.drafts(grade)[:DRAFTS]]
    return {"source": search.masked.plain, "grade": grade, "tone": search.tone, "drafts": drafts}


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
