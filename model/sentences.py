"""Splits a text into sentences and what lies between them. Joining the pieces gives the text back."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from model.patterns import BLOCK_TAGS, GREETING, PICTURE, PROTECTED, TAG

MAX_WORDS = 36  # a longer sentence is rewritten in parts

_STRUCTURE = regex.compile(
    rf"""
      \A---\r?\n(?:[\w -]+:[^\n]*\n)+---\r?$
    | ^[ \t]*+(?P<fence>`{{3,}}+|~{{3,}}+)[^`\n]*+\n.*?(?:^[ \t]*+(?P=fence)|\Z)
    | <(?P<raw>pre|script|style|textarea|svg)(?=[\s>]).*?</(?P=raw)> | <!--.*?(?:-->|\Z) | <[!?][^<>]*+>
    | (?=</?(?:{BLOCK_TAGS})[\s/>]){TAG}
    | \n\r?\n(?:(?:[ ]{{4}}|\t)[ \t]*+(?-i:[a-z$])[^\n]*+(?<![.!?]\r?)\n?)+
    | \n[ \t\r>]*+(?=\n) | [\f\u2029]
    | ^[ \t]*+(?:[-=*_|:][-=*_|: \t]{{2,}}+|\[[^\]\n]++\]:[ ]\S*[./]\S+(?:[ ]+["'(][^\n]*)?)\r?$
    | ^[ \t]*+(?:>[ \t]*+)*+(?:[-*+•]|\d{{1,2}}[.)]|[a-z]\)|\#{{1,6}})[ \t]+(?:\[[ x]\][ ])?
    | ^(?<!^>[^\n]*[\w,]\r?\n)[ \t]*+(?:>[ \t]*+)++
    | \n(?<=^[ \t]*\#{{1,6}}[ ][^\n]*\n) | \t(?<=\S\t) | \|(?<!\*\|)(?!\*)
    """,
    regex.VERBOSE | regex.MULTILINE | regex.DOTALL | regex.IGNORECASE,
)
_OPENER = r"(?:The|This|That|These|There|It|We|You|Your|Our|My|They|He|She|An?|Please|Thanks?|If)\b"
_UNFINISHED = r"\b(?:an?|the|and|or|but|of|at|to|in|on|by|for|from|with|that|as|is|was|my|our|your)"
_ABBREVIATION = (
    r"\b(?i:mr|mrs|ms|dr|prof|mt|vs|e\.g|i\.e|cf|approx|sen|gov|rev|capt|sgt|gen|lt|col|rep)\."
    r"|\b(?i:no|fig|vol|pp?|ext|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.(?=\s+\d)"
    rf"|(?:\b(?i:etc|inc|ltd|co|corp|dept|st|[sj]r|ave|rd|blvd|oz|lbs?|ft)|\b[A-HJ-Z]|\.\p{{L}})\.(?!\s+(?:I\b|{_OPENER}))"
    r"|\.\.(?=\s+[\p{Ll}\d])"
)
_BOUNDARY = regex.compile(
    rf"""
      (?:{_ABBREVIATION})(*SKIP)(*FAIL)
    | [.!?]["”’')](?=\s+\p{{Ll}})(*SKIP)(*FAIL)
    | (?:[.!?。！？](?![.!?])|…(?=\s+\p{{Lu}}))(?:["'”’)\]*_~]|</\w+>|\([^\s()]*\))*+(?:[ ]?{PICTURE})*+\K(?:\s|&nbsp;)+
    | ^{GREETING}\K[ \r]*+\n
    # A line without a stop ends a sentence if the next starts like one, or is a bare line too.
    | [^\s,](?=[ \r]*+\n)(?<!{_UNFINISHED})\K[ \r]*+\n[ \t]*+
      (?={_OPENER}|(?!I\b)\p{{Lu}}[^\n.!?]*+(?:\Z|\n(?![ \t]*+[\p{{Ll}}\d>])))
    """,
    regex.VERBOSE | regex.MULTILINE,
)


class Piece(NamedTuple):
    text: str
    is_sentence: bool


def _unbreakable(text: str, keep: Sequence[str]) -> bytearray:
    """Non-zero at each position that lies inside a protected span or a `keep` string."""
    inside = bytearray(len(text) + 1)
    spans = [match.span() for match in PROTECTED.finditer(text)]
    spans += [match.span() for kept in set(keep) if len(kept) > 1 for match in regex.finditer(regex.escape(kept), text)]
    for start, end in spans:
        inside[start + 1 : end] = b"\1" * (end - start - 1)
    return inside


def _parts(text: str, start: int, end: int, inside: bytearray, max_words: int) -> Iterator[tuple[int, int]]:
    """The span without its outer space, cut at clauses if it is too long."""
    words = [match.span() for match in regex.finditer(r"\S+", text, pos=start, endpos=end)]
    first = 0
    while first < len(words):
        last = len(words)
        if last - first > max_words:
            reach = range(first + max_words // 4, min(first + max_words, last - 4))
            free = [i for i in reach if not inside[words[i][0]] and not inside[words[i - 1][1]]]
            free = free or [i for i in range(first + 1, last) if not inside[words[i][0]]][:1]
            after_clause = [i for i in free if text[words[i - 1][1] - 1] in ",;:"]
            before_clause = [i for i in free if text[slice(*words[i])] in ("and", "but", "so", "because")]
            last = (after_clause or before_clause or free or [last])[-1]
        yield words[first][0], words[last - 1][1]
        first = last


def split_text(text: str, keep: Sequence[str] = (), max_words: int = MAX_WORDS) -> list[Piece]:
    inside = _unbreakable(text, keep)
    edges = [0]
    for match in _STRUCTURE.finditer(text):
        if not inside[match.start()]:
            edges += match.span()
    edges.append(len(text))
    pieces, done = [], 0
    for block_start, block_end in zip(edges[::2], edges[1::2], strict=True):
        cuts = [
            match.start() for match in _BOUNDARY.finditer(text, block_start, block_end) if not inside[match.start()]
        ]
        for start, end in pairwise([block_start, *cuts, block_end]):
            for first, last in _parts(text, start, end, inside, max_words):
                pieces += [Piece(text[done:first], False), Piece(text[first:last], True)]
                done = last
    return [piece for piece in [*pieces, Piece(text[done:], False)] if piece.text]
