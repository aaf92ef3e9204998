"""An evaluation as one HTML page, which loads nothing."""

from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lowsky.archive.report import PAGE
from lowsky.core.wording import clock
from lowsky.training.evaluation import wording
from lowsky.training.evaluation.figures import Record

MOST_CURVES = 8


def page(result: Record) -> str:
    curves, by_score = result["curves"], result["curves"]["by_score"]
    commonest = sorted(curves["precision_by_recall"], key=lambda name: -result["by_class"][name]["objects"])
    by_recall = [("classes ignored", curves["precision_by_recall_classes_ignored"])]
    by_recall += [(name, curves["precision_by_recall"][name]) for name in commonest[: MOST_CURVES - 1]]
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(figure=wording.figure, clock=clock)
    return pages.get_template("page.html").render(
        result=result,
        wording=wording,
        style=(PAGE / "report.css").read_text("utf-8"),
        by_recall=[(name, _points((at / 100, y) for at, y in enumerate(curve))) for name, curve in by_recall],
        by_score=[
            (wording.COLUMNS[key], _points((cut["score"], cut[key]) for cut in by_score))
            for key in ("f1", "precision", "recall")
        ],
        best=max(by_score, key=lambda cut: cut["f1"]),
    )


def _points(curve: Iterable[tuple[float, float | None]]) -> str:
    """For a plot of 300 by 200."""
    return " ".join(f"{300 * x:.1f},{200 * (1 - y):.1f}" for x, y in curve if y is not None)
