"""Asks an ONVIF camera for its pan, tilt and zoom. Nothing here can move it."""

import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from lowsky.telemetry.log import TelemetryError
from lowsky.telemetry.soap import CallError, LoginError, Soap

DEVICE_PATH = "/onvif/device_service"
DEVICE = "http://www.onvif.org/ver10/device/wsdl"
MEDIA = "http://www.onvif.org/ver10/media/wsdl"
MEDIA_2 = "http://www.onvif.org/ver20/media/wsdl"
PTZ = "http://www.onvif.org/ver20/ptz/wsdl"
GENERIC = "PositionGenericSpace"


@dataclass(frozen=True, slots=True)
class Status:
    """In the camera's own units. A space is the last part of its URI."""

    pan: float
    tilt: float
    space: str
    zoom: float | None
    zoom_space: str
    moving: bool


class OnvifCamera:
    def __init__(self, soap: Soap, profile: str | None) -> None:
        """Finds the PTZ service and the profile. Like `status`, it raises TelemetryError."""
        self._soap = soap
        self._set_clock()
        paths = self._services()
        if PTZ not in paths or not paths.keys() & {MEDIA, MEDIA_2}:
            raise TelemetryError("the camera has no PTZ service")
        self._path = paths[PTZ]
        if MEDIA in paths:
            profiles = soap.call(paths[MEDIA], MEDIA, "GetProfiles")
        else:
            profiles = soap.call(paths[MEDIA_2], MEDIA_2, "GetProfiles", "<Type>All</Type>")
        self._token, configuration = _choose(profiles, profile)
        # "PantTilt" is the schema's own spelling.
        self._space = configuration.findtext("{*}DefaultAbsolutePantTiltPositionSpace")
        self._zoom_space = configuration.findtext("{*}DefaultAbsoluteZoomPositionSpace")

    def status(self) -> Status:
        profile = f"<ProfileToken>{escape(self._token)}</ProfileToken>"
        reply = self._soap.call(self._path, PTZ, "GetStatus", profile)
        pan_tilt, zoom = (reply.find(f".//{{*}}Position/{{*}}{name}") for name in ("PanTilt", "Zoom"))
        if pan_tilt is None:
            raise TelemetryError("the camera doesn't report its pan and tilt")
        motion = reply.find(".//{*}MoveStatus")
        return Status(
            _coordinate(pan_tilt, "x"),
            _coordinate(pan_tilt, "y"),
            _space(pan_tilt, self._space),
            None if zoom is None else _coordinate(zoom, "x"),
            GENERIC if zoom is None else _space(zoom, self._zoom_space),
            motion is not None and "MOVING" in "".join(motion.itertext()).upper(),
        )

    def _set_clock(self) -> None:
        with suppress(CallError, LoginError, ValueError, OverflowError):  # the clocks may well agree
            reply = self._soap.call(DEVICE_PATH, DEVICE, "GetSystemDateAndTime", signed=False)
            year, month, day, hour, minute, second = (
                int(reply.findtext(f".//{{*}}UTCDateTime//{{*}}{part}", ""))
                for part in ("Year", "Month", "Day", "Hour", "Minute", "Second")
            )
            shown = datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp() + second
            self._soap.clock_offset_s = shown + 0.5 - time.time()

    def _services(self) -> dict[str, str]:
        """Only the path of each address is used: its host may be wrong behind NAT, or anyone's."""
        try:
            ask = "<IncludeCapability>false</IncludeCapability>"
            listed = self._soap.call(DEVICE_PATH, DEVICE, "GetServices", ask).iterfind("{*}Service")
            found = {item.findtext("{*}Namespace", "").strip(): item.findtext("{*}XAddr") for item in listed}
        except CallError:  # before ONVIF 2.0
            reply = self._soap.call(DEVICE_PATH, DEVICE, "GetCapabilities", "<Category>All</Category>")
            names = {MEDIA: "Media", PTZ: "PTZ"}
            found = {service: reply.findtext(f".//{{*}}{name}/{{*}}XAddr") for service, name in names.items()}
        return {service: re.sub(r"^\w+://[^/]*", "", url.strip()) for service, url in found.items() if url}


def _choose(profiles: Element, wanted: str | None) -> tuple[str, Element]:
    """A profile's token and its PTZ configuration."""
    usable = {}
    for profile in profiles.iterfind("{*}Profiles"):
        token = profile.get("token", "")
        found = profile.findall("{*}PTZConfiguration") + profile.findall("{*}Configurations/{*}PTZ")
        if found and wanted in (None, token, profile.findtext("{*}Name")):
            usable[token] = found[0]
    if not usable:
        raise TelemetryError(f"no profile{' named in camera.onvif.profile' * bool(wanted)} has PTZ")
    if len({configuration.findtext("{*}NodeToken") for configuration in usable.values()}) > 1:
        raise TelemetryError("the device has several PTZ heads; choose one with camera.onvif.profile")
    return next(iter(usable.items()))


def _coordinate(vector: Element, axis: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(vector.get(axis, ""))):
            return value
    raise TelemetryError("the camera's position is not a number")


def _space(vector: Element, default: str | None) -> str:
    return (vector.get("space") or default or GENERIC).strip().rpartition("/")[2]
