"""`lowsky calibrate`."""

import json
import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lowsky.cli.locate import numbers
from lowsky.core.errors import LowskyError
from lowsky.core.wording import printable

if TYPE_CHECKING:
    from lowsky.geo.landmarks import Fit, Landmark

SHOWN = (
    *("lat", "lon", "above_ground_m", "above_sea_m", "above_ellipsoid_m", "yaw", "pitch", "roll"),
    *("horizontal_fov", "focal_35mm", "calibration", "angle_error", "position_error_m"),
)


@click.command()
@click.argument("landmarks", metavar="LANDMARKS.csv", type=Path)
@click.option(
    "--size",
    metavar="WxH",
    required=True,
    type=lambda text: numbers(text, "x", "1920x1080"),
    help="Of the picture in which the pixels were picked.",
)
@click.option(
    "--at", metavar="LAT,LON", type=lambda text: numbers(text, ",", "52.5,13.4"), help="The camera's place."
)
@click.option("--above-ground", metavar="M", type=float, help="The camera's height above the ground.")
@click.option("--above-sea", metavar="M", type=float, help="The camera's height above sea level.")
@click.option("--fov", metavar="DEGREES", type=float, help="The camera's horizontal field of view.")
@click.option("--dem", metavar="FILE", type=Path, help="A terrain model, for landmarks without heights.")
@click.option("--config", metavar="SITE.yaml", type=Path, help="Takes what is known of the camera from here.")
@click.option("--source", metavar="NAME", default="", help="The feed or source in that file.")
@click.option(
    "--landmark-error",
    metavar="M",
    type=click.FloatRange(0.001, 1000),
    default=2.0,
    show_default=True,
    help="How far out a landmark's coordinates may be.",
)
def calibrate(
    landmarks: Path,
    size: tuple[float, float],
    at: tuple[float, float] | None,
    above_ground: float | None,
    above_sea: float | None,
    fov: float | None,
    dem: Path | None,
    config: Path | None,
    source: str,
    landmark_error: float,
) -> None:
    """Find where a fixed camera points, from landmarks in its picture.

    The CSV has the columns x, y, lat and lon, and may have name and above_sea_m, above_ellipsoid_m or
    above_ground_m. A landmark without a height is on the ground. The field of view, the place and the height
    are solved too, unless they are stated. Prints the fit, and the settings to paste into the site's file.
    """
    from lowsky.embedded.locating import site_settings
    from lowsky.geo.ground import Ground
    from lowsky.geo.landmarks import calibrate
    from lowsky.maps.landmarks import read_landmarks

    if not all(16 <= side <= 100_000 for side in size):
        raise LowskyError("--size: each side should be from 16 to 100000 pixels")
    settings = site_settings(config, source, dem)
    given: dict[str, Any] = {"lat": at[0], "lon": at[1]} if at else {}
    if above_ground is not None or above_sea is not None:
        given |= {"above_ground_m": above_ground, "above_sea_m": above_sea, "above_ellipsoid_m": None}
    if fov is not None:
        given |= {"horizontal_fov": fov, "focal_35mm": None, "calibration": None}
    try:
        stated = replace(settings.camera, **given)
    except ValueError as error:
        raise LowskyError(str(error)) from None
    marks, ground = read_landmarks(landmarks), Ground(settings.map)
    try:
        fit = calibrate(marks, (round(size[0]), round(size[1])), stated, ground, landmark_error)
    except LowskyError as error:
        raise LowskyError(f"{landmarks}: {error}") from None
    click.echo("\n".join([*(f"# {line}".rstrip() for line in _report(marks, fit)), *_yaml(fit)]))


def _report(landmarks: list[Landmark], fit: Fit) -> list[str]:
    names = [printable(each.name)[:40] for each in landmarks]
    width = max(map(len, [*names, "landmark"]))
    lines = [f"{'landmark':{width}}  {'range':>9}  {'miss':>9}"]
    for number, (name, range_m, miss) in enumerate(zip(names, fit.ranges_m, fit.misses_px, strict=True)):
        remark = "wrong, and left out" if number == fit.dropped else "may be wrong" * (number in fit.suspects)
        missed = "behind" if math.isnan(miss) else f"{miss:.1f} px"
        lines.append(f"{name:{width}}  {range_m:7.0f} m  {missed:>9}  {remark}")
    angle, metres = fit.camera.angle_error, fit.camera.position_error_m
    lines.append(f"At 95%, a direction is good to {angle:g} degrees and the camera's place to {metres:g} m.")
    if fit.fov_error is not None:
        lines.append(
            f"The field of view is good to {fit.fov_error:.2f} degrees. Lens distortion isn't solved."
        )
    return lines


def _yaml(fit: Fit) -> list[str]:
    camera = asdict(fit.camera)
    return ["camera:", *(f"  {key}: {json.dumps(camera[key])}" for key in SHOWN if camera[key] is not None)]
