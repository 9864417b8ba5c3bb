"""Which spans carry the attribute, and which spans can stand in each other's place, from n-gram statistics."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean, pstdev

import regex

Span = tuple[str, ...]  # lower-case tokens; the empty span is a gap between two
Slot = tuple[str, str, bool]  # the tokens on either side of a span, and whether the sentence is a question

EDGE = ""  # stands before and after every sentence
MAX_SPAN = 5
SHRINKAGE = 4  # a span counts as seen this many more times, in average sentences
SALIENT = 0.4  # in standard deviations of the grades
COMMON_WORDS = 120
TOKEN = regex.compile(r"\{\d+\}|\w+(?:['./-]\w+)*|[.!?]+|\S")
_MOVABLE = regex.compile(r"\p{L}+(?:['-]\p{L}+)*|[.!?]+|,")  # never a number, a placeholder or a paired mark
_MARK = regex.compile(r"[^\w.!?,:;]")  # such as a quote, which may belong to the word on either side


def keys_of(text: str) -> Span:
    return (EDGE, *(token.lower() for token in TOKEN.findall(text)), EDGE)


def slot_of(keys: Span, start: int, end: int) -> Slot:
    return keys[start - 1], keys[end], "?" in keys[-2]


class Spans:
    def __init__(self, sentences: Sequence[str], grades: Mapping[str, float]) -> None:
        """Every sentence shows where spans fit; those in `grades` also show what they are worth."""
        rows = [keys_of(text) for text in sentences]
        counts = Counter(key for row in rows for key in row if _MOVABLE.fullmatch(key))
        self.common = {key for key, _ in counts.most_common(min(COMMON_WORDS, len(counts) // 10))}
        self.trigrams = {row[i : i + 3] for row in rows for i in range(len(row) - 2)}
        inner = Counter(token for text in sentences for token in TOKEN.findall(text)[1:])
        self.spelling = {token.lower(): token for token, _ in reversed(inner.most_common())}  # inside a sentence

        middle, spread = fmean(grades.values()), pstdev(grades.values()) or 1.0
        scored = [(keys_of(text), (grade - middle) / spread) for text, grade in grades.items()]
        words = _weigh(([(key,) for key in row if key in counts], z) for row, z in scored)
        # Any other word is content, which no edit may touch.
        self.movable = self.common | {key for (key,), weight in words.items() if abs(weight) >= SALIENT}
        self.salience = _weigh(([row[i:j] for i, j in self.places(row) if i < j], z) for row, z in scored)

        self.fillers: defaultdict[Slot, Counter[Span]] = defaultdict(Counter)
        self.slots: defaultdict[Span, set[Slot]] = defaultdict(set)
        for row in rows:
            for i, j in self.places(row):
                if i == j or row[i:j] in self.salience:
                    self.fillers[slot_of(row, i, j)][row[i:j]] += 1
                    self.slots[row[i:j]].add(slot_of(row, i, j))
        self.salience[()] = 0.0
        self._kinship: dict[tuple[Span, Span], float] = {}

    def places(self, keys: Span) -> Iterator[tuple[int, int]]:
        """The start and end of every gap, and of every span without a content word, unless a mark adjoins it."""
        for start in range(1, len(keys)):
            for end in range(start, min(start + MAX_SPAN + 1, len(keys))):
                if not _MARK.fullmatch(keys[start - 1]) and not _MARK.fullmatch(keys[end]):
                    yield start, end
                if keys[end] not in self.movable:
                    break

    def kinship(self, first: Span, second: Span) -> float:
        """From 0 to 1: the share of the rarer span's slots in which the other was seen too."""
        if (first, second) not in self._kinship:
            a, b = self.slots[first], self.slots[second]
            self._kinship[first, second] = max(0, len(a & b) - 1) / (min(len(a), len(b)) + SHRINKAGE)
        return self._kinship[first, second]

    def joins(self, keys: Span, start: int, end: int) -> bool:
        """A common word says little about its neighbour, so next to one the word beyond must have been seen too."""
        return all(keys[i] not in self.common or keys[i - 1 : i + 2] in self.trigrams for i in (start - 1, end))


def _weigh(rows: Iterable[tuple[list[Span], float]]) -> dict[Span, float]:
    """The shrunken mean grade of the sentences that hold each span, for spans in more than one."""
    totals: defaultdict[Span, float] = defaultdict(float)
    counts: Counter[Span] = Counter()
    for spans, grade in rows:
        for span in dict.fromkeys(spans):
            totals[span] += grade
            counts[span] += 1
    return {span: totals[span] / (count + SHRINKAGE) for span, count in counts.items() if count > 1}
