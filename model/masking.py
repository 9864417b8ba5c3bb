"""Takes what a model would mangle out of a sentence, and puts it back into a rewrite byte for byte.

Atoms (a URL, a template field) become placeholders such as `{1}`. Marks (a tag, an emoji, a line break) are lifted
out, and return beside the words that took the place of their neighbours.
"""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

import regex

from model.patterns import PROTECTED

PLACEHOLDER = regex.compile(r"\{\d+\}")
_TOKEN = regex.compile(r"\{\d+\}|[\p{L}\p{M}\d]+|\S")
_SPACE_OR_TOKEN = regex.compile(r"((?:\s(?:(?<=\n)[ \t]*>+)?)+)|" + _TOKEN.pattern)
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_SIGN_OFF = regex.compile(r"(?<=[,.!?])(?:\s+[@#]\p{L}\w*)+\Z")  # tags that trail a post are no part of its grammar


def straighten(text: str) -> str:
    return text.translate(_STRAIGHT)


@dataclass
class _Token:
    plain: str
    raw: str
    space: str = ""  # what parts it from the last token: whitespace, with any marks in between
    before: str = ""  # marks that touch it
    after: str = ""


def _kind(match: regex.Match[str]) -> str:
    if match[0] == "&nbsp;":
        return "space"
    if match[0].startswith("&") and regex.fullmatch(r"[\p{Latin}'\"‘’“”]", html.unescape(match[0])):
        return "text"  # as in "don&#39;t"
    return "atom" if match["atom"] else "mark"


def _scan(sentence: str) -> Iterator[tuple[str, str]]:
    """The kind ("atom", "mark", "space" or "text") and the text of every stretch."""
    done = 0
    for match in [*PROTECTED.finditer(sentence), None]:
        for part in _SPACE_OR_TOKEN.finditer(sentence[done : match.start() if match else None]):
            yield "space" if part[1] else "text", part[0]
        if match:
            yield _kind(match), match[0]
            done = match.end()


class Masked:
    """`plain` is the sentence as a model sees it."""

    def __init__(self, sentence: str) -> None:
        self.sentence = sentence
        self.atoms: dict[str, str] = {}
        self.tokens: list[_Token] = []
        gap: list[tuple[str, str]] = []
        body = _SIGN_OFF.sub("", sentence)
        for kind, raw in _scan(body):
            if kind in ("mark", "space"):
                gap.append((kind, raw))
                continue
            plain = straighten(html.unescape(raw))
            if kind == "atom":
                plain = f"{{{len(self.atoms) + 1}}}"
                self.atoms[plain] = raw
            self._append(_Token(plain, raw), gap)
            gap = []
        self.tail = "".join(raw for _, raw in gap) + sentence[len(body) :]
        self.plain = "".join(" " * bool(token.space) + token.plain for token in self.tokens)
        self._spans = _spans(sentence)

    def _append(self, token: _Token, gap: list[tuple[str, str]]) -> None:
        texts = [raw for _, raw in gap]
        spaces = [i for i, (kind, _) in enumerate(gap) if kind == "space"]
        if not self.tokens:
            token.before = "".join(texts)
        elif spaces:
            self.tokens[-1].after = "".join(texts[: spaces[0]])
            token.space = "".join(texts[spaces[0] : spaces[-1] + 1])
            token.before = "".join(texts[spaces[-1] + 1 :])
        elif _TOKEN.fullmatch(self.tokens[-1].plain + token.plain):  # a mark inside a word lasts as long as the word
            self.tokens[-1].plain += token.plain
            self.tokens[-1].raw += "".join(texts) + token.raw
            return
        elif token.plain[0].isalnum() and not self.tokens[-1].plain[-1].isalnum():
            token.before = "".join(texts)
        else:
            self.tokens[-1].after = "".join(texts)
        self.tokens.append(token)

    def _align(self, new: list[_Token]) -> list[tuple[int, int]]:
        """For each old token, the range of new tokens in its place. Those that stayed get their own bytes back."""
        places = []
        old_words, new_words = ([token.plain.lower() for token in side] for side in (self.tokens, new))
        for _, i1, i2, j1, j2 in SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes():
            for i in range(i2 - i1):
                start, end = (j1 + (j2 - j1) * k // (i2 - i1) for k in (i, i + 1))
                places.append((start, end))
                if end > start and new[start].plain == self.tokens[i1 + i].plain:
                    new[start].raw = self.tokens[i1 + i].raw
        return places

    def restore(self, rewrite: str) -> str | None:
        """The rewrite with every atom and mark in place, or None if it left one no place."""
        if rewrite == self.plain:
            return self.sentence
        if PLACEHOLDER.findall(rewrite) != list(self.atoms) or not rewrite or not self.tokens:
            return None
        restored = rewrite if self.plain == self.sentence else self._rebuild(rewrite)
        # A word run into a URL or a handle changes it, though its bytes are all there.
        return restored if restored and _spans(restored) == self._spans else None

    def _rebuild(self, rewrite: str) -> str | None:
        curly = {quote: forms for quote, forms in (("'", "‘’"), ('"', "“”")) if set(forms) & set(self.sentence)}
        new = []
        for match in _TOKEN.finditer(rewrite):
            previous = rewrite[max(0, match.start() - 1) : match.start()]
            raw = curly[match[0]][previous not in " ("] if match[0] in curly else match[0]
            new.append(_Token(match[0], self.atoms.get(match[0], raw), " " * (previous == " ")))
        places = self._align(new)
        if not any(token.after or token.before for token in self.tokens[1:]) and not self.tokens[0].after:
            places[0] = (0, places[0][1])  # a mark around the whole sentence stays around it
        floor = 0  # marks keep their order: token i has slots 3i (space), 3i + 1 (before) and 3i + 2 (after)
        for old, (start, end) in zip(self.tokens, places, strict=True):
            if old.space not in ("", " "):
                spaced = [i for i, token in enumerate(new) if token.space == " " and 3 * i >= floor]
                if not spaced:
                    return None
                index = next((i for i in spaced if i >= start), spaced[-1])
                new[index].space, floor = old.space, 3 * index
            if old.before:
                if start == len(new) or 3 * start + 1 < floor:
                    return None
                new[start].before, floor = new[start].before + old.before, 3 * start + 1
            if old.after:
                if 3 * end - 1 < floor:
                    return None
                new[end - 1].after, floor = new[end - 1].after + old.after, 3 * end - 1
        return "".join(token.space + token.before + token.raw + token.after for token in new) + self.tail


def _spans(sentence: str) -> list[str]:
    return [match[0] for match in PROTECTED.finditer(sentence) if _kind(match) != "text"]
