"""Puts one file's labels and scores on the attribute's scale, and says how."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from model.config import Attribute
from tabular.cells import number
from training.data.drafts import Draft, Mark, Score, as_label
from training.data.options import DataOptions
from training.data.rows import Bounds

KNOWN_LABELS = [  # each from the low end to the high end
    "0 1",
    "-1 0 1",
    "no yes",
    "low medium high",
    "negative neutral positive",
    "neg neu pos",
    "very_negative negative neutral positive very_positive",
    "bad neutral good",
    "impolite neutral polite",
    "rude neutral polite",
    "informal neutral formal",
    "casual neutral formal",
    *(f"{civil} toxic" for civil in ("neutral", "non_toxic", "nontoxic", "not_toxic")),
]
KNOWN_RANGES = [(0, 1), (1, 5), (1, 7), (1, 10), (0, 10), (0, 100)]
TAIL_SHARE, TAIL_REACH = 0.01, 1.5  # measured scores have tails: this many may pass the end, by this factor


def _spread(labels: Sequence[str], top: float) -> dict[str, Bounds]:
    """A class gives the side, not the strength. Four or more labels are even steps of the scale."""
    if len(labels) > 3:
        grades = [top * (2 * place / (len(labels) - 1) - 1) for place in range(len(labels))]
        return {label: (grade, grade) for label, grade in zip(labels, grades, strict=True)}
    middle = dict.fromkeys(labels[1:-1], (-top / 6, top / 6))
    return {labels[0]: (-top, -top / 3), **middle, labels[-1]: (top / 3, top)}


def _known_range(scores: Sequence[float]) -> Bounds | None:
    """The usual scale whose two ends these scores reach."""
    for low, high in KNOWN_RANGES if scores else ():
        reach = (high - low) / 20
        if low <= min(scores) <= low + reach and high - reach <= max(scores) <= high:
            return low, high
    return None


def _label_bounds(seen: Counter[str], attribute: Attribute, options: DataOptions) -> Mapping[str, Bounds]:
    top = attribute.max_grade
    orders = [options.labels] if options.labels else []
    if not options.labels:
        amounts = [amount for label in seen if (amount := number(label)) is not None]
        ends = options.score_range or _known_range(amounts)
        if ends and len(amounts) == len(seen) and not seen.keys() <= {"0", "1"}:  # stars, in a column of labels
            grades = {f"{amount:g}": _rescale(amount, ends, top) for amount in sorted(amounts)}
            return {label: (grade, grade) for label, grade in grades.items() if abs(grade) <= top}
        orders.append((attribute.low, attribute.middle, attribute.high))
        orders = orders if seen.keys() <= set(map(as_label, orders[0])) else []
    known = [order.split() for order in KNOWN_LABELS]
    choices = [_spread([as_label(label) for label in order], top) for order in (*orders, *known)]
    whole = (choice for choice in choices if seen.keys() <= choice.keys())
    nearest = choices[0] if options.labels else max(choices, key=lambda choice: sum(seen[name] for name in choice))
    return next(whole, nearest)


def _rescale(score: float, ends: Bounds, top: float) -> float:
    return round(top * (2 * (score - ends[0]) / (ends[1] - ends[0]) - 1), 6) + 0.0


def _show(bounds: Bounds) -> str:
    return f"{bounds[0]:.3g}" if bounds[0] == bounds[1] else f"{bounds[0]:.3g} to {bounds[1]:.3g}"


@dataclass
class Scale:
    top: float
    labels: Mapping[str, Bounds]
    seen: Counter[str]
    scores: list[float]
    ends: Bounds | None  # the scores that become -top and top; None when scores are grades
    limit: float  # a grade beyond `top` and up to this is clipped
    clipped: int = field(default=0, init=False)

    def _grade(self, score: float, is_grade: bool) -> float:
        ends = None if is_grade else self.ends
        grade = _rescale(score, ends, self.top) if ends else score
        if abs(grade) <= self.top:
            return grade
        if not is_grade and abs(grade) <= self.limit:
            self.clipped += 1
            return self.top if grade > 0 else -self.top
        if ends:
            raise ValueError(f"the score {score:g} is outside --score-range {ends[0]:g} {ends[1]:g}; see --clip")
        flags = "--max-grade" if is_grade else "--max-grade, --score-range LOW HIGH and --clip"
        raise ValueError(f"a grade must be a number from {-self.top:g} to {self.top:g}, but is {score:g}; see {flags}")

    def bounds(self, mark: Mark) -> Bounds:
        if isinstance(mark, Score):
            low = self._grade(mark.low, mark.is_grade)
            high = low if mark.high == mark.low else self._grade(mark.high, mark.is_grade)
            return min(low, high), max(low, high)
        if mark not in self.labels:
            found = ", ".join(label[:30] for label, _ in self.seen.most_common(8))
            raise ValueError(
                f'{mark[:60]!r} is not a "label" of {" or ".join(self.labels)}. The file has {found}: '
                "correct the label, or list them all from low to high with --labels LOW,...,HIGH"
            )
        return self.labels[mark]

    def describe(self) -> list[str]:
        used = {label: bounds for label, bounds in self.labels.items() if label in self.seen}
        notes = [
            f"label {label} is grade {_show(bounds)}: {self.seen[label]:,} texts" for label, bounds in used.items()
        ]
        if self.scores:
            found = f"scores run from {min(self.scores):g} to {max(self.scores):g}"
            how = "they are taken as grades"
            if self.ends:
                how = f"{self.ends[0]:g} is grade {-self.top:g} and {self.ends[1]:g} is grade {self.top:g}"
            notes.append(f"{found}; {how} (--score-range changes that)")
        if self.clipped:
            notes.append(f"{self.clipped:,} scores beyond the scale are clipped to its ends")
        return notes


def fit_scale(drafts: Sequence[Draft], attribute: Attribute, options: DataOptions, stands_alone: bool) -> Scale:
    """Scores from 0 to 1 could be mild grades. They are a scale of their own only in a file that `stands_alone`."""
    marks = [mark for draft in drafts for mark in draft.marks]
    seen = Counter(mark for mark in marks if isinstance(mark, str))
    scores = [end for mark in marks if isinstance(mark, Score) and not mark.is_grade for end in (mark.low, mark.high)]
    top, ends = float(attribute.max_grade), options.score_range
    only_scores = len(scores) == 2 * len(marks)
    if not ends and (known := _known_range(scores)) and (known[1] > top or (stands_alone and only_scores)):
        ends = known
    beyond = [score for score in scores if abs(score) > top]
    is_tail = not ends and len(beyond) <= TAIL_SHARE * len(scores) and any(score % 1 for score in beyond)
    limit = float("inf") if options.clip else top * TAIL_REACH if is_tail else top
    return Scale(top, _label_bounds(seen, attribute, options), seen, scores, ends, limit)
