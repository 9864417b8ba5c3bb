"""The candidates for one sentence: decoding them, filtering them, and trying again after a miss."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import regex

from model.attribute_model import AttributeModel
from model.beam import CLOSE, NARROW, WIDE, Sampling
from model.habits import follow_habits, in_sentence_case, is_headline, is_shouted, undo_title_case
from model.jobs import Options
from model.lexicon import WORD
from model.masking import PLACEHOLDER, Masked, straighten
from model.preservation import Rules
from model.pretrained import count_tokens
from model.selection import Candidate, cost, left_behind, reaches
from model.tuned.threads import Offered

MAX_PASSES = 3
CLOSE_ENOUGH = 0.5  # a source within this of the grade is left alone
RETRY_BEYOND = 0.7
SERVES_WITHIN = 0.3
SOURCE_LOG_PROB = -8.0  # the source competes as a fairly unlikely candidate
SHORT_WORDS = 6
UNREVIEWED_WORDS = 11  # in so short an opinion the reviewer doubts sound flips, and would double the time
MIN_ENTAILMENT = 0.5
VOUCHED = 0.85  # the reviewer's chance that no fact is changed or lost, above which only a contradiction refutes
MAX_CONTRADICTION = 0.5
MAX_DOUBT_BOTH_WAYS = 1.25
SLANG_BELOW = -2.5
SLANG_WORD_BELOW = -1.8  # for a word alone; of the training edits, it frees half the slang and 4% of what must stay
_LOSSES = ("name_lost", "number_changed", "rare_word_lost", "keep_lost")
_CLAUSE_JOINT = regex.compile(r",? (?:and|but|so|yet|though|although) |[,;:] | - ")
_NAMED = regex.compile(r"(?i)\w+(?=,| (?:is|was|has|had)\b)")  # "Pickering, you fool", "Pickering is a fool"
_EPITHET = regex.compile(r"(\w+)-\w+ed\b")  # "Pea-brained" is rude only as a whole, and "Leeds-based" is not
_CONCESSION = regex.compile(r"(?i)\b(?:although|even though|even if|though|despite)\b[^,;:.!?]*")
Written = list[tuple[str, float]]  # texts and their log-probabilities


def _clauses(text: str, source: str) -> list[str]:
    """A clause that the rewrite has made a concession, as in "good, although it came late", is meant to differ."""
    if not _CONCESSION.search(source):
        text = _CONCESSION.sub("", text)
    clauses = [clause for clause in _CLAUSE_JOINT.split(text) if regex.search(r"\p{L}", clause)]
    return clauses if len(clauses) > 1 else []


def _phrases(text: str) -> set[str]:
    return {phrase.strip() for phrase in regex.split(r"[,:;.!?]", text.lower())} - {""}


class Search:
    def __init__(self, model: AttributeModel, masked: Masked, options: Options) -> None:
        self.model, self.masked, self.options, self.attribute = model, masked, options, model.attribute
        self.encoding = model.encode(masked.plain)
        self.preserving = options.decoder == "editor"
        self.tone = model.calibration.has_tone and (options.mode == "tone" or self.encoding.reported)
        self.may_flip = not (self.tone or options.mode == "tone" or self.attribute.keeps_meaning)
        self._first_sampling = WIDE if not self.preserving else CLOSE if self.attribute.keeps_meaning else NARROW
        self._reviewer = model.reviewer if self._is_reviewed() else None
        # A report in loaded words must lose them, and only the reviewer can tell them from its facts.
        self._reframes = bool(self._reviewer) and self.tone and options.mode != "tone" and abs(self.encoding.grade) > 1
        self.source = Candidate(masked.plain, masked.sentence, SOURCE_LOG_PROB, self.encoding.grade, 1.0, doubt=0.0)
        self.pool = {masked.plain: self.source}
        # Not `cached_property`: before Python 3.12 it holds one lock for all instances.
        self._rules: Rules | None = None
        self._stated: str | None = None
        self._first_passes: dict[float, list[Candidate]] = {}
        self._clause_grades: dict[str, float] = {}

    def _is_reviewed(self) -> bool:
        if self.encoding.reported or self.attribute.keeps_meaning:
            return self.preserving
        # The reviewer lets an opinion flip, so it is no judge of one that must not.
        return self.preserving and self.may_flip and len(self.masked.plain.split()) > UNREVIEWED_WORDS

    def is_there(self, grade: float) -> bool:
        error = self.encoding.grade - grade
        if self.attribute.ceiling:
            return error <= 0
        if abs(error) > CLOSE_ENOUGH:
            return False
        self._grade_clauses(self.source)
        return left_behind(self.source, grade) <= 1

    def survey(self, grades: Sequence[float]) -> None:
        """Explore several grades. One grade's candidates often serve its neighbour, so every other grade goes first."""
        if grades and self.preserving:
            _ = self.rules  # before any other thread needs them
        self._survey(grades[::2], ())
        self._survey(grades[1::2], grades[::2])
        for grade in grades:
            if grade in self._first_passes:
                self.explore(grade)

    def _survey(self, grades: Sequence[float], earlier: Sequence[float]) -> None:
        """A first pass for each grade that is not served. Idle lanes write ahead, and that changes no choice."""
        unserved = [grade for grade in grades if not (earlier and self._is_served(grade, earlier))]
        ahead = {grade: Offered(partial(self._write, self.source, grade, (), 0)) for grade in unserved[1:]}
        try:
            for grade in unserved:
                self._first_pass(grade, ahead.get(grade))
        finally:
            for offered in ahead.values():
                offered.withdraw()

    def _is_served(self, grade: float, others: Sequence[float]) -> bool:
        best = next(self.ranked(grade))
        assert best.grade is not None
        near = abs(best.grade - grade) <= SERVES_WITHIN and reaches(self.attribute, best.grade, grade)
        return near and all(best is not next(self.ranked(other)) for other in others)

    def _first_pass(self, grade: float, offered: Offered[Written] | None = None) -> list[Candidate]:
        if grade not in self._first_passes:
            written = offered.result() if offered else self._write(self.source, grade, (), 0)
            self._first_passes[grade] = self._admit(written)
        return self._first_passes[grade]

    def explore(self, grade: float) -> None:
        """Steps 2 to 4 and the filters, then up to two more passes, each aimed at what the last got wrong."""
        start, aim, hidden = self.source, grade, list[str]()
        top = self.attribute.max_grade
        for attempt in range(MAX_PASSES if self.preserving else 1):
            fresh = self._propose(start, aim, hidden, attempt) if attempt else self._first_pass(grade)
            best = next(self.ranked(grade))
            assert best.grade is not None
            error = grade - best.grade
            near = attempt or self.attribute.ceiling or abs(error) <= RETRY_BEYOND
            narrow = not attempt and self._first_sampling is NARROW
            if left_behind(best, grade) > 0.5 and best is not start and best is not self.source:
                start = best  # edit the edit
            elif near and reaches(self.attribute, best.grade, grade):
                return
            elif not hidden and (at_risk := self._at_risk(fresh)):
                hidden = at_risk
            elif narrow and (abs(aim) == top or all(found.rejected for found in fresh)):
                continue  # pushing the aim would not help, and a beam that was dropped may
            elif aim != (pushed := min(max(aim + min(max(1.3 * error, -1.5), 1.5), -top), top)):
                aim = pushed
            elif best is not start:
                start = best
            elif best is self.source:  # nothing at the scale's end passed, and a smaller step may
                aim = (aim + self.encoding.grade) / 2
            else:
                return

    def _at_risk(self, candidates: Sequence[Candidate]) -> list[str]:
        """What to hide from the editor when most of its candidates lost something that must stay."""
        # Hiding a loaded word would leave it beside a frame that contradicts it.
        plain_report = self.tone and abs(self.encoding.grade) <= 1
        refuted = [found for found in candidates if plain_report and found.rejected == "fact_changed"]
        if 2 * (len(refuted) + sum(found.rejected in _LOSSES for found in candidates)) <= len(candidates):
            return []
        stated = WORD.findall(self.masked.plain) if refuted else []
        lost = [word for word in stated if 3 * sum(word not in found.plain for found in refuted) >= len(refuted)]
        return [*map(straighten, self.options.keep), *self.rules.fragile, *lost]

    def ranked(self, grade: float) -> Iterator[Candidate]:
        """The candidates that pass every filter, best first.

        Only the leader is measured further. That never lowers a cost, so one that stays in the lead is the best.
        """
        queue = list(self.pool.values())
        while queue := [candidate for candidate in queue if not candidate.rejected]:
            queue.sort(key=lambda candidate: cost(self.attribute, candidate, grade))
            best = queue[0]
            if best.grade is None:
                self._grade([best])
            elif best.similarity is None:
                self._compare([best])
            elif best.clause_grades is None:
                self._grade_clauses(best)
            elif self._reviewer and best.review is None and best is not self.source:
                best.review = self._reviewer.review(self.masked.plain, best.plain)
            elif best.doubt is None:
                self._criticise(best)
            else:
                yield queue.pop(0)

    def drafts(self, grade: float) -> list[Candidate]:
        """One wide pass, judged by the rules and the scorer alone, best first."""
        found = [candidate for candidate in self._propose(self.source, grade, (), 1) if not candidate.rejected]
        self._grade(found)
        return sorted(found, key=lambda candidate: cost(self.attribute, candidate, grade))

    def measure_all(self) -> None:
        """For an explanation, once the choice is made."""
        self._grade([found for found in self.pool.values() if not found.rejected and found.grade is None])
        self._compare([found for found in self.pool.values() if found.grade is not None and found.similarity is None])

    @property
    def rules(self) -> Rules:
        if not self._rules:
            self._rules = Rules(self.masked.plain, self.attribute, self.model.lexicon, self._charged, self._reframes)
        return self._rules

    def _charged(self, words: Sequence[str]) -> set[str]:
        """The words that carry the attribute by themselves."""
        if self.attribute.restyles:
            # Slang, typos and learned words may go. In casual text, a word that BERT knows whole is a name or a thing.
            casual, tokenizer, lexicon = self.encoding.grade < -1, self.model.scorer.tokenizer, self.model.lexicon
            things = {word for word in words if not word.islower() or (casual and count_tokens(tokenizer, word) == 1)}
            held = [word for word in sorted(things) if not (lexicon.is_ordinary(word) or lexicon.is_adverb(word))]
            graded = zip(held, self.model.grades(held), strict=True)
            return set(words) - {word for word, grade in graded if grade >= SLANG_WORD_BELOW}
        graded = zip(words, self.model.grades(words), strict=True)
        loaded = {word for word, grade in graded if (grade > -1 if self.attribute.ceiling else abs(grade) > 1)}
        if self.attribute.ceiling:  # the scorer does not know every insult
            named = set(_NAMED.findall(self.masked.plain))
            epithets = [match for match in _EPITHET.finditer(self.masked.plain) if match[1] in words]
            rude = zip(epithets, self.model.grades([match[0] for match in epithets]), strict=True)
            loaded |= {match[1] for match, grade in rude if grade > -1}
            return loaded | set(filter(self.model.lexicon.is_descriptive, set(words) - named))
        # What was done, and how, is an opinion's evidence or a report's colour; the things that it is about stay.
        inflected = set(filter(self.model.lexicon.is_inflected, words))
        if self.may_flip:  # no critic would notice that "the bedding" had gone
            return loaded | {word for word in inflected if not word.endswith("ing")}
        return loaded | inflected if self._reframes else loaded

    def _decode(
        self, source: str, aim: float, hidden: Sequence[str], count: int, sampling: Sampling, seed: int
    ) -> Iterator[tuple[str, float]]:
        fields: dict[str, str] = {}

        def hide(match: regex.Match[str]) -> str:
            if match[1]:
                return match[0]
            fields[field := f"{{{len(self.masked.atoms) + len(fields) + 1}}}"] = match[0]
            return field

        if hidden := [string for string in hidden if string.strip()]:
            source = regex.sub(rf"({PLACEHOLDER.pattern})|(?<!\w)\L<hidden>(?!\w)", hide, source, hidden=hidden)
        follows = self.preserving and not self.attribute.restyles
        shown = source.lower() if follows and is_shouted(source) else source
        if headline := self.preserving and is_headline(self.masked.plain):
            shown = in_sentence_case(shown, [*self.rules.names, *self.options.keep])
        z_s = self.model.z_s_at(self.encoding.z_f, aim)
        for text, log_prob in self.model.decode(self.options.decoder, z_s, shown, self.tone, count, sampling, seed):
            text = PLACEHOLDER.sub(lambda match: fields.get(match[0], match[0]), text)
            if self.preserving:
                text = undo_title_case(self.masked.plain, text, self.model.lexicon.is_ordinary)
            stays_headline = headline and not text[0].islower()  # only texting is none
            yield follow_habits(self.masked.plain, text) if follows or stays_headline else text, log_prob

    def _write(self, start: Candidate, aim: float, hidden: Sequence[str], attempt: int) -> Written:
        """Changes nothing, so any thread may run it."""
        so_far = 0.0 if start is self.source else start.log_prob
        sampling, seed = WIDE if attempt else self._first_sampling, self.options.seed + attempt
        written = self._decode(start.plain, aim, hidden, self.options.candidates, sampling, seed)
        return [(plain, so_far + log_prob) for plain, log_prob in written]

    def _admit(self, written: Written) -> list[Candidate]:
        fresh = []
        for plain, log_prob in written:
            if plain not in self.pool:
                self.pool[plain] = self._check(plain, log_prob)
                fresh.append(self.pool[plain])
        return fresh

    def _propose(self, start: Candidate, aim: float, hidden: Sequence[str], attempt: int) -> list[Candidate]:
        return self._admit(self._write(start, aim, hidden, attempt))

    def _check(self, plain: str, log_prob: float) -> Candidate:
        if not self.preserving:
            return Candidate(plain, plain, log_prob)
        text = self.masked.restore(plain)
        if text is None:
            return Candidate(plain, plain, log_prob, rejected="protected_span_lost")
        if any(text.count(kept) < self.masked.sentence.count(kept) for kept in self.options.keep):
            return Candidate(plain, text, log_prob, rejected="keep_lost")
        before, after = (Counter(WORD.findall(side.lower())) for side in (self.masked.plain, plain))
        lost = (before - after).total() / max(1, before.total())
        added = (after - before).total() / max(SHORT_WORDS, before.total())
        rejected = self.rules.broken_by(plain, self.attribute.restyles)
        return Candidate(plain, text, log_prob, lost=lost, added=added, rejected=rejected)

    @property
    def _min_similarity(self) -> float:
        if self.options.min_similarity is not None:
            return self.options.min_similarity
        # A very short sentence is nearly all attribute: "Great!" and "Awful!" have little in common.
        length = len(self.masked.plain.split()) / SHORT_WORDS if self.preserving else 1
        return self.model.calibration.min_similarity * min(1, length)

    def _grade(self, candidates: Sequence[Candidate]) -> None:
        for candidate, grade in zip(candidates, self.model.grades([c.plain for c in candidates]), strict=True):
            candidate.grade = grade
            if self.attribute.ceiling and grade > self.encoding.grade:
                candidate.rejected = "above_source"
            elif self.preserving and self.attribute.restyles and grade > -1:  # too formal to lower-case a name
                candidate.rejected = self.rules.broken_by(candidate.plain, casual=False)

    def _compare(self, candidates: Sequence[Candidate]) -> None:
        similarities = self.model.similarities(self.encoding.embedding, [c.plain for c in candidates])
        for candidate, similarity in zip(candidates, similarities, strict=True):
            candidate.similarity = similarity
            if similarity < self._min_similarity:
                candidate.rejected = "too_dissimilar"

    def _grade_clauses(self, candidate: Candidate) -> None:
        clauses = _clauses(candidate.plain, self.masked.plain) if self.may_flip and self.preserving else []
        new = [clause for clause in clauses if clause not in self._clause_grades]
        self._clause_grades |= zip(new, self.model.grades(new), strict=True)
        candidate.clause_grades = [self._clause_grades[clause] for clause in clauses]

    def _unframe(self) -> str:
        """The source without its framing: "Sadly, Porto won" is no reason to refuse "Happily, Porto won"."""
        assert self.model.critic
        if abs(self.encoding.grade) > 1:
            for plain, _ in self._decode(self.masked.plain, 0, (), 2, CLOSE, self.options.seed):
                # When the caller asks for tone, "cold" in "cold soup" is stated too: only whole phrases are framing.
                whole = self.options.mode != "tone" or _phrases(plain) <= _phrases(self.masked.plain)
                sound = whole and not self.rules.broken_by(plain, False)
                if sound and self.model.critic(self.masked.plain, plain).entailment >= MIN_ENTAILMENT:
                    return plain
        return self.masked.plain

    def _criticise(self, candidate: Candidate) -> None:
        critic, candidate.doubt = self.model.critic, 0.0
        if self.may_flip or not self.preserving or not critic:
            return
        if self.tone:  # framing adds to a statement, so only the rewrite need imply the source
            self._stated = self._stated or self._unframe()
            verdict = critic(candidate.plain, self._stated)
            candidate.doubt, refuted = 1 - verdict.entailment, verdict.entailment < MIN_ENTAILMENT
            if self._reframes and candidate.review and candidate.review.faithful > VOUCHED:
                refuted = verdict.contradiction > MAX_CONTRADICTION
        else:
            verdict = critic(self.masked.plain, candidate.plain)
            candidate.doubt, refuted = 1 - verdict.entailment, verdict.contradiction > MAX_CONTRADICTION
            if self.attribute.restyles and not refuted:  # a new style must lose nothing either
                candidate.doubt += 1 - critic(candidate.plain, self.masked.plain).entailment
                refuted = candidate.doubt > MAX_DOUBT_BOTH_WAYS
            if self.attribute.restyles and self.encoding.grade < SLANG_BELOW:
                refuted = False  # the critic misreads slang, so there its doubt only costs
        if refuted:
            candidate.rejected = "fact_changed"
