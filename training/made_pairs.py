"""The editor's examples when the data has no pairs: real sentences beside edits of them."""

import random
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, pstdev
from typing import NamedTuple

from model.config import Attribute
from model.masking import Masked
from model.sentences import split_text
from training.corruption import Corrupter
from training.data import Rated
from training.examples import GENERATION_SHARE, Example, roughen
from training.loop import draw

MAX_TEXTS = 40_000  # more add little to the statistics of spans
MIN_WORDS, SHORT_WORDS = 3, 14  # an edit teaches as much in a short sentence, which costs far less
MIN_MOVE = 0.4  # in standard deviations of the grades
WORD_COST = 0.15  # likewise, for each word changed
OVERSHOOT = 0.6  # of a move's length


class Move(NamedTuple):
    source: str
    target: str
    direction: int  # 1 if the target is meant to lie above the source, or -1


def sentences_of(texts: Sequence[Rated], chance: random.Random) -> list[str]:
    """Split and masked as serving does it."""
    pieces = (piece for rated in draw(texts, min(len(texts), MAX_TEXTS), chance) for piece in split_text(rated.text))
    masked = (Masked(piece.text).plain for piece in pieces if piece.is_sentence)
    return [text for text in dict.fromkeys(masked) if text]


def short_ones(sentences: Sequence[str], count: int) -> list[str]:
    """Up to `count` short sentences; where most are long, of the shorter half."""
    lengths = sorted(len(text.split()) for text in sentences)
    if not lengths:
        return []
    middle = lengths[len(lengths) // 2]
    return [text for text in sentences if min(MIN_WORDS, middle) <= len(text.split()) <= max(SHORT_WORDS, middle)][
        :count
    ]


def corrupt_all(corrupter: Corrupter, sentences: Iterable[str], chance: random.Random) -> list[Move]:
    """A corrupted sentence leads back to the real one, and if it is fluent the real one leads to it too."""
    moves = []
    for text in sentences:
        for direction in (-1, 1):
            if variant := corrupter.corrupt(text, direction, chance):
                moves.append(Move(variant.text, text, -direction))
                if variant.fluent:
                    moves.append(Move(text, variant.text, direction))
    return moves


def examples_from(
    moves: Sequence[Move], grades: Mapping[str, float], attribute: Attribute, count: int, chance: random.Random
) -> list[Example]:
    """`count` examples, as many down as up, of the moves that the scorer confirms; none if it confirms none."""
    if not moves:
        return []
    middle, spread, top = fmean(grades.values()), pstdev(grades.values()), attribute.max_grade

    def gain(move: Move) -> float:
        return move.direction * (grades[move.target] - grades[move.source])

    def merit(move: Move) -> float:  # a long move in few words, to near an end of the scale
        words = len(set(move.source.lower().split()) ^ set(move.target.lower().split()))
        return gain(move) + 0.5 * move.direction * (grades[move.target] - middle) - WORD_COST * spread * words

    sound = sorted((move for move in moves if gain(move) > MIN_MOVE * spread), key=merit, reverse=True)
    sides = [[move for move in sound if move.direction == way] for way in ((-1,) if attribute.ceiling else (-1, 1))]
    sides = [side for side in sides if side]
    examples = []
    for side in sides:
        share = -(-count // len(sides))
        for move in draw(side[: max(1, 2 * share // 3)], share, chance):
            if chance.random() < GENERATION_SHARE and "{" not in move.target:
                examples.append(Example("", move.target, move.target, grades[move.target]))
                continue
            # One edit seldom reaches an end of the scale, so it must also answer a request that goes further.
            asked = grades[move.target] + move.direction * chance.uniform(0, OVERSHOOT) * gain(move)
            examples.append(Example(move.source, move.target, move.source, min(max(asked, -top), top)))
    chance.shuffle(examples)
    return [roughen(example, attribute, chance) for example in examples[:count]]
