"""The rules that a rewrite must pass: it loses and invents no name, number or date, and drops no content."""

from collections import Counter
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise

import regex

from model.config import Attribute
from model.habits import is_headline
from model.lexicon import WORD, Lexicon
from model.masking import PLACEHOLDER

ECHO_WORDS = 6  # a run of so many is not said twice by chance
_NUMBER = regex.compile(
    r"(?<![\w])(?:[-+−](?=[\d\p{Sc}]))?\p{Sc}?(?:\p{L}+-?(?=\d))?\.?\p{N}+(?:[.,:/–-]\p{N}+)*(?:%|\p{Sc}|°?\w*)"
    r"(?:\s(?:[AaPp][Mm]\b|[ap]\.m\b|%|\p{Sc}(?!\d)))?"
)
_SPELLING = regex.compile(r"[a-z]+\d[a-z]+|b4|\p{L}{1,2}8|(?:some|any|every|no)1|[24](?:day|ni|mor|ever|get|got)\w*")
_NUMBER_WORD = regex.compile(
    r"(?i)\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion|dozen)\b"
    r"(?!(?<=two)-(?:faced|timing)\b)"  # "two-faced" counts nothing
)
_CALENDAR = regex.compile(
    r"(?i)\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|april|june|july|august"
    r"|september|october|november|december)"
)
_SHORT_DATE = regex.compile(r"(?i)\b(?:mon|tues?|weds|thu(?:rs?)?|fri|jan|feb|apr|aug|sept?|oct|nov|dec)\b")
_NEAR_DAYS = regex.compile(  # a group for each, in any register
    r"(?i)\b(?:((?:to?|2)day|tdy)|((?:to|2)ni(?:ght|te)|this evening)|((?:to|2)mor+ow?|tmrw?)|(yest(?:erday)?|yday))\b"
)
_BEFORE_AN_HOUR = regex.compile(r"by|from|till?|until|before|b4|after|around")
_AFTER_AN_HOUR = regex.compile(rf"this|next|sat|sun|{_NEAR_DAYS.pattern}|{_SHORT_DATE.pattern}|{_CALENDAR.pattern}")
_SMILEY = regex.compile(r"[:;]-?[()]")
_OPENING = regex.compile(r"""(?:^|[.!?:]\s|["(])[\s"'(.-]*$""")
_MARKUP = set("{}[]<>*_`|\\#@\ufffd")
_JOINED_TO_ITSELF = regex.compile(r"(?i)\b(\w+(?: \w+)?),? (?:and|or|but) \1\b(?! \w)")
_SELF = regex.compile(r"I(?:'\w+)?|OK")


def _found(pattern: regex.Pattern[str], text: str) -> list[str]:
    return sorted(pattern.findall(text.lower()))


class _Reading:
    """What the rules compare in a source and its rewrite."""

    def __init__(self, text: str) -> None:
        self.text = text = PLACEHOLDER.sub("§", text)
        self.words, self.numbers = WORD.findall(text.lower()), _NUMBER.findall(text)
        self.number_words, self.days = _found(_NUMBER_WORD, text), Counter(_found(_CALENDAR, text))
        self.short_days = {day[:3] for day in _found(_SHORT_DATE, text)}
        self.near_days = {match.lastindex for match in _NEAR_DAYS.finditer(text)}
        self.markup = Counter(filter(_MARKUP.__contains__, text))
        plain = _SMILEY.sub("", text)
        self.unpaired = Counter(brackets=abs(plain.count("(") - plain.count(")")), quotes=plain.count('"') % 2)
        pairs = list(pairwise(self.words))
        doubled = sum(a == b for a, b in pairs) + sum(a == b for a, b in zip(pairs, pairs[2:], strict=False))
        runs = [tuple(self.words[start : start + ECHO_WORDS]) for start in range(len(self.words) - ECHO_WORDS + 1)]
        self.repeats = doubled + len(_JOINED_TO_ITSELF.findall(text)) + (len(set(runs)) < len(runs))


def _opens_sentence(text: str, position: int) -> bool:
    return bool(_OPENING.search(text[:position]))


def _is_hour(before: str, after: str) -> bool:
    """Of a digit between these words: "by 4 tmrw" is an hour, and "stop by 4 dinner" is not."""
    return before == "at" or bool(_BEFORE_AN_HOUR.fullmatch(before) and _AFTER_AN_HOUR.fullmatch(after))


@lru_cache(maxsize=256)
def _whole(phrase: str, flags: int = 0) -> regex.Pattern[str]:
    return regex.compile(rf"(?<!\w){regex.escape(phrase)}(?!\w)", flags, cache_pattern=False)


class Rules:
    """What one source sentence demands.

    `charged` tells which words carry the attribute, and so may go. A `framed` source may lose a whole phrase.
    """

    def __init__(
        self,
        source: str,
        attribute: Attribute,
        lexicon: Lexicon,
        charged: Callable[[Sequence[str]], set[str]],
        framed: bool = False,
    ) -> None:
        self.source, self.attribute, self.lexicon = source, attribute, lexicon
        self._own = _Reading(source)
        bare = self._own.text
        self.loose = attribute.keeps_meaning  # whole phrases, and spelling, may be the attribute's
        self.least_kept, self.longest_cut = (0.35, 10) if self.loose or framed else (0.6, 5)
        self.spellings = set(filter(_SPELLING.fullmatch, self._own.numbers)) if self.loose else set()
        self.numbers = [number for number in self._own.numbers if number not in self.spellings]
        words = [word for word in WORD.finditer(bare) if word[0][0].isalpha() and not _SELF.fullmatch(word[0])]
        self.vocabulary = {part for word in self._own.words for part in (word, word.partition("'")[0])}
        small = [word[0] for word in words if word[0].islower()]
        capitalised = len(words) > 1 and len(small) <= len(words) / 3 and all(len(word) <= 3 for word in small)
        self.headline = capitalised or is_headline(source)  # a capital then shows no name
        unusual = {word[0] for word in words if not lexicon.is_ordinary(word[0])}
        doubtful = unusual | {word[0] for word in words if self.headline and not word[0].islower()}
        unsure = {word[0] for word in words if word[0].istitle() and not lexicon.is_surely_ordinary(word[0])} - unusual
        free = charged(sorted(doubtful | unsure))
        if self.headline and attribute.restyles:
            free |= {word for word in unusual if lexicon.is_present_tense(word) or lexicon.is_descriptive(word)}
        self.names: list[str] = []
        last_end = 0
        for word in words:
            if self._is_name(word, word[0] in unusual, word[0] in free):
                name = word[0].removesuffix("'s") if attribute.restyles else word[0]
                joined = self.names and bare[last_end : word.start()] == " " and not self.headline
                self.names.append(f"{self.names.pop()} {name}" if joined else name)
                last_end = word.start() + len(name)
        # Under a ceiling any rare word may go: the scorer does not know every insult, and one must never be held in.
        rare = [word for word in sorted(unusual - free) if word.islower() and word.isalpha()]
        self.rare = [*([] if attribute.ceiling else rare), *sorted(unsure - free)]  # these may change their case

    def _is_name(self, word: regex.Match[str], unusual: bool, charged: bool) -> bool:
        text = word[0]
        if text == text.lower():
            return False
        if text.isupper() and len(text) > 1:
            return unusual and not charged
        if _opens_sentence(word.string, word.start()):
            starts_name = not self.headline and unusual and regex.match(r" \p{Lu}\p{Ll}", word.string[word.end() :])
            described = charged and self.lexicon.is_descriptive(text)  # "Unimpressive Saints"
            return (bool(starts_name) and not described) or (unusual and not charged)
        return not (self.headline and charged)

    @property
    def fragile(self) -> list[str]:
        """What is worth hiding from an editor that keeps losing it."""
        return [*self.names, *self.numbers, *self.rare]

    def broken_by(self, rewrite: str, casual: bool) -> str | None:
        """The first rule that `rewrite` breaks. A `casual` rewrite may lower-case a name."""
        new = _Reading(rewrite)
        return self._numbers(self._own, new) or self._names(new.text, casual) or self._form(self._own, new)

    def _numbers(self, source: _Reading, rewrite: _Reading) -> str | None:
        before, after = list(self.numbers), [n for n in rewrite.numbers if n not in self.spellings]
        if self.attribute.restyles:  # "want 2 go", "waiting 4 u"
            for digit, word in (("2", "too?"), ("4", "for")):
                gone = before.count(digit) > after.count(digit)
                if gone and regex.search(rf"(?i)\b{word} (?:{'|'.join(self._after(digit))})\b", rewrite.text):
                    before.remove(digit)
        if before != after or source.number_words != rewrite.number_words:
            return "number_changed"
        days, new_days, short = source.days, rewrite.days, source.short_days
        if days - new_days or any(day[:3] not in self.vocabulary | short for day in new_days - days):
            return "date_changed"
        if short - {day[:3] for day in new_days} - rewrite.short_days or source.near_days != rewrite.near_days:
            return "date_changed"
        return None

    def _after(self, digit: str) -> list[str]:
        """The words that may follow `digit` once it is spelt as "to" or "for"."""
        words = ["", *WORD.findall(self.source.lower())]
        triples = zip(words, words[1:], words[2:], strict=False)
        following = [after for before, word, after in triples if word == digit and not _is_hour(before, after)]
        spelt = ["you", "your"] if {"u", "ur"} & set(following) else []
        spelt += ["today", "tonight", "tomorrow"] if any(map(_NEAR_DAYS.fullmatch, following)) else []
        return [*following, *spelt] or ["$^"]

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

    def _form(self, source: _Reading, rewrite: _Reading) -> str | None:
        if any(not _whole(word, regex.IGNORECASE).search(rewrite.text) for word in self.rare):
            return "rare_word_lost"
        if rewrite.markup - source.markup or rewrite.unpaired - source.unpaired:
            return "markup_changed"
        before, after = source.words, rewrite.words
        if len(after) < self.least_kept * len(before) - 1.5:
            return "content_dropped"
        edits = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        if any(i2 - i1 - (j2 - j1) > self.longest_cut for _, i1, i2, j1, j2 in edits):
            return "content_dropped"
        if not self.loose and source.text.endswith("?") and "?" not in rewrite.text:
            return "content_dropped"
        return "repetition" if rewrite.repeats > source.repeats else None
