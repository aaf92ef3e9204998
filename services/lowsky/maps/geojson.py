"""Reads GeoJSON. GDAL isn't used, since it would follow a link to a coordinate system."""

import json
from typing import Any

from lowsky.core.errors import LowskyError
from lowsky.maps.features import Feature, vertices


def read_geojson(content: bytes) -> list[Feature]:
    try:
        return _features(json.loads(content), None)
    except json.JSONDecodeError as error:
        raise LowskyError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise
    except ValueError:
        raise LowskyError("holds a number of thousands of digits") from None
    except RecursionError:
        raise LowskyError("is nested too deeply") from None


def _features(node: Any, crs: str | None) -> list[Feature]:
    if isinstance(node, dict) and "type" in node:
        crs = _declared_crs(node) or crs
        node = node.get("features") if node["type"] == "FeatureCollection" else [node]
    if not isinstance(node, list):
        raise LowskyError("isn't GeoJSON: it should hold a FeatureCollection, a Feature or a geometry")
    features = []
    for number, member in enumerate(node, 1):
        try:
            features += [_feature(member, crs)] if member is not None else []
        except AttributeError, LookupError, OverflowError, TypeError, ValueError:
            raise LowskyError(
                f"feature {number}: should have a geometry with a type and [longitude, latitude] coordinates"
            ) from None
    return features


def _feature(node: Any, crs: str | None) -> Feature:
    geometry = node.get("geometry") if "geometry" in node or node["type"] == "Feature" else node
    crs = _declared_crs(geometry or {}) or _declared_crs(node) or crs
    feature = Feature(dict(node.get("properties") or {}), crs=crs)
    _add(feature, geometry)
    return feature


def _add(feature: Feature, geometry: Any) -> None:
    if not geometry:
        return
    if geometry["type"] == "GeometryCollection":
        for member in geometry["geometries"]:
            _add(feature, member)
        return
    kind, coordinates = geometry["type"].removeprefix("Multi"), geometry["coordinates"] or []
    for part in filter(None, [coordinates] if kind == geometry["type"] else coordinates):
        if kind == "Point":
            feature.points.append(vertices([part]))
        elif kind == "LineString":
            feature.lines.append(line := vertices(part))
            if all(len(position) == 4 for position in part):
                line[:, 2] = [position[3] for position in part]
        elif kind == "Polygon":
            feature.polygons.append([vertices(ring) for ring in part])
        else:
            raise ValueError(kind)


def _declared_crs(node: dict[str, Any]) -> str | None:
    match node.get("crs"):
        case None:
            return None
        case str(name) | {"properties": {"name": str(name)}}:
            return name
        case {"properties": {"code": code}}:
            return f"EPSG:{code}"
    raise LowskyError('crs: should name a coordinate system, such as "EPSG:25832"; links aren\'t followed')
