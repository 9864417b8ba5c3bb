"""Sentences whose clauses disagree, made by mixing two rungs of a ladder."""

import random

import regex

from training.data import Ladder

_JOINT = regex.compile(r"(,? and |, |; )")


def mix_clauses(ladder: Ladder, first: int, second: int, chance: random.Random) -> str | None:
    """One rung's opening clauses with another's closing ones, if both halves differ between the rungs."""
    a, b = _JOINT.split(ladder.texts[first]), _JOINT.split(ladder.texts[second])
    if len(a) != len(b) or len(a) < 3:
        return None
    cut = chance.randrange(1, len(a), 2)
    if a[:cut] == b[:cut] or a[cut + 1 :] == b[cut + 1 :] or min(len(a[cut - 1].split()), len(b[cut + 1].split())) < 3:
        return None
    opposed = ladder.grades[first] * ladder.grades[second] < 0
    joint = a[cut].replace("and", "but") if opposed and chance.random() < 0.6 else a[cut]
    return "".join([*a[:cut], joint, *b[cut + 1 :]])
