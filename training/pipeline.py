"""`ctvae train`: every phase in order, from a corpus to a checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from model.adapter import deltas, load_adapted, load_deltas
from model.checkpoint import Checkpoint, Weights
from model.config import Calibration, Manifest
from model.ctvae import CTVAE
from model.editor import Editor
from model.errors import DataError
from model.flow import with_z_a
from model.pretrained import compute_dtype
from training.ablation import ablation_preset, replace_flow
from training.data import REPORTED, TONE, Corpus, Rated, Rows, Verdicts
from training.editor_phase import editor_loss, fit_first, train_editor, train_reader
from training.examples import Example, draw_contrasts, draw_examples
from training.features import Features, extract_features
from training.int8 import hasten
from training.latent_phase import build_vocabulary, calibrate_z_a, train_flow, train_vae
from training.loop import Run, draw
from training.presets import Preset
from training.rescore import ANCHORS, refit_posterior
from training.rounds import run_round
from training.scorer_phase import calibrate_scores, grade_miss, train_scorer
from training.unpaired_phase import Space, train_without_pairs

MIN_HELD_OUT = 20  # with fewer, calibration uses the training rows


@dataclass(frozen=True)
class Latent:
    """The frozen latent space that the editor is trained in."""

    vae: CTVAE
    calibration: Calibration
    features: Features

    @torch.no_grad()
    def z_f(self, texts: Sequence[str]) -> Tensor:
        z_f: Tensor = self.vae.flow(self.vae.posterior(self.features.states[self.features.rows(texts)].float())[0])[0]
        return z_f

    @torch.no_grad()
    def z_s(self, examples: Sequence[Example]) -> Tensor:
        z_a = torch.tensor(self.calibration.grade_to_z_a([example.grade for example in examples]))
        return self.vae.flow.inverse(with_z_a(self.z_f([example.anchor for example in examples]), z_a))


def _pairs(rows: Rows) -> list[tuple[str, str]]:
    ends = [(ladder.texts[-1], ladder.texts[0]) for ladder in rows.ladders]
    return ends + [(pair.source, pair.target) for pair in rows.pairs]


def _validation(corpus: Corpus) -> list[Rated]:
    held_out = corpus.held_out.sentences()
    return held_out if len(held_out) >= MIN_HELD_OUT else corpus.train.sentences()


def _fit_latent(run: Run, corpus: Corpus, features: Features, preset: Preset) -> Latent:
    attribute, checks = corpus.attribute, _validation(corpus)
    to_grade = calibrate_scores(attribute, features.scores[features.rows(rated.text for rated in checks)], checks)

    def view(sentences: Sequence[Rated]) -> tuple[Tensor, Tensor]:
        rows = features.rows(rated.text for rated in sentences)
        grades = to_grade(features.scores[rows].cpu()) if preset.graded else [sum(r.bounds) / 2 for r in sentences]
        return features.states[rows].float(), torch.tensor(grades, device=run.device).float() / attribute.max_grade

    sentences = corpus.train.sentences()
    texts = [rated.text for rated in sentences]
    states, strength = view(sentences)
    run.random("vae")
    vae = CTVAE(preset.architecture, states.shape[1], build_vocabulary(texts, attribute, preset.vocabulary))
    train_vae(run, vae.to(run.device), texts, states, strength, attribute, preset)
    train_flow(run, vae, states, strength, preset)
    load_deltas(vae, deltas(vae))  # round to the 16 bits that will be served
    states, strength = view(checks)
    with torch.no_grad():
        z_a = vae.flow(vae.posterior(states)[0])[0][:, -1]
    threshold = preset.min_similarity
    if threshold is None:  # nearly every pair that keeps its content passes, even from one end to the other
        pairs = _pairs(corpus.train)
        threshold = float(features.similarity(*zip(*pairs, strict=True)).quantile(0.03)) if pairs else 0.5
    calibration = Calibration(
        score_to_grade=to_grade,
        grade_to_z_a=calibrate_z_a(attribute, z_a, strength, preset.graded),
        min_similarity=round(threshold, 2),
        has_tone=any(ladder.domain in (REPORTED, TONE) for ladder in corpus.train.ladders),
    )
    return Latent(vae, calibration, features)


def _keep_latent(run: Run, corpus: Corpus, features: Features, preset: Preset, init: Checkpoint) -> Latent:
    vae = CTVAE(preset.architecture, features.states.shape[1], init.words).to(run.device)
    load_deltas(vae, init.weights["vae"])
    calibration = init.manifest.calibration
    if preset.rescore_steps:
        checks = _validation(corpus)
        to_grade = calibrate_scores(corpus.attribute, features.scores[features.rows(r.text for r in checks)], checks)
        refit_posterior(run, vae, init, features, to_grade)
        calibration = calibration.model_copy(update={"score_to_grade": to_grade})
    return Latent(vae, calibration, features)


def _fit_editor(
    run: Run, corpus: Corpus, verdicts: Verdicts, latent: Latent, preset: Preset, scorer: Weights, start: Weights | None
) -> tuple[Weights, dict[str, float | None]]:
    """The editor's weights and its held-out figures."""
    shape, features = preset.architecture, latent.features
    assert shape.editor_base
    chance = run.random("editor")
    network = load_adapted(shape.editor_base, shape.editor_rank, compute_dtype(run.device))
    editor = Editor(shape.editor_base, shape.latent_size, network).to(run.device)
    hasten(editor.network, run.device)
    if start:
        load_deltas(editor, start)
    else:
        z_f = latent.z_f(list(features.index))
        train_reader(run, editor, latent.vae.flow, z_f, latent.calibration.grade_to_z_a, preset.flow_steps)
    if not _pairs(corpus.train):
        read = partial(extract_features, run, corpus.attribute, shape, scorer)
        space = Space(read, latent.calibration.score_to_grade, lambda seen, e: replace(latent, features=seen).z_s(e))
        loss = train_without_pairs(run, editor, corpus, space, preset)
        return deltas(editor), {"editor_loss": loss}
    grades = dict(zip(features.index, latent.calibration.score_to_grade(features.scores.cpu()).tolist(), strict=True))
    count = preset.editor_steps * preset.batch_size
    contrasts = draw_contrasts(verdicts.train, grades, int(preset.verdict_share * count), chance)
    examples = draw_examples(corpus.train, corpus.attribute, grades, count - len(contrasts), chance)
    if contrasts:
        examples = chance.sample(examples + contrasts, count)
    train_editor(run, editor, examples, latent.z_s(examples), preset, rate=3e-4 if contrasts else 5e-4)
    checks = draw_examples(corpus.held_out, corpus.attribute, grades, 8 * preset.batch_size, run.random("checks"))
    figures = {"editor_loss": round(editor_loss(editor, checks, latent.z_s(checks)), 3) if checks else None}
    if checks := draw_contrasts([row for row in verdicts.held_out if row.unfit], grades, 8 * preset.batch_size, chance):
        figures["fit_first"] = round(fit_first(editor, checks, latent.z_s(checks)), 3)
    return deltas(editor), figures


def _validate(corpus: Corpus, latent: Latent) -> dict[str, Any]:
    checks = _validation(corpus)
    texts = [rated.text for rated in checks]
    grades = torch.tensor(latent.calibration.score_to_grade(latent.features.scores[latent.features.rows(texts)].cpu()))
    labels = torch.tensor([sum(rated.bounds) / 2 for rated in checks])
    return {
        "held_out_sentences": len(corpus.held_out.sentences()),
        "grade_error": round(float(grade_miss(grades, checks).mean()), 3),
        "z_a_correlation": round(float(torch.corrcoef(torch.stack([latent.z_f(texts)[:, -1].cpu(), labels]))[0, 1]), 3),
    }


def _run_phases(
    run: Run, corpus: Corpus, verdicts: Verdicts, preset: Preset, recipe: dict[str, Any], init: Checkpoint | None
) -> Checkpoint:
    scorer = init.weights["scorer"] if init else None
    if not scorer or preset.rescore_steps:
        scorer = train_scorer(run, corpus, preset, scorer, verdicts.rated(corpus.attribute))
    weights = {"scorer": scorer}
    if init and preset.architecture.reviewer_rank:
        weights["reviewer"] = init.weights["reviewer"]
    keeps_flow = init and init.manifest.architecture.reversible == preset.architecture.reversible
    keeps_editor = not preset.editor_steps
    needed = replace(corpus.train, rated=[]) if keeps_flow else corpus.train  # the editor needs no features of it
    texts = [rated.text for rated in (*needed.sentences(), *corpus.held_out.sentences())] + verdicts.texts()
    texts += [text for rows in (corpus.train, corpus.held_out) for pair in _pairs(rows) for text in pair]
    if keeps_flow and keeps_editor:
        texts = draw(texts, ANCHORS, run.random("anchors"))
    texts += [rated.text for rated in _validation(corpus)]
    features = extract_features(run, corpus.attribute, preset.architecture, weights["scorer"], texts)
    if init and not keeps_flow:
        latent = Latent(*replace_flow(run, init, needed.sentences(), _validation(corpus), features, preset), features)
    elif init:
        latent = _keep_latent(run, corpus, features, preset, init)
    else:
        latent = _fit_latent(run, corpus, features, preset)
    weights["vae"] = deltas(latent.vae)
    figures = _validate(corpus, latent)
    run.progress.console.print(f"validation: {figures}")
    if preset.architecture.editor_base and init and keeps_editor:
        weights["editor"] = init.weights["editor"]
    elif preset.architecture.editor_base:
        start = init.weights.get("editor") if init else None
        weights["editor"], more = _fit_editor(run, corpus, verdicts, latent, preset, weights["scorer"], start)
        figures |= more
    manifest = Manifest(
        attribute=corpus.attribute,
        architecture=preset.architecture,
        calibration=latent.calibration,
        recipe=[*(init.manifest.recipe if init else []), recipe | {"validation": figures}],
    )
    return Checkpoint(manifest, latent.vae.gru.words, weights)


def train(
    corpus: Corpus,
    preset: Preset,
    out: Path,
    seed: int = 0,
    init: Checkpoint | None = None,
    verdicts: Verdicts | None = None,
) -> Manifest:
    """With `init`, keep its scorer and latent space and train its editor further, or for CTVAE-NR replace its flow."""
    if preset.rescore_steps and not (init and preset.architecture.reversible):
        raise DataError("--rescore-steps trains a checkpoint's scorer further: it needs --init, and keeps the flow")
    if not (preset.editor_steps or preset.rescore_steps):
        raise DataError("--editor-steps 0 keeps a checkpoint's editor: it needs --init and --rescore-steps")
    if init and not preset.architecture.reversible:
        preset = ablation_preset(preset, init)
    elif init:
        preset = preset.model_copy(update={"architecture": init.manifest.architecture})
    rows, verdicts = corpus.train, verdicts or Verdicts()
    if verdicts.files and preset.editor_steps and not (preset.architecture.editor_base and _pairs(rows)):
        raise DataError(
            "--verdicts trains the editor beside ladders or pairs: it needs some, and a model with an editor"
        )
    if preset.max_rows:
        kinds: list[list[Any]] = [rows.ladders, rows.rated, rows.pairs]
        rows = Rows(*(kind[:: -(-len(kind) // preset.max_rows) or 1] for kind in kinds))
        corpus = replace(corpus, train=rows)
    recipe = {
        "data": corpus.files + verdicts.files,
        "seed": seed,
        "settings": preset.model_dump(exclude={"architecture"}),
    }
    plan = [corpus.attribute.model_dump(), preset.architecture.model_dump(), init.checksum if init else None]

    def work(run: Run) -> Checkpoint:
        counts = f"{len(rows.ladders)} ladders, {len(rows.pairs)} pairs and {len(rows.rated)} rated texts"
        run.progress.console.print(f"training on {counts}")
        return _run_phases(run, corpus, verdicts, preset, recipe, init)

    return run_round(out, seed, recipe | {"model": plan}, work)
