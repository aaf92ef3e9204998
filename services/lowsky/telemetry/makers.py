"""Each maker's tags for position, height and attitude, and how far they can be trusted."""

import math
from dataclasses import replace

import numpy as np

from lowsky.core.camera_settings import ALTITUDE_RANGE, UNSTEADIED_TILT_ERROR
from lowsky.core.pose import Pose
from lowsky.geo.camera import angles, axes, turn_between
from lowsky.telemetry.tags import Tags, to_numbers

ANGLE_RANGE = (-360, 360)
# Yaw, pitch and roll as lowsky counts them.
GIMBAL_TAGS = (
    ("GimbalYawDegree", "GimbalPitchDegree", "GimbalRollDegree"),  # DJI, and Autel's later firmware
    ("CameraYawDegree", "CameraPitchDegree", "CameraRollDegree"),  # Parrot
    ("CameraOrientationNED/Yaw", "CameraOrientationNED/Pitch", "CameraOrientationNED/Roll"),  # Skydio
)
# Of a frame whose camera looks down, with the picture's top ahead.
PIX4D_TAGS = ("Yaw", "Pitch", "Roll")  # senseFly, Autel's earlier firmware and most mapping cameras
AIRFRAME_TAGS = ("Heading", "PitchAngle", "RollAngle")  # senseFly's earliest
GIMBAL_MAKERS = ("autel", "parrot")

BAROMETRIC_ERROR_M = 125.0  # DJI's altitude may be pressure in a standard atmosphere: 15 hPa of weather
GPS_FUSED_ERROR_M = 50.0  # or from GPS, above the sea or the ellipsoid by model
RTK_SOLVED = range(32, 51)  # RtkFlag: 16 is a lone receiver, 34 a float solution and 50 a fixed one
RTK_OPTIMISM = 2.0  # a receiver's own estimate leaves out multipath
MOUNTING_ERROR_M = 0.2  # the antenna's offset and the shutter's timing
CORRECTED_SIGMA_M = 0.25  # only a corrected fix is better than this
AIRFRAME_YAW_ERROR = 10.0
CRAB_ERROR = 45.0  # between a slow wing's track and its nose, in a wind of two thirds its speed
FIXED_WING_POSITION_ERROR_M = 6.0  # at 12 m/s, the shutter's lag counts
BARE_POSITION_ERROR_M = 10.0  # a camera's own receiver, whose fix may be a second old


def read_pose(tags: Tags) -> Pose:
    """Without the lens, and for the picture as the sensor took it."""
    return _with_accuracy(_with_attitude(_with_heights(_position(tags), tags), tags), tags)


def _position(tags: Tags) -> Pose:
    course = tags.number("GPSTrack", within=(0, 360))
    in_xmp = (
        tags.number("GpsLatitude", "Latitude", within=(-90, 90)),
        tags.number("GpsLongitude", "GpsLongtitude", "Longitude", within=(-180, 180)),
    )
    in_exif = _degrees(tags, "GPSLatitude", "NS", 90), _degrees(tags, "GPSLongitude", "EW", 180)
    is_void = tags.text("GPSStatus") == "V" or tags.text("GpsStatus") == "Invalid"
    for lat, lon in (in_xmp, in_exif):
        if lat is not None and lon is not None and (lat or lon) and not is_void:
            return Pose(lat, lon, course=course)
    return Pose(notes=("the photo has no GPS fix",))


def _degrees(tags: Tags, name: str, sides: str, most: float) -> float | None:
    parts, side = tags.numbers(name), tags.text(f"{name}Ref")[:1].upper()
    if (text := tags.text(name)).endswith(tuple(sides)):  # as XMP writes it: 46,50.57N
        parts, side = to_numbers(text[:-1].split(",")), text[-1]
    degrees = sum(part / 60**place for place, part in enumerate(parts[:3]))
    if not parts or not side or side not in sides or abs(degrees) > most:
        return None
    return -abs(degrees) if side == sides[1] else degrees


def _with_heights(pose: Pose, tags: Tags) -> Pose:
    def height(*names: str) -> float | None:
        return tags.number(*names, within=ALTITUDE_RANGE)

    # Whatever its name, AboveGroundAltitude is a barometer's climb on aircraft that don't know the terrain.
    pose = replace(pose, above_take_off_m=height("RelativeAltitude", "AboveGroundAltitude"))
    if "AltitudeWGS84" in tags.xmp:
        sea, ellipsoid = height("AltitudeAMSL"), height("AltitudeWGS84")
        return replace(pose, above_take_off_m=height("Height"), above_sea_m=sea, above_ellipsoid_m=ellipsoid)

    altitude, reference = height("AbsoluteAltitude"), tags.text("GPSAltitudeRef")
    if altitude is None and (altitude := height("GPSAltitude")) is not None and reference in ("1", "3"):
        altitude = -abs(altitude)
    if (
        tags.number("RtkFlag")
        or tags.text("AltitudeType") == "RtkAlt"
        or reference in ("2", "3")
        or tags.text("VertCS").lower() == "ellipsoidal"
        or (tags.text("Make").lower() == "sensefly" and not tags.text("VertCS"))
    ):
        return replace(pose, above_ellipsoid_m=altitude)
    if "RelativeAltitude" in tags.xmp or tags.text("Make").lower().startswith(("dji", "autel")):
        error = GPS_FUSED_ERROR_M if tags.text("AltitudeType") == "GpsFusionAlt" else BAROMETRIC_ERROR_M
        pose = replace(pose, altitude_error_m=error)
    return replace(pose, above_sea_m=altitude)


def _with_attitude(pose: Pose, tags: Tags) -> Pose:
    for names in (*GIMBAL_TAGS, PIX4D_TAGS, AIRFRAME_TAGS):
        yaw, pitch, roll = (tags.number(name, within=ANGLE_RANGE) for name in names)
        if pitch is None or not (yaw or pitch or roll):  # all zero is what some write for "not known"
            continue
        if names in GIMBAL_TAGS:
            return _on_gimbal(pose, yaw, pitch, roll or 0.0, tags.number("FlightYawDegree"))
        right, down, ahead = axes(yaw or 0.0, pitch, roll or 0.0)
        heading, pitch, roll = angles(np.array([right, -ahead, down]))
        pose = replace(pose, yaw=None if yaw is None else heading, pitch=pitch, roll=roll)
        if tags.text("Make").lower().startswith(GIMBAL_MAKERS):
            return pose
        pose = replace(pose, tilt_error=UNSTEADIED_TILT_ERROR, position_error_m=FIXED_WING_POSITION_ERROR_M)
        if names == AIRFRAME_TAGS:
            return replace(
                pose, yaw_error=CRAB_ERROR, notes=(*pose.notes, "its heading tag is the GPS track")
            )
        return replace(pose, yaw_error=AIRFRAME_YAW_ERROR)

    if nose := tags.number("FlightYawDegree", within=ANGLE_RANGE):
        note = "the gimbal's tags are empty, so the heading is the aircraft's"
        return replace(pose, yaw=nose % 360, yaw_error=AIRFRAME_YAW_ERROR, notes=(*pose.notes, note))
    direction = tags.number("GPSImgDirection") if tags.text("GPSImgDirectionRef") == "T" else None
    return replace(pose, yaw=direction, yaw_error=AIRFRAME_YAW_ERROR, position_error_m=BARE_POSITION_ERROR_M)


def _on_gimbal(pose: Pose, yaw: float | None, pitch: float, roll: float, nose: float | None) -> Pose:
    if yaw is None and nose is not None:
        yaw = nose
        note = "the heading is the aircraft's"
        pose = replace(pose, yaw_error=AIRFRAME_YAW_ERROR, notes=(*pose.notes, note))
    elif yaw == 0 and nose is not None and (gap := abs(turn_between(roll, nose))) > AIRFRAME_YAW_ERROR:
        note = f"the gimbal's yaw of exactly 0 may be an empty tag: the aircraft's is {nose % 360:.0f}°"
        pose = replace(pose, yaw_error=gap + pose.yaw_error, notes=(*pose.notes, note))
    if yaw is None:
        return replace(pose, pitch=max(pitch, -90), roll=roll)
    if abs(pitch) > 90:
        yaw, pitch, roll = angles(axes(yaw, pitch, roll))
    if pitch == -90:  # yaw and roll are then one turn, and DJI may write it with a roll of 180
        yaw, roll = yaw + roll, 0.0
    return replace(pose, yaw=yaw % 360, pitch=pitch, roll=roll)


def _with_accuracy(pose: Pose, tags: Tags) -> Pose:
    positive = (1e-6, 1e4)
    across, up = (tags.number(name, within=positive) for name in ("GPSXYAccuracy", "GPSZAccuracy"))
    if tags.number("RtkFlag") in RTK_SOLVED:
        sigmas = [tags.number(f"RtkStd{axis}", within=positive) for axis in ("Lat", "Lon", "Hgt")]
        across, up = max(sigmas[0] or 0, sigmas[1] or 0), sigmas[2]
    if across:
        pose = replace(pose, position_error_m=_bound(across, 2.45, pose.position_error_m))
    if up:
        pose = replace(pose, altitude_error_m=_bound(up, 1.96, pose.altitude_error_m))
    return pose


def _bound(sigma_m: float, sigmas_95: float, usual_m: float) -> float:
    """An uncorrected receiver can't see its own bias, so its estimate only ever widens the usual bound."""
    if sigma_m < CORRECTED_SIGMA_M:
        return math.hypot(RTK_OPTIMISM * sigmas_95 * sigma_m, MOUNTING_ERROR_M)
    return max(sigmas_95 * sigma_m, usual_m)
