"""The rules that a rewrite must pass: it loses and invents no name, number or date, and drops no content."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import regex

from model.config import Attribute
from model.lexicon import WORD, Lexicon
from model.masking import PLACEHOLDER

_NUMBER = regex.compile(
    r"(?<![\w])(?:[-+−](?=[\d\p{Sc}]))?\p{Sc}?(?:\p{L}+-?(?=\d))?\.?\p{N}+(?:[.,:/–-]\p{N}+)*(?:%|\p{Sc}|°?\w*)"
    r"(?:\s(?:[AaPp][Mm]\b|[ap]\.m\b))?"
)
_SPELLING = regex.compile(r"[a-z]+\d[a-z]+|b4|\p{L}{1,2}8|(?:some|any|every|no)1|[24](?:day|ni|mor|ever|get|got)\w*")
_NUMBER_WORD = regex.compile(
    r"(?i)\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion|dozen)\b"
)
_CALENDAR = regex.compile(
    r"(?i)\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|april|june|july|august"
    r"|september|october|november|december)"
)
_NEAR_DAY = regex.compile(r"(?i)\b(?:today|tonight|tomorrow|yesterday)\b")
_MARKUP = set("{}[]<>*_`|\\#@\ufffd")
_SELF = regex.compile(r"I(?:'\w+)?|OK")


def _found(pattern: regex.Pattern[str], text: str) -> Counter[str]:
    return Counter(found.lower() for found in pattern.findall(text))


def _opens_sentence(text: str, position: int) -> bool:
    return bool(regex.search(r"""(?:^|[.!?:]\s|["(])[\s"'(.-]*$""", text[:position]))


def _repeats(text: str) -> int:
    words = WORD.findall(text.lower())
    pairs = list(pairwise(words))
    return sum(a == b for a, b in pairs) + sum(a == b for a, b in zip(pairs, pairs[2:], strict=False))


def _whole(phrase: str, flags: int = 0) -> regex.Pattern[str]:
    return regex.compile(rf"(?<!\w){regex.escape(phrase)}(?!\w)", flags, cache_pattern=False)


class Rules:
    """What one source sentence demands. `charged` tells which words carry the attribute, and so may go."""

    def __init__(
        self, source: str, attribute: Attribute, lexicon: Lexicon, charged: Callable[[Sequence[str]], set[str]]
    ) -> None:
        self.source, self.attribute, self.lexicon = source, attribute, lexicon
        bare = PLACEHOLDER.sub("_", source)
        self.numbers = [number for number in _NUMBER.findall(bare) if not _SPELLING.fullmatch(number)]
        words = [word for word in WORD.finditer(bare) if word[0][0].isalpha() and not _SELF.fullmatch(word[0])]
        self.vocabulary = {part for word in WORD.findall(bare.lower()) for part in (word, word.partition("'")[0])}
        self.headline = len(words) > 1 and not any(word[0].islower() and len(word[0]) > 3 for word in words)
        unusual = {word[0] for word in words if not lexicon.is_ordinary(word[0])}
        doubtful = unusual | {word[0] for word in words if self.headline and not word[0].islower()}
        free = charged(sorted(doubtful))
        self.names: list[str] = []
        last_end = -2
        for word in words:
            if self._is_name(word, word[0] in unusual, word[0] in free):
                name = word[0].removesuffix("'s") if attribute.restyles else word[0]
                joined = bare[last_end : word.start()] == " " and not self.headline
                self.names.append(f"{self.names.pop()} {name}" if joined else name)
                last_end = word.start() + len(name)
        rare = [word for word in sorted(unusual - free) if word.islower() and word.isalpha()]
        self.rare = [] if attribute.restyles else rare

    def _is_name(self, word: regex.Match[str], unusual: bool, charged: bool) -> bool:
        text = word[0]
        if text == text.lower():
            return False
        if text.isupper() and len(text) > 1:
            return unusual and not charged
        if _opens_sentence(word.string, word.start()):
            starts_name = not self.headline and unusual and regex.match(r" \p{Lu}\p{Ll}", word.string[word.end() :])
            return bool(starts_name) or (unusual and not charged)
        return not (self.headline and charged)

    @property
    def fragile(self) -> list[str]:
        """What is worth hiding from an editor that keeps losing it."""
        return [*self.names, *self.numbers, *self.rare]

    def broken_by(self, rewrite: str, casual: bool) -> str | None:
        """The first rule that `rewrite` breaks. A `casual` rewrite may lower-case a name."""
        bare, source = PLACEHOLDER.sub("_", rewrite), PLACEHOLDER.sub("_", self.source)
        return self._numbers(source, bare) or self._names(bare, casual) or self._form(source, bare)

    def _numbers(self, source: str, rewrite: str) -> str | None:
        before = Counter(self.numbers)
        after = Counter(n for n in _NUMBER.findall(rewrite) if not (_SPELLING.fullmatch(n) and n in source))
        lost = before - after
        if self.attribute.restyles:  # "want 2 go", "waiting 4 u"
            for digit, word in (("2", "too?"), ("4", "for")):
                if lost[digit] and regex.search(rf"(?i)\b{word} (?:{'|'.join(self._after(digit))})\b", rewrite):
                    lost[digit] -= 1
        if +lost or after - before or _found(_NUMBER_WORD, source) != _found(_NUMBER_WORD, rewrite):
            return "number_changed"
        days, new_days = _found(_CALENDAR, source), _found(_CALENDAR, rewrite)
        if days - new_days or any(day[:3] not in self.vocabulary for day in new_days - days):
            return "date_changed"
        if not self.attribute.restyles and _found(_NEAR_DAY, source) != _found(_NEAR_DAY, rewrite):
            return "date_changed"
        return None

    def _after(self, digit: str) -> list[str]:
        following = [b for a, b in pairwise(WORD.findall(self.source.lower())) if a == digit]
        return [*following, *(["you", "your"] if {"u", "ur"} & set(following) else [])] or ["$^"]

    def _names(self, rewrite: str, casual: bool) -> str | None:
        position = 0
        for name in self.names:
            found = _whole(name, regex.IGNORECASE if casual else 0).search(rewrite, position)
            if not found:
                return "name_lost"
            position = 0 if self.attribute.restyles else found.end()  # the order tells who did what to whom
        for word in WORD.finditer(rewrite):
            text = word[0]
            known = {text.lower(), text.lower().replace("'", ""), text.lower().partition("'")[0]} & self.vocabulary
            if text[0].isupper() and not known and not _SELF.fullmatch(text) and not _CALENDAR.match(text):
                if _opens_sentence(rewrite, word.start()) or text.isupper() or self.headline:
                    if not self.lexicon.is_ordinary(text) and self.lexicon.is_token(text):
                        return "name_invented"
                else:
                    return "name_invented"
        return None

    def _form(self, source: str, rewrite: str) -> str | None:
        if any(not _whole(word, regex.IGNORECASE).search(rewrite) for word in self.rare):
            return "rare_word_lost"
        if any(rewrite.count(mark) > source.count(mark) for mark in _MARKUP):
            return "markup_changed"
        if any(_unpaired(rewrite, pair) > _unpaired(source, pair) for pair in ("()", '""')):
            return "markup_changed"
        loose = self.attribute.restyles or self.attribute.ceiling  # whole phrases may be the attribute's
        if len(WORD.findall(rewrite)) < (0.35 if loose else 0.6) * len(WORD.findall(source)) - 1.5:
            return "content_dropped"
        if not loose and source.endswith("?") and "?" not in rewrite:
            return "content_dropped"
        return "repetition" if _repeats(rewrite) > _repeats(source) else None


def _unpaired(text: str, pair: str) -> int:
    text = regex.sub(r"[:;]-?[()]", "", text)
    return text.count(pair[0]) % 2 if pair[0] == pair[1] else abs(text.count(pair[0]) - text.count(pair[1]))
