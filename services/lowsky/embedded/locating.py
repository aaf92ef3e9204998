"""Places pixels of one photo on the map."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.core.place import Place
from lowsky.core.settings import Settings
from lowsky.fusion.atlas import Atlas
from lowsky.telemetry.flight import Flight

type Name = str | os.PathLike[str]


def locate(
    photo: Name,
    pixels: Iterable[tuple[float, float]],
    *,
    config: Name | Settings | None = None,
    dem: Name | None = None,
    route: Name | None = None,
) -> list[Place]:
    """Where the ground that each pixel shows is. The photos beside it check its heading.

    A place that the inputs can't support has no `lat`, and its `position_note` says why.

    Args:
        photo: A picture with its EXIF and XMP tags, or one from a camera that `config` describes.
        pixels: Each is (x, y), from the top-left corner of the picture as displayed.
        config: A site's YAML file, or its settings.
        dem: A terrain model, as a GeoTIFF.
        route: A line to measure distance and chainage against.

    Raises:
        LowskyError: A file can't be used, or a pixel is outside the picture.
    """
    path, pixels = Path(photo), list(pixels)
    settings = site_settings(config, path, dem, route)
    atlas = Atlas(settings)
    taken = Flight({path, *_beside(path)}, settings).photo(path)
    width, height = taken.size_wh
    for x, y in pixels:
        if not (math.isfinite(x + y) and 0 <= x <= width and 0 <= y <= height):
            raise LowskyError(f"{path}: pixel {x:g},{y:g} is outside the picture, which is {width}x{height}")
    places = atlas.ground.locate(settings.camera.complete(taken.pose), taken.size_wh, pixels)
    return [atlas.place(place) for place in places]


def site_settings(
    config: Name | Settings | None, source: Name, dem: Name | None, route: Name | None = None
) -> Settings:
    if config is None or isinstance(config, Settings):
        settings = config or Settings()
    else:
        from lowsky.core.site import load_site  # the validator is slow to load
        from lowsky.video.urls import public_name

        settings = load_site(Path(config), public_name).settings_for(os.fspath(source))
    files = {key: str(Path(name).absolute()) for key, name in (("dem", dem), ("route", route)) if name}
    return replace(settings, map=replace(settings.map, **files))  # type: ignore[arg-type]


def _beside(photo: Path) -> list[Path]:
    suffixes = {photo.suffix.lower(), ".jpg", ".jpeg"}
    return [path for path in photo.parent.glob("*") if path.suffix.lower() in suffixes and path.is_file()]
