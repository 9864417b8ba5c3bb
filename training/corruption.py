"""Moves a sentence along the scale by deleting, replacing or inserting a salient span."""

import random
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from training.spans import SALIENT, TOKEN, Slot, Span, Spans, keys_of, slot_of

MIN_GAIN = 0.5  # in standard deviations of the grades
MIN_KINSHIP = 0.25
FLUENT_KINSHIP = 0.42  # below it, about one edit in three reads badly
SECOND_EDIT_SHARE = 0.2


class Edit(NamedTuple):
    start: int
    end: int
    span: Span
    weight: float
    fluent: bool = False


class Variant(NamedTuple):
    text: str
    fluent: bool  # it may be a target as well as a source


class Corrupter:
    def __init__(self, spans: Spans) -> None:
        self.spans = spans
        self._substitutes = cache(self._find_substitutes)

    def _find_substitutes(self, slot: Slot, old: Span, direction: int) -> list[tuple[Span, float]]:
        salience, found = self.spans.salience, []
        for new, count in self.spans.fillers.get(slot, {}).items():
            gain = direction * (salience[new] - salience[old])
            if gain >= MIN_GAIN and max(abs(salience[new]), abs(salience[old])) >= SALIENT:
                kinship = self.spans.kinship(old, new)
                if kinship >= MIN_KINSHIP:
                    # Strong, usual and small edits come first: a narrow choice is quick to learn.
                    found.append((new, gain**2 * kinship**2 * count**0.5 / (1 + len(set(old) - set(new))) ** 2))
        return found

    def _fitting_edits(self, keys: Span, direction: int) -> Iterator[Edit]:
        """Those whose joins were all seen in real text."""
        for i, j in self.spans.places(keys):
            if keys[i:j] in self.spans.salience and j < len(keys) - 1:  # the closing mark stays
                for new, weight in self._substitutes(slot_of(keys, i, j), keys[i:j], direction):
                    if self.spans.joins((*keys[:i], *new, *keys[j:]), i, i + len(new)):
                        yield Edit(i, j, new, weight, self.spans.kinship(keys[i:j], new) >= FLUENT_KINSHIP)

    def _rough_edits(self, keys: Span, direction: int) -> Iterator[Edit]:
        """Take out a salient span, or swap it for one of the other side that was seen between the same words."""
        salience = self.spans.salience
        for i, j in self.spans.places(keys):
            strength = -direction * salience.get(keys[i:j], 0.0)
            if strength >= SALIENT and 2 * (j - i) <= len(keys) - 2 and j < len(keys) - 1:
                weight = (strength / (j - i)) ** 2
                yield Edit(i, j, (), weight)
                for new in self.spans.fillers.get(slot_of(keys, i, j), ()):
                    if direction * salience[new] >= SALIENT:
                        yield Edit(i, j, new, weight)

    def _apply(self, text: str, edit: Edit) -> str:
        tokens, spelling = list(TOKEN.finditer(text)), self.spans.spelling
        head = text[: tokens[edit.start - 2].end()] if edit.start > 1 else ""
        following = tokens[edit.end - 1]
        first = following[0]
        if edit.end == 1 and first == first.capitalize():  # it no longer opens the sentence
            first = spelling.get(first.lower(), first)
        for token in (*(spelling.get(key, key) for key in edit.span), first):
            opens = not head or (head[-1] in ".!?" and not head.endswith(".."))
            token = token[0].upper() + token[1:] if opens and text[0].isupper() else token
            head += token if not head or token[0] in ",.!?:;)" or head[-1] == "(" else f" {token}"
        return head + text[following.end() :]

    def corrupt(self, text: str, direction: int, chance: random.Random) -> Variant | None:
        """`text` moved up (1) or down (-1), if any edit does that."""
        keys = keys_of(text)
        edits = list(self._fitting_edits(keys, direction)) or list(self._rough_edits(keys, direction))
        if not edits:
            return None
        first = _pick(edits, chance)
        changed = self._apply(text, first)
        if chance.random() < SECOND_EDIT_SHARE:
            now = keys_of(changed)
            added = set(now) - set(keys)
            edits = [edit for edit in self._fitting_edits(now, direction) if edit.fluent]
            further = [edit for edit in edits if not added & {*edit.span, *now[edit.start : edit.end]}]
            changed = self._apply(changed, _pick(further, chance)) if further else changed
        return Variant(changed, first.fluent)


def _pick(edits: list[Edit], chance: random.Random) -> Edit:
    return chance.choices(edits, [edit.weight for edit in edits])[0]
