"""A training's history, as a table and as a chart."""

import csv
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

TABLE, CHART = "curves.csv", "curves.svg"


def write_curves(history: list[dict[str, Any]], bundle: Path) -> None:
    with (bundle / TABLE).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(history[0]))
        writer.writeheader()
        writer.writerows(history)
    names = [name for name in ("loss", "validation", "rate") if history[0][name] is not None]
    figure = Figure(figsize=(4 * len(names), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names)), names, strict=True):
        axes.plot([row["step"] for row in history], [row[name] for row in history], marker=".")
        axes.set(title=name, xlabel="step")
    figure.savefig(bundle / CHART)
