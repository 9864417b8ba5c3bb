"""Writes the figures as JSON, and as one HTML page that needs no other file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from model.errors import DataError

JSON_NAME, HTML_NAME = "report.json", "report.html"


def prepare(folder: Path) -> None:
    """Fail now, not after minutes of work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (probe := folder / f".{JSON_NAME}.partial").touch()
        probe.unlink()
    except OSError as error:
        raise DataError(f"cannot write a report to the folder {folder}: {error.strerror}") from error


def render(figures: Mapping[str, Any]) -> str:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters["fixed"] = lambda value, places=2: "–" if value is None else f"{value:z.{places}f}".replace("-", "−")
    pages.filters["signed"] = lambda grade: f"{grade:+g}".replace("-", "−") if grade else "0"
    return pages.get_template("report.html").render(figures)


def write_report(figures: Mapping[str, Any], folder: Path) -> None:
    text = json.dumps(figures, indent=1, ensure_ascii=False, allow_nan=False)
    (folder / JSON_NAME).write_text(text + "\n", encoding="utf-8")
    (folder / HTML_NAME).write_text(render(figures), encoding="utf-8")


def summary(figures: Mapping[str, Any]) -> str:
    lines = [f"{figures['model']:<32}{'paper':>7}{'judge':>7}"]
    for name in ("controlled_generation", "style_inversion", "related_content"):
        both = figures["protocol"][name]
        lines.append(f"{name.replace('_', ' '):<32}{both['paper']['share']:>7.2f}{both['judge']['share']:>7.2f}")
    lines += [
        f"{'z_a correlation':<32}{figures['latent']['z_a_correlation']:>7.2f}",
        f"{'served rewrites moved as asked':<32}{figures['rewrites']['served']['moved']['share']:>14.2f}",
        f"{'accuracy on the labels':<32}{figures['judge']['classifier_accuracy']['share']:>7.2f}"
        f"{figures['judge']['accuracy']['share']:>7.2f}",
    ]
    return "\n".join(lines)
