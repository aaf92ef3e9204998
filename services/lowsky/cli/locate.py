"""`lowsky locate`."""

import json
import os
from pathlib import Path

import click

from lowsky.core.errors import LowskyError

FIRST = ("lat", "lon", "error_m")


def numbers(text: str, separator: str, example: str) -> tuple[float, float]:
    try:
        first, second = map(float, text.strip("()[] ").lower().split(separator))
    except ValueError:
        raise click.BadParameter(f"should be two numbers, such as {example} (found {text!r})") from None
    return first, second


@click.command()
@click.argument("photo", type=Path)
@click.option(
    "--pixel",
    "pixels",
    metavar="X,Y",
    multiple=True,
    required=True,
    type=lambda text: numbers(text, ",", "2000,1125"),
    help="From the top-left corner of the picture as displayed. May be repeated.",
)
@click.option("--dem", metavar="FILE", type=Path, help="A terrain model, as a GeoTIFF.")
@click.option("--route", metavar="FILE", type=Path, help="A line to measure distance and chainage against.")
@click.option("--config", metavar="SITE.yaml", type=Path, help="The site's settings.")
def locate(
    photo: Path, pixels: list[tuple[float, float]], dem: Path | None, route: Path | None, config: Path | None
) -> None:
    """Say where on the map a photo's pixels are.

    Prints a line of JSON for each pixel: lat, lon, error_m (a 95% radius) and whatever else is known. A pixel
    that can't be placed gets only the reason, and the exit status is 1 if none can.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin

    from lowsky.embedded.locating import locate

    places = locate(photo, pixels, config=config, dem=dem, route=route)
    for place in places:
        fields = dict.fromkeys(FIRST) | place.place_fields()
        click.echo(json.dumps({key: value for key, value in fields.items() if value is not None}))
    if all(place.lat is None for place in places):
        raise LowskyError(f"{photo}: {places[0].position_note}")
