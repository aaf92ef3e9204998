"""Finds a table's header, and which of its columns hold what."""

import re
from dataclasses import dataclass

from lowsky.core.errors import LowskyError
from lowsky.maps.features import plain_key

_BEFORE = "(?:gps|wgs84|point|pt|coord|utm|dd|decimal)?"
_AFTER = "(?:coord(?:inate)?|wgs84|utm|dd|dms|deg(?:rees)?|decimal|m|metres|meters|ft|feet|usft|[ne])*"
_WORDS = {
    "lon": "lon|lng|long|longitude|longtitude|longitud|longitudine|länge|längengrad",
    "lat": "lat|latitude|lattitude|latitud|latitudine|breite|breitengrad",
    "easting": "easting|eastings|east|rechtswert|ostwert",
    "northing": "northing|northings|north|hochwert|nordwert",
    "x": "x",
    "y": "y",
    "wkt": "wkt|geometry|geom|thegeom|wktgeom",
    "order": "order|seq|sequence|vertex|vertexindex|pointorder|pointno",
}
_ROLES = {role: re.compile(f"{_BEFORE}(?:{words}){_AFTER}") for role, words in _WORDS.items()}
_SHAPES = (("wkt",), ("lon", "lat"), ("easting", "northing"), ("x", "y"))


@dataclass(frozen=True)
class Columns:
    names: list[str]
    kind: str  # wkt, lon, easting or x
    shape: list[int]  # the columns that hold the coordinates
    order: int | None


def find_columns(row: list[str]) -> Columns | None:
    """None if the row isn't a header."""
    keys = [plain_key(re.sub(r"[(\[][^()\[\]]*[)\]]", "", cell[:100])) for cell in row]
    found = {
        role: [at for at, key in enumerate(keys) if form.fullmatch(key)] for role, form in _ROLES.items()
    }
    for roles in _SHAPES:
        if not all(found[role] for role in roles):
            continue
        for role in roles:
            if len(found[role]) > 1:
                both = " and ".join(repr(row[at]) for at in found[role][:2])
                raise LowskyError(f"the columns {both} both look like {role}; rename or remove one")
        return Columns(row, roles[0], [found[role][0] for role in roles], next(iter(found["order"]), None))
    return None
