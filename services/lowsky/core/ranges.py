"""Checks for settings. Each error starts with the key's name, and core.site adds where the key is."""

Polygon = tuple[tuple[float, float], ...]  # corners as (x, y) in the displayed picture's pixels


def check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    for key, (least, most) in ranges.items():
        value = getattr(settings, key)
        if value is not None and not least <= value <= most:
            raise ValueError(f"{key}: should be from {least:g} to {most:g} (found {value:g})")


def check_polygon(key: str, polygon: Polygon) -> None:
    if len(set(map(tuple, polygon))) < 3:
        raise ValueError(f"{key}: a polygon needs at least 3 different corners")
    if all(0 <= value <= 1 for corner in polygon for value in corner):
        raise ValueError(f"{key}: corners should be pixels, not fractions of the picture")


def holds(polygon: Polygon, x: float, y: float) -> bool:
    edges = zip(polygon, (*polygon[1:], polygon[0]), strict=True)
    crossings = sum(
        (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0) for (x0, y0), (x1, y1) in edges
    )
    return crossings % 2 == 1
