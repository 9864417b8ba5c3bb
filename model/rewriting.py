"""What can be asked of a model about one sentence: rewrite it, score it, encode it, or write a new one."""

from collections.abc import Collection, Sequence
from itertools import islice

import regex
import torch

from model.attribute_model import AttributeModel
from model.beam import FREE
from model.errors import RequestError
from model.jobs import Decoder, Options, Outcome, Reason, Status
from model.masking import Masked
from model.patterns import GREETING
from model.search import MAX_PASSES, Search
from model.selection import Candidate, choose_rising, cost, reaches
from model.sentences import Piece, split_text

MAX_BYTES = 600  # of a sentence once its protected spans are out; only junk is longer after splitting
MIN_PART_WORDS = 12
GENERATED_CANDIDATES = 10
_GARBLED = regex.compile(r"\b(\w+(?: \w+)*) \1\b|[{}\ufffd]")


def _weight(masked: Masked) -> int:
    return len(masked.plain) if regex.search(r"\p{L}", masked.plain) else 0


def score_sentence(model: AttributeModel, sentence: str) -> tuple[float, int]:
    """Its grade and its weight."""
    masked = Masked(sentence)
    return model.grades([masked.plain])[0], _weight(masked)


def _is_supported(model: AttributeModel, masked: Masked) -> bool:
    foreign = sum(len(atom) for atom in masked.atoms.values() if not regex.search(r"[\x00-\x7f]", atom))
    latin = len(regex.findall(r"\p{L}", masked.plain))
    return foreign <= latin and len(masked.plain.encode()) <= MAX_BYTES and model.lexicon.is_english(masked.plain)


def _outcome(search: Search, chosen: Candidate, grade: float) -> Outcome:
    assert chosen.grade is not None
    assert chosen.similarity is not None
    candidates = [candidate for candidate in search.pool.values() if candidate is not search.source]
    status: Status = "unchanged" if chosen is search.source else "rewritten"
    reason: Reason | None = None
    if not reaches(search.attribute, chosen.grade, grade):
        faithful = not candidates or not all(candidate.rejected for candidate in candidates)
        status, reason = "approximate", "grade_not_reached" if faithful else "no_faithful_candidate"
    weight = _weight(search.masked)
    shown = candidates if search.options.explain else ()
    return Outcome(chosen.text, status, reason, search.encoding.grade, chosen.grade, chosen.similarity, weight, shown)


def rewrite_sentence(model: AttributeModel, sentence: str, grades: Sequence[float], options: Options) -> list[Outcome]:
    """The sentence at each of the rising `grades`, chosen together."""
    masked, attribute = Masked(sentence), model.attribute
    supported = _is_supported(model, masked)
    greeting = not attribute.keeps_meaning and regex.fullmatch(GREETING, masked.plain)
    if not supported or not _weight(masked) or greeting:
        own, weight = model.grades([masked.plain])[0], _weight(masked)
        if supported:
            return [Outcome(sentence, "unchanged", None, own, own, 1.0, weight)] * len(grades)
        return [Outcome(sentence, "approximate", "unsupported_text", own, own, 1.0, weight)] * len(grades)
    search = Search(model, masked, options)
    wanted = [grade for grade in grades if not search.is_there(grade)]
    search.survey(wanted)
    if len(grades) == 1:
        chosen = [next(search.ranked(grades[0])) if wanted else search.source]
    else:
        pool = {c.plain: c for grade in wanted for c in islice(search.ranked(grade), 2)} | {masked.plain: search.source}
        chosen = choose_rising(attribute, list(pool.values()), wanted if attribute.ceiling else grades)
        chosen += [search.source] * (len(grades) - len(chosen))  # at or above a ceiling's source
    outcomes = [_outcome(search, candidate, grade) for candidate, grade in zip(chosen, grades, strict=True)]
    if options.explain:
        search.measure_all()
    drafts = [found for found in search.pool.values() if found is not search.source]
    if drafts and all(found.rejected in ("content_dropped", "repetition") for found in drafts):
        return _rewrite_in_parts(model, sentence, grades, options) or outcomes
    return outcomes


def _rewrite_in_parts(model: AttributeModel, sentence: str, grades: Sequence[float], options: Options) -> list[Outcome]:
    """The editor loses its place among many like clauses, and keeps it in half of them. Empty if there are too few."""
    pieces = split_text(sentence, options.keep, max(MIN_PART_WORDS, len(sentence.split()) // 2))
    parts = [piece.text for piece in pieces if piece.is_sentence]
    if len(parts) < 2 or not all(part.endswith((",", ";")) for part in parts[:-1]):
        return []
    columns = zip(*(rewrite_sentence(model, part, grades, options) for part in parts), strict=True)
    return [_join(pieces, column) for column in columns]


def _join(pieces: Sequence[Piece], parts: Sequence[Outcome]) -> Outcome:
    texts, weight = iter(part.text for part in parts), sum(part.weight for part in parts)
    worst = min(parts, key=lambda part: ("approximate", "rewritten", "unchanged").index(part.status))
    means = (
        round(sum(getattr(part, measure) * part.weight for part in parts) / max(1, weight), digits)
        for measure, digits in (("source_grade", 2), ("achieved_grade", 2), ("similarity", 3))
    )
    source_grade, achieved, similarity = means
    text = "".join(next(texts) if piece.is_sentence else piece.text for piece in pieces)
    candidates = [candidate for part in parts for candidate in part.candidates]
    return Outcome(text, worst.status, worst.reason, source_grade, achieved, similarity, weight, candidates)


def generate_sentence(
    model: AttributeModel, grade: float, decoder: Decoder, seed: int, avoid: Collection[str]
) -> tuple[str, float, Status]:
    """Draw z_u from the prior and run steps 2 to 5 without a source."""
    noise = torch.Generator().manual_seed(seed)
    pool: list[tuple[bool, float, str, float]] = []
    for attempt in range(MAX_PASSES):
        z_f = torch.randn(1, model.architecture.latent_size, generator=noise).to(model.device)
        drafts = model.decode(decoder, model.z_s_at(z_f, grade), "", False, GENERATED_CANDIDATES, FREE, seed + attempt)
        drafts = [(text, log_prob) for text, log_prob in drafts if not _GARBLED.search(text)]
        for (text, log_prob), achieved in zip(drafts, model.grades([text for text, _ in drafts]), strict=True):
            # Likelihood for each word, or the shortest stock phrase would always win.
            candidate = Candidate(text, text, 10 * log_prob / (len(text.split()) + 1), achieved)
            pool.append((text in avoid, cost(model.attribute, candidate, grade), text, achieved))
        if pool and not min(pool)[0] and reaches(model.attribute, min(pool)[3], grade):
            break
    if not pool:
        raise RequestError("generation_failed", f"{model.id} wrote no whole sentence; try another seed")
    _, _, text, achieved = min(pool)
    return text, achieved, "rewritten" if reaches(model.attribute, achieved, grade) else "approximate"
