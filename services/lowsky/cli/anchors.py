"""`lowsky anchors`."""

import json
from pathlib import Path

import click

from lowsky.cli import labelled
from lowsky.core.errors import LowskyError
from lowsky.core.wording import count

BAR = 40  # letters, for an IoU of 1


@click.command()
@click.argument("data", type=Path)
@click.option(
    "-k", "--count", "k", type=click.IntRange(1, 30), help="How many anchors; by default, the knee."
)
@click.option(
    "--fit", metavar="PX", type=click.IntRange(1), help="Scale each picture's longer side to this first."
)
@click.option("--plot", metavar="FILE", type=Path, help="Draw the curve and the boxes as .png, .svg or .pdf.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the k-means starts.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
def anchors(data: Path, k: int | None, fit: int | None, plot: Path | None, seed: int, as_json: bool) -> None:
    """Check a data set, and fit anchors to its training boxes.

    DATA is in YOLO, COCO, Pascal VOC or DOTA form, or is video with a CSV beside each clip.
    """
    if plot:
        labelled.need("--plot", "matplotlib")
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise LowskyError(f"{plot}: the plot's name must end in .png, .svg or .pdf")

    import numpy as np

    from lowsky.training.anchors import MOST_ANCHORS, draw, fit_anchors, iou_curve, knee_of

    dataset = labelled.read(data)
    labelled.tell("note", *dataset.notes)
    sizes = np.concatenate(
        [s.boxes_xywh[:, 2:] * (fit / max(s.size_wh) if fit else 1) for s in dataset.samples]
    )
    curve = iou_curve(sizes, seed, max(MOST_ANCHORS, k or 0))
    knee = knee_of(curve[:MOST_ANCHORS])
    chosen = fit_anchors(sizes, k or knee, seed)
    if plot:
        draw(plot, sizes, chosen, curve, knee)

    listed = [[round(side, 1) for side in anchor] for anchor in chosen.tolist()]
    if as_json:
        found = {"format": 1, "boxes": len(sizes), "mean_iou_by_k": curve, "knee": knee, "anchors_wh": listed}
        click.echo(json.dumps(found))
        return
    click.echo(f"Boxes: {len(sizes):,}\n\n K  mean IoU")
    for number, iou in enumerate(curve, 1):
        click.echo(f"{number:2}  {iou:.3f}  {'#' * round(BAR * iou)}{'  knee' if number == knee else ''}")
    sides = "  ".join(f"{width:g}x{height:g}" for width, height in listed)
    click.echo(f"\n{count(len(listed), 'anchor')}, in pixels: {sides}")
