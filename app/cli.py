"""The `ctvae` command. Each command imports what it needs, so that `--help` is instant."""

import asyncio
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from model.errors import CtvaeError

if TYPE_CHECKING:
    from app.schemas import Result
    from app.settings import Settings

cli = typer.Typer(
    help="Rewrite English text at a chosen strength of an attribute.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Text = Annotated[str, Argument(help="The text, or - to read standard input.")]
Name = Annotated[str, Option(help="sentiment, formality, toxicity, or one that you trained.")]
Grade = Annotated[float, Option(help="A place on the attribute's scale.")]
Keep = Annotated[list[str] | None, Option(help="A string that must survive; repeat for more.")]
Mode = Annotated[Literal["opinion", "tone"], Option(help="With tone, nothing stated may change.")]
OnMiss = Annotated[Literal["nearest", "error"], Option(help="What to do when the grade is not reached.")]
Decoder = Annotated[Literal["editor", "paper"], Option()]
Checkpoints = Annotated[Path | None, Option(help="A folder of extra attributes.")]
Encoding = Annotated[str | None, Option(help="For a file that is not UTF-8, UTF-16 or Windows-1252.")]
HasHeader = Annotated[bool, Option(help="A table without one has the columns 1, 2, 3 and so on.")]
TextColumn = Annotated[str | None, Option(help="The column of texts.")]
ScoreColumn = Annotated[str | None, Option(help="The column of scores.")]
LabelColumn = Annotated[str | None, Option(help="The column of labels.")]
Labels = Annotated[str | None, Option(help="The labels from low to high, such as calm,cross,furious.")]
ScoreRange = Annotated[
    tuple[float, float] | None, Option(metavar="LOW HIGH", help="The scores of the lowest and the highest grade.")
]
Clip = Annotated[bool, Option("--clip", help="Move scores beyond the scale to its ends.")]
AsJson = Annotated[bool, Option("--json", help="Print the response as the service would.")]


def _settings(**flags: Any) -> "Settings":
    from pydantic import ValidationError

    from app.settings import Settings

    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise CtvaeError(f"the setting CTVAE_{str(problem['loc'][0]).upper()} is not valid: {problem['msg']}") from None


def _ask(route: str, checkpoints: Path | None, **fields: Any) -> Any:
    from app import schemas
    from app.runner import ask_once
    from app.service import Service

    if fields.get("text") == "-":
        fields["text"] = sys.stdin.buffer.read().decode(errors="surrogateescape").removesuffix("\n")
    kind = getattr(schemas, f"{route.title()}Request")
    given = {name: value for name, value in fields.items() if value is not None}
    return asyncio.run(ask_once(_settings(checkpoints=checkpoints), getattr(Service, route), kind, **given))


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def _warn_of_miss(result: "Result") -> None:
    if result.reason:
        print(f"approximate: {result.achieved_grade:g} for grade {result.grade:g} ({result.reason})", file=sys.stderr)


@cli.command()
def serve(
    host: Annotated[str | None, Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, Option(show_default="8000")] = None,
    checkpoints: Checkpoints = None,
) -> None:
    """Serve the REST API."""
    settings = _settings(host=host, port=port, checkpoints=checkpoints)
    from app import runner

    asyncio.run(runner.serve(settings))


@cli.command()
def rewrite(
    text: Text,
    attribute: Name,
    grade: Grade,
    keep: Keep = None,
    mode: Mode = "opinion",
    on_miss: OnMiss = "nearest",
    decoder: Decoder = "editor",
    seed: int | None = None,
    checkpoints: Checkpoints = None,
    as_json: AsJson = False,
) -> None:
    """Rewrite a text at one grade."""
    options = {"keep": keep, "mode": mode, "on_miss": on_miss, "decoder": decoder, "seed": seed}
    result = _ask("rewrite", checkpoints, text=text, attribute=attribute, grade=grade, **options)
    print(result.model_dump_json() if as_json else result.text)
    _warn_of_miss(result)


@cli.command()
def variants(
    text: Text,
    attribute: Name,
    grade: Annotated[list[float] | None, Option(help="Repeat for more; the default is every whole grade.")] = None,
    keep: Keep = None,
    mode: Mode = "opinion",
    seed: int | None = None,
    checkpoints: Checkpoints = None,
    as_json: AsJson = False,
) -> None:
    """Rewrite a text at every grade."""
    options = {"grades": grade, "keep": keep, "mode": mode, "seed": seed}
    answer = _ask("variants", checkpoints, text=text, attribute=attribute, **options)
    print(answer.model_dump_json() if as_json else "\n".join(f"{v.grade:+g}\t{v.text}" for v in answer.variants))
    for result in answer.variants:
        _warn_of_miss(result)


@cli.command()
def generate(
    attribute: Name,
    grade: Grade,
    count: int = 1,
    decoder: Decoder = "editor",
    seed: int | None = None,
    checkpoints: Checkpoints = None,
    as_json: AsJson = False,
) -> None:
    """Write new sentences at a grade."""
    answer = _ask("generate", checkpoints, attribute=attribute, grade=grade, count=count, decoder=decoder, seed=seed)
    print(answer.model_dump_json() if as_json else "\n".join(sentence.text for sentence in answer.sentences))


@cli.command()
def bulk(
    source: Annotated[Path, Argument(metavar="IN", help="A CSV, TSV, JSON Lines or text file.")],
    out: Annotated[Path, Argument(metavar="OUT", help="The file to write. Repeat the command to resume.")],
    attribute: Name,
    grade: Grade,
    column: Annotated[str | None, Option(help="The column to rewrite.", show_default="text")] = None,
    url: Annotated[str | None, Option(help="A running service; without it, the models are loaded here.")] = None,
    api_key: Annotated[str | None, Option(envvar="CTVAE_API_KEY", help="For the service at --url.")] = None,
    keep: Keep = None,
    mode: Mode = "opinion",
    on_miss: OnMiss = "nearest",
    decoder: Decoder = "editor",
    seed: int | None = None,
    concurrency: Annotated[int, Option(min=1, max=64, help="Rows in flight.")] = 8,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace any OUT, or an unfinished run of it.")] = False,
    encoding: Encoding = None,
    header: HasHeader = True,
    checkpoints: Checkpoints = None,
) -> None:
    """Rewrite a column of a file."""
    from app.bulk.run import Task, run

    options = {"keep": keep, "mode": mode, "on_miss": on_miss, "decoder": decoder, "seed": seed}
    fields = {"attribute": attribute.lower(), "grade": grade, **options}
    task = Task(source, out, fields, column, encoding, header, concurrency, overwrite)
    if url is not None:
        from app.bulk.remote import with_service

        run(task, partial(with_service, url, api_key))
    else:
        from app.bulk.local import with_models

        run(task, partial(with_models, _settings(checkpoints=checkpoints)))


def _leads() -> bool:
    """Under torchrun, one process speaks for all."""
    return os.environ.get("RANK", "0") == "0"


def _say_once(line: str) -> None:
    if _leads():
        _say(line)


def _announce(out: Path) -> None:
    if _leads():
        print(f"Wrote {out}. Serve it with: ctvae serve --checkpoints {out}")


@cli.command()
def train(
    data: Annotated[list[Path], Argument(help="CSV, TSV or JSON Lines files, or folders of them.")],
    attribute: Annotated[str, Option(help="The name to serve it under.")],
    out: Annotated[Path, Option(help="The checkpoint's folder. Repeat the command to resume.")],
    preset: Literal["default", "quick", "tiny", "paper"] = "default",
    max_grade: Annotated[int | None, Option(help="Grades run from minus this to this.")] = None,
    seed: int = 0,
    init: Annotated[Path | None, Option(help="Train this checkpoint's editor further.")] = None,
    verdicts: Annotated[list[Path] | None, Option(help="A file or folder of rewrites judged fit or unfit.")] = None,
    verdict_share: Annotated[float, Option(min=0, max=1, help="Of the editor's examples, at most.")] = 0.6,
    reversible: Annotated[bool, Option(help="Off, two networks replace the flow: the paper's CTVAE-NR.")] = True,
    scorer_steps: Annotated[int | None, Option(min=1)] = None,
    rescore_steps: Annotated[int | None, Option(min=1, help="With --init, train its scorer further too.")] = None,
    vae_steps: Annotated[int | None, Option(min=1)] = None,
    editor_steps: Annotated[int | None, Option(min=0, help="0 keeps the editor of --init.")] = None,
    text_column: TextColumn = None,
    score_column: ScoreColumn = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    score_range: ScoreRange = None,
    clip: Clip = False,
    encoding: Encoding = None,
    header: HasHeader = True,
    dry_run: Annotated[bool, Option("--dry-run", help="Report what the data holds, and stop.")] = False,
) -> None:
    """Train a checkpoint from ladders, pairs and rated text."""
    from training.data import DataOptions, read_attribute, read_corpus, read_verdicts

    start = None
    if init:
        from model.checkpoint import load_checkpoint

        start = load_checkpoint(init)
    known = start.manifest.attribute if start else None
    order = tuple(labels.split(",")) if labels else ()
    options = DataOptions(text_column, score_column, label_column, order, score_range, clip, encoding, header)
    scale = read_attribute(data, attribute, max_grade, known)
    corpus = read_corpus(data, scale, options, _say_once)
    judged = read_verdicts(verdicts or [], scale, _say_once)
    if dry_run:
        return
    from training import pipeline  # only now, so that unfit data is refused before torch loads
    from training.presets import PRESETS

    steps = {"scorer_steps": scorer_steps, "vae_steps": vae_steps, "editor_steps": editor_steps}
    steps["rescore_steps"] = rescore_steps
    settings = PRESETS[preset].model_copy(update={name: count for name, count in steps.items() if count is not None})
    shape = settings.architecture.model_copy(update={"reversible": reversible})
    settings = settings.model_copy(update={"architecture": shape, "verdict_share": verdict_share})
    pipeline.train(corpus, settings, out, seed, start, judged)
    _announce(out)


@cli.command()
def train_reviewer(
    checkpoint: Annotated[Path, Argument(help="A checkpoint's folder. If it has a reviewer, that is trained further.")],
    verdicts: Annotated[list[Path], Argument(help="Files or folders of rewrites judged fit or unfit.")],
    out: Annotated[Path, Option(help="The new checkpoint's folder. Repeat the command to resume.")],
    steps: Annotated[int, Option(min=1, help="Of eight verdicts each.")] = 1000,
    seed: int = 0,
) -> None:
    """Teach a checkpoint which of its rewrites are fit to send."""
    from model.catalog import read_manifest
    from training.data import read_verdicts

    judged = read_verdicts(verdicts, read_manifest(checkpoint).attribute, _say_once)  # before torch is imported
    from model.checkpoint import load_checkpoint
    from training import reviewer

    reviewer.train_reviewer(load_checkpoint(checkpoint), judged, out, steps, seed)
    _announce(out)


@cli.command()
def evaluate(
    checkpoint: Annotated[str, Argument(help="A checkpoint's folder, or an attribute's name.")],
    data: Annotated[list[Path], Argument(help="Labelled files as for train, or folders with test files.")],
    report: Annotated[Path, Option(help="The folder for report.json and report.html.")],
    limit: Annotated[int, Option(min=4, help="Sentences to rewrite, and as many to generate.")] = 200,
    ladders: Annotated[int, Option(min=1, help="Sentences to rewrite at every grade.")] = 16,
    judge_data: Annotated[list[Path] | None, Option(help="Labelled rows for the judge; repeat for more.")] = None,
    judge_rows: Annotated[int, Option(min=30, help="The most that the judge learns from.")] = 2000,
    decoder: Decoder = "editor",
    sampling: Annotated[Literal["wide", "free"] | None, Option(help="How the paper's ten samples are drawn.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
    text_column: TextColumn = None,
    score_column: ScoreColumn = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    score_range: ScoreRange = None,
    clip: Clip = False,
    encoding: Encoding = None,
    header: HasHeader = True,
    checkpoints: Checkpoints = None,
) -> None:
    """Measure a checkpoint as the paper does, and by an independent judge."""
    from training.data import DataOptions
    from training.evaluation import report as pages
    from training.evaluation.cases import read_split
    from training.evaluation.settings import Settings, locate

    found = locate(checkpoint, _settings(checkpoints=checkpoints).checkpoints)
    order = tuple(labels.split(",")) if labels else ()
    options = DataOptions(text_column, score_column, label_column, order, score_range, clip, encoding, header)
    plan = Settings(limit=limit, ladders=ladders, judge_rows=judge_rows, seed=seed, decoder=decoder, sampling=sampling)
    split = read_split(data, judge_data or [], found.attribute, options, plan, _say)
    pages.prepare(report)
    from training.evaluation import run  # only now, so that unfit data is refused before torch loads

    figures = run.evaluate(found.folder, split, plan)
    pages.write_report(figures, report)
    print(f"{pages.summary(figures)}\nWrote {report / pages.HTML_NAME} and {report / pages.JSON_NAME}.")


def main() -> None:
    try:
        cli()
    except CtvaeError as error:
        sys.exit(f"error: {error}")
