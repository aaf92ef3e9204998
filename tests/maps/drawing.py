"""Small map files, drawn along a line that runs north from 10°E 50°N."""

import json
import warnings

import numpy as np
import pyogrio
import shapely
from pyproj import Geod

GEOD = Geod(ellps="WGS84")


def at(north_m, east_m=0):
    """Longitude and latitude."""
    return list(GEOD.fwd(*GEOD.fwd(10, 50, 0, north_m)[:2], 90, east_m)[:2])


def feature(kind, coordinates, **properties):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": kind, "coordinates": coordinates},
    }


def line(*norths_m, **properties):
    return feature("LineString", [at(north) for north in norths_m], **properties)


def point(north_m, east_m=5, **properties):
    return feature("Point", at(north_m, east_m), **properties)


def geojson(folder, *features, **members):
    path = folder / "map.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features} | members))
    return path


def written(path, text):
    path.write_text(text, encoding="utf-8", newline="")
    return path


def by_gdal(path, shapes, crs="EPSG:4326", kind="Unknown", layer=None, **fields):
    columns = [
        np.array(values, object if isinstance(values[0], str) else float) for values in fields.values()
    ]
    wkb = shapely.to_wkb(np.array(shapes, object), flavor="iso")
    with warnings.catch_warnings(action="ignore"):
        pyogrio.raw.write(path, wkb, columns, list(fields), crs=crs, geometry_type=kind, layer=layer)
    return path


def look_up(route, north_m, east_m=30):
    """The line's name, the distance and the chainage, to a tenth of a metre."""
    lon, lat = at(north_m, east_m)
    found = route.nearest([lat], [lon])
    return found.line[0], round(found.distance_m[0], 1), round(found.chainage_m[0], 1)
