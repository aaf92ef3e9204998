"""Reads KML and GPX. Network links and outside entities are never followed."""

import re
from collections.abc import Iterable
from html import unescape
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats
from lowsky.maps.features import Feature, vertices

DEEPEST = 50
# ArcGIS writes a feature's attributes as a table in its description.
_TABLE_ROW = re.compile(r"<t[dh][^<>]*>([^<]*)</t[dh]>\s*<td[^<>]*>([^<]*)</td>\s*</tr>", re.IGNORECASE)


def read_markup(content: bytes) -> list[Feature]:
    try:
        root = fromstring(content.lstrip())
    except DefusedXmlException:
        raise LowskyError("declares XML entities, which aren't read") from None
    except (ParseError, LookupError, ValueError) as error:
        raise LowskyError(f"not valid XML: {error}") from None
    _drop_namespaces(root)
    return _gpx(root) if root.tag == "gpx" else _kml(root)


def _drop_namespaces(element: Element, depth: int = 0) -> None:
    if depth > DEEPEST:
        raise LowskyError("is nested too deeply")
    element.tag = element.tag.rpartition("}")[2]
    for child in element:
        _drop_namespaces(child, depth + 1)


def _kml(root: Element) -> list[Feature]:
    folders: dict[Element, str] = {}
    for folder in root.iter("Folder"):
        folders |= dict.fromkeys(folder.iterfind("Placemark"), folder.findtext("name", ""))
    features = []
    for number, placemark in enumerate(root.iter("Placemark"), 1):
        try:
            features.append(_placemark(placemark, folders.get(placemark, "")))
        except IndexError, ValueError:
            raise LowskyError(f"placemark {number}: coordinates should be longitude,latitude pairs") from None
    return features


def _placemark(placemark: Element, folder: str) -> Feature:
    rows = _TABLE_ROW.findall(placemark.findtext("description", ""))
    attributes = {key: unescape(value) for key, value in rows if value != "&lt;Null&gt;"}
    attributes |= {data.get("name", ""): data.findtext("value", "") for data in placemark.iter("Data")}
    attributes |= {data.get("name", ""): data.text or "" for data in placemark.iter("SimpleData")}
    if name := placemark.findtext("name"):
        attributes["name"] = name
    feature = Feature(attributes, folder)
    feature.points = _coordinates(placemark.iter("Point"))
    feature.lines = _coordinates(placemark.iter("LineString"))
    feature.lines += _coordinates(placemark.findall("LinearRing") + placemark.findall("*/LinearRing"))
    for track in placemark.iter("Track"):
        positions = [(coord.text or "").split() for coord in track.iter("coord")]
        feature.lines.append(vertices([position for position in positions if position]))
    for polygon in placemark.iter("Polygon"):
        shell = _coordinates(polygon.iterfind("outerBoundaryIs/LinearRing"))
        feature.polygons.append(shell + _coordinates(polygon.iterfind("innerBoundaryIs/LinearRing")))
    return feature


def _coordinates(shapes: Iterable[Element]) -> list[Floats]:
    """People type spaces round the commas, and Google Earth accepts them."""
    texts = (" ".join(shape.findtext("coordinates", "").split()) for shape in shapes)
    found = [[word.split(",") for word in re.sub(" ?, ?", ",", text).split()] for text in texts]
    if any(any(position[3:]) for positions in found for position in positions):  # as from decimal commas
        raise ValueError
    return [vertices(positions) for positions in found]


def _gpx(root: Element) -> list[Feature]:
    features = []
    for number, item in enumerate(root, 1):
        feature = Feature({"name": item.findtext("name")})
        try:
            if item.tag == "wpt":
                feature.points = [_places([item])]
            elif item.tag == "rte":
                feature.lines = [_places(item.findall("rtept"))]
            elif item.tag == "trk":
                feature.lines = [_places(segment.findall("trkpt")) for segment in item.iter("trkseg")]
            features.append(feature)
            features += [
                Feature({"name": name}, points=[_places([point])])
                for point in item.iterfind("rtept")
                if (name := point.findtext("name"))
            ]
        except KeyError, ValueError:
            raise LowskyError(
                f"<{item.tag}>, item {number}: each point needs numbers in lat and lon"
            ) from None
    return features


def _places(points: list[Element]) -> Floats:
    return vertices([(point.attrib["lon"], point.attrib["lat"]) for point in points])
