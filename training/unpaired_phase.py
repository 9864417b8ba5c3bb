"""Phase 4 without ladders or pairs: a round on corrupted sentences, then one on the editor's own best outputs."""

import json
import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import torch
from torch import Tensor

from model.adapter import deltas
from model.beam import CLOSE, beam_sample
from model.config import Attribute, Curve
from model.editor import Editor
from model.networks import choose_networks
from model.selection import UNLIKELY_COST
from training.corruption import Corrupter
from training.data import Corpus
from training.editor_phase import editor_loss, train_editor
from training.examples import Example
from training.features import Features
from training.loop import Run
from training.made_pairs import Move, corrupt_all, examples_from, sentences_of, short_ones
from training.presets import Preset
from training.spans import Spans, keys_of

# The second round is sized by the first, so that one number sets the editor's budget.
REWRITES_PER_STEP = 3
SECOND_ROUND_SHARE = 0.25
OWN_SHARE = 0.5  # of the second round; the rest are corrupted pairs, which keep its edits varied
BEAMS = 5
CHUNK = 200  # rewrites between saves
MAX_NEW_WORDS = 1  # that are neither common nor salient

Drafts = list[tuple[str, float]]  # texts and their log-probabilities


@dataclass(frozen=True)
class Space:
    """The frozen scorer and latent space, for texts that they have not read yet."""

    read: Callable[[Iterable[str]], Features]
    to_grade: Curve
    z_s: Callable[[Features, Sequence[Example]], Tensor]

    def grades(self, features: Features) -> dict[str, float]:
        return dict(zip(features.index, self.to_grade(features.scores.cpu()).tolist(), strict=True))

    def extend(self, features: Features, texts: Iterable[str]) -> Features:
        new = set(texts) - features.index.keys()
        return features.joined(self.read(new)) if new else features


def keeps_content(spans: Spans, source: str, rewrite: str) -> bool:
    """Something changed, every content word stayed, next to none was made up, and nothing stutters."""
    before, after = keys_of(source), keys_of(rewrite)
    old, new = (Counter(key for key in keys if key not in spans.movable) for keys in (before, after))
    made_up = list((new - old).elements())
    repeats = [
        len(keys) - len(set(pairwise(keys))) + sum(a == b for a, b in pairwise(keys)) for keys in (before, after)
    ]
    return (
        before != after
        and 2 * len(after) > len(before)
        and not old - new
        and len(made_up) <= MAX_NEW_WORDS
        and all(word.isalpha() for word in made_up)
        and repeats[1] <= repeats[0]
    )


def _rewrite(run: Run, editor: Editor, preset: Preset, sources: Sequence[str], z_s: Tensor) -> list[Drafts]:
    """Decode as serving does. z_s: (sources, size)"""
    networks = choose_networks(run.device)
    served = cache(lambda: networks.editor(preset.architecture, deltas(editor)))

    @torch.no_grad()
    def decode(places: range) -> dict[str, Tensor]:
        drafts = [
            beam_sample(networks.stepper(served(), sources[i], z_s[i : i + 1], False), BEAMS, CLOSE, i) for i in places
        ]
        return {"json": torch.tensor(list(json.dumps(drafts).encode()), dtype=torch.uint8)}

    rewrites = []
    for start in run.progress.track(range(0, len(sources), CHUNK), description="rewrites"):
        stored = run.cached(f"rewrites-{start}", partial(decode, range(start, min(start + CHUNK, len(sources)))))
        rewrites += json.loads(bytes(stored["json"].tolist()))
    return rewrites


def _requests(grades: Mapping[str, float], attribute: Attribute, count: int, chance: random.Random) -> list[Example]:
    """Real sentences, each with a grade far from its own. Their targets are yet to be written."""
    requests, top = [], attribute.max_grade
    for text in chance.sample(list(grades), min(count, len(grades))):
        down = attribute.ceiling or grades[text] > chance.uniform(-top, top) / 2
        requests.append(Example(text, "", text, (-top if down else top) * chance.uniform(0.6, 1)))
    return requests


def best_moves(requests: Sequence[Example], rewrites: Sequence[Drafts], grades: Mapping[str, float]) -> list[Move]:
    """For each request the draft that best trades grade and likelihood, and the way back from it."""
    moves = []
    for request, drafts in zip(requests, rewrites, strict=True):
        if drafts:
            _, best = min((abs(grades[text] - request.grade) - UNLIKELY_COST * odds, text) for text, odds in drafts)
            direction = 1 if request.grade > grades[request.source] else -1
            moves += [Move(request.source, best, direction), Move(best, request.source, -direction)]
    return moves


def train_without_pairs(run: Run, editor: Editor, corpus: Corpus, space: Space, preset: Preset) -> float | None:
    """Returns the loss on corrupted held-out sentences."""
    attribute, say, chance = corpus.attribute, run.progress.console.print, run.random("made pairs")
    count = preset.editor_steps * preset.batch_size
    sentences = sentences_of(corpus.train.rated, chance) or [rated.text for rated in corpus.train.rated]
    short = short_ones(sentences, count)
    features = space.read(short)
    real = space.grades(features)
    spans = Spans(sentences, real)
    corrupter = Corrupter(spans)
    moves = corrupt_all(corrupter, short[: -(-2 * count // 3)], chance)  # each gives about three to choose from
    held_out = corrupt_all(corrupter, short_ones(sentences_of(corpus.held_out.rated, chance), 256), chance)
    features = space.extend(features, (text for move in (*moves, *held_out) for text in (move.source, move.target)))
    grades = space.grades(features)
    examples = examples_from(moves, grades, attribute, count, chance)
    if not examples:
        say("warning: no span in this data moves the grade, so the editor learns only to copy; it needs more text")
        examples = [Example(text, text, text, grade) for text, grade in real.items()]
    say(f"made {len({(e.source, e.target) for e in examples if e.source}):,} pairs from {len(short):,} sentences")
    train_editor(run, editor, examples, space.z_s(features, examples), preset)

    requests = _requests(real, attribute, REWRITES_PER_STEP * preset.editor_steps, chance)
    rewrites = _rewrite(run, editor, preset, [request.source for request in requests], space.z_s(features, requests))
    rewrites = [
        [draft for draft in drafts if keeps_content(spans, request.source, draft[0])]
        for request, drafts in zip(requests, rewrites, strict=True)
    ]
    features = space.extend(features, (text for drafts in rewrites for text, _ in drafts))
    grades = space.grades(features)
    own = best_moves(requests, rewrites, grades)
    say(f"{len(own) // 2:,} of the editor's {len(requests):,} rewrites changed a sentence and kept its content")
    count = int(SECOND_ROUND_SHARE * count)
    examples = examples_from(own, grades, attribute, min(int(OWN_SHARE * count), len(own)), chance)
    examples += examples_from(moves, grades, attribute, count - len(examples), chance)
    if examples:
        chance.shuffle(examples)
        train_editor(run, editor, examples, space.z_s(features, examples), preset, "editor-again", rate=3e-4)
    checks = examples_from(held_out, grades, attribute, min(len(held_out), 8 * preset.batch_size), chance)
    return round(editor_loss(editor, checks, space.z_s(features, checks)), 3) if checks else None
