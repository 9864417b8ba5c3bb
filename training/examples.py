"""The editor's training examples, drawn from ladders, pairs and verdicts."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import regex

from model.config import Attribute
from training.clauses import mix_clauses
from training.data import REPORTED, TONE, Ladder, Pair, Rows
from training.data.verdicts import FIT_USED, Verdict
from training.loop import draw

GENERATION_SHARE = 0.05  # examples without a source, which teach /generate
MAX_PAIR_SHARE = 0.45
MAX_PAIR_PASSES = 1.5
MAX_VERDICT_PASSES = 3
UNFIT_AT_ONCE = 2
PAIR_SLACK = 0.75  # how far outside its label the scorer may put a pair's text before the pair is dropped
_WORD = regex.compile(r"(?<![\w'’{])[\p{L}\d]{3,}(?![\w'’}])")


@dataclass(frozen=True)
class Example:
    source: str
    target: str
    anchor: str  # the sentence that gives z_u
    grade: float  # gives z_a
    tone: bool = False
    unfit: Sequence[str] = ()  # rewrites that must be less likely than the target


def _from_ladder(ladder: Ladder, attribute: Attribute, grades: Mapping[str, float], chance: random.Random) -> Example:
    rungs = range(len(ladder.texts))
    factual = ladder.domain in (REPORTED, TONE)
    if attribute.ceiling:
        j, i = sorted(chance.sample(rungs, 2))
        i = rungs[-1] if chance.random() < 0.25 else i
    else:
        # Most real input is a plain report, or an opinion short of the extremes.
        i, j = chance.sample(rungs, 2)
        if factual and chance.random() < 0.35:
            i = min(rungs, key=lambda rung: abs(ladder.grades[rung]))
        elif not attribute.restyles and abs(ladder.grades[i]) in (0, attribute.max_grade) and chance.random() < 0.3:
            i = chance.choice([rung for rung in rungs if rung != j])
    source, target = ladder.texts[i], ladder.texts[j]
    grade = (ladder.grades[j] + grades[target]) / 2
    if chance.random() < GENERATION_SHARE and not factual and "{" not in target:
        return Example("", target, target, grade)
    if not factual and chance.random() < 0.25:
        source = mix_clauses(ladder, i, chance.choice(rungs), chance) or source
    tone = ladder.domain == TONE or (ladder.domain == REPORTED and chance.random() < 0.7)
    return Example(source, target, ladder.texts[i], grade, tone)


def _from_pair(pair: Pair, grades: Mapping[str, float]) -> Example:
    low, high = pair.target_bounds
    return Example(pair.source, pair.target, pair.source, min(max(grades[pair.target], low), high))


def _is_sound(pair: Pair, grades: Mapping[str, float]) -> bool:
    sides = ((pair.source, pair.source_bounds), (pair.target, pair.target_bounds))
    return all(low - PAIR_SLACK <= grades[text] <= high + PAIR_SLACK for text, (low, high) in sides)


def roughen(example: Example, attribute: Attribute, chance: random.Random) -> Example:
    """Vary the habits of the input, and hide words behind placeholders as serving does."""
    source, target = example.source, example.target
    if not source:
        return example
    roll = chance.random()
    if attribute.restyles:
        if roll < 0.2 and source != target:
            source = source.lower().replace("'", "") if roll < 0.1 else source.lower().rstrip(".?")
    elif roll < 0.15:
        source, target = source.lower(), target.lower()
    elif roll < 0.4 and source.islower() and target.islower():
        source, target = (regex.sub(r"^\w|\bi\b", lambda m: m[0].upper(), text) for text in (source, target))
    if not attribute.restyles and chance.random() < 0.08 and source.endswith("."):
        source, target = source.rstrip("."), target.rstrip(".")
    if chance.random() < 0.08 and "{" not in source:
        words, kept = _WORD.findall(source), _WORD.findall(target)
        shared = [word for word in words if words.count(word) == kept.count(word) == 1]
        shared = [word for word in shared if len(word) > 5 or (not word.islower() and word != words[0])]
        hidden = sorted(chance.sample(shared, min(len(shared), chance.choice([1, 1, 2, 3]))), key=words.index)
        fields = {word: f"{{{number}}}" for number, word in enumerate(hidden, 1)}
        source, target = (_WORD.sub(lambda m: fields.get(m[0], m[0]), text) for text in (source, target))
    return replace(example, source=source, target=target)


def draw_examples(
    rows: Rows, attribute: Attribute, grades: Mapping[str, float], count: int, chance: random.Random
) -> list[Example]:
    """`grades` is the scorer's reading of every text."""
    pairs = [pair for pair in rows.pairs if _is_sound(pair, grades)] or rows.pairs
    from_pairs = int(min(MAX_PAIR_SHARE * count, MAX_PAIR_PASSES * len(pairs))) if rows.ladders else count
    examples = [_from_pair(pair, grades) for pair in draw(pairs, from_pairs, chance)]
    if not rows.ladders:
        for i in range(0, len(examples), round(1 / GENERATION_SHARE)):
            examples[i] = replace(examples[i], source="", anchor=examples[i].target)
    examples += [_from_ladder(row, attribute, grades, chance) for row in draw(rows.ladders, count - from_pairs, chance)]
    chance.shuffle(examples)
    return [roughen(example, attribute, chance) for example in examples]


def draw_contrasts(
    verdicts: Sequence[Verdict], grades: Mapping[str, float], most: int, chance: random.Random
) -> list[Example]:
    """Up to `most` examples. The scorer's `grades` count as much as the asked one."""
    examples = []
    for verdict in draw(verdicts, min(most, MAX_VERDICT_PASSES * len(verdicts)), chance):
        source, target = verdict.source, chance.choice(verdict.fit[:FIT_USED])
        unfit = chance.sample(verdict.unfit, min(len(verdict.unfit), UNFIT_AT_ONCE))
        examples.append(Example(source, target, source, (verdict.grade + grades[target]) / 2, verdict.tone, unfit))
    return examples
