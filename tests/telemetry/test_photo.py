import numpy as np
import pytest
from PIL import Image, ImageOps

from lowsky.core.errors import SourceError
from lowsky.geo.camera import Camera
from lowsky.telemetry.photo import read_photo
from tests.telemetry.photos import dji, save, xmp

SYDNEY = {
    "GPSLatitude": (33.0, 52.0, 30.0),
    "GPSLatitudeRef": "S",
    "GPSLongitude": (151.0, 12.0, 0.0),
    "GPSLongitudeRef": "E",
    "GPSAltitude": 120.0,
}
P4_RTK = {
    "CalibratedFocalLength": 3666.67,
    "CalibratedOpticalCenterX": 2736,
    "CalibratedOpticalCenterY": 1824,
    "DewarpData": "2018-09-04;3678.87,3671.84,10.1,27.3,-0.27,0.11,0.002,-0.001,-0.03",
}
SKYDIO = '<maker:VehicleOrientationNED maker:Yaw="1" maker:Pitch="2" maker:Roll="3"/>'


@pytest.fixture
def read(tmp_path):
    return lambda *packet, **tags: read_photo(save(tmp_path / "photo.jpg", *packet, **tags))


@pytest.mark.parametrize(
    ("make", "packet"),
    [
        ("DJI", xmp(dji(yaw="-160.0", pitch=-35, roll="+2.00"))),
        ("Autel Robotics", xmp(dji(yaw=200, pitch=-35, roll=2), elements=True)),
        (
            "Parrot",
            xmp({"CameraYawDegree": -160, "CameraPitchDegree": -35, "CameraRollDegree": 2, "Pitch": 55}),
        ),
        (
            "Skydio",
            xmp(
                {},
                inner=SKYDIO
                + '<maker:CameraOrientationNED maker:Roll="2" maker:Pitch="-35" maker:Yaw="200"/>',
            ),
        ),
        (
            "Skydio",
            xmp(
                {},
                inner='<maker:CameraOrientationNED rdf:parseType="Resource"><maker:Roll>2</maker:Roll>'
                "<maker:Pitch>-35</maker:Pitch><maker:Yaw>200</maker:Yaw></maker:CameraOrientationNED>",
            ),
        ),
    ],
)
def test_each_makers_gimbal_angles(read, make, packet):
    pose = read(packet, Make=make, gps=SYDNEY).pose
    assert (pose.yaw, pose.pitch, pose.roll) == pytest.approx((200, -35, 2))


def test_pix4d_angles_count_from_straight_down(read):
    # Both sets of angles of one picture, from Parrot's description of its tags.
    pose = read(
        xmp({"Yaw": 146.781036, "Pitch": 38.011101, "Roll": -0.041258}), Make="Parrot", gps=SYDNEY
    ).pose
    assert (pose.yaw, pose.pitch, pose.roll) == pytest.approx((146.848038, -51.988888, -0.052789), abs=1e-3)
    assert (pose.lat, pose.lon, pose.above_sea_m) == pytest.approx((-33.875, 151.2, 120))


def test_a_roll_of_180_at_nadir_is_half_a_turn(read):
    pose = read(xmp(dji(yaw=-150, roll=180, FlightYawDegree=30))).pose
    assert (pose.yaw, pose.pitch, pose.roll) == (30, -90, 0)


def test_gimbal_tags_that_are_all_zero_are_not_a_view_of_the_northern_horizon(read):
    pose = read(xmp(dji(yaw=0, pitch=0, FlightYawDegree=-70))).pose
    assert (pose.yaw, pose.pitch) == (290, None)
    assert read(xmp(dji(yaw=0, FlightYawDegree=-70))).pose.yaw_error > 70


def test_heights_keep_their_kind(read):
    plain = read(xmp(dji(RtkFlag=0))).pose
    assert (plain.above_take_off_m, plain.above_sea_m, plain.above_ellipsoid_m) == (40, 540, None)
    assert plain.altitude_error_m > 100
    fixed = read(xmp(dji(RtkFlag=50, RtkStdLat=0.01, RtkStdLon=0.01, RtkStdHgt=0.03))).pose
    assert (fixed.above_sea_m, fixed.above_ellipsoid_m) == (None, 540)
    assert max(fixed.position_error_m, fixed.altitude_error_m) < 0.3
    assert read(xmp(dji(RtkFlag=16, RtkStdLat=0.9))).pose.position_error_m == plain.position_error_m
    assert read(gps=SYDNEY, Make="senseFly").pose.above_ellipsoid_m == 120
    assert read(gps=SYDNEY | {"GPSAltitudeRef": b"\1"}).pose.above_sea_m == -120
    assert read(xmp({"AboveGroundAltitude": "11485529/262144"})).pose.above_take_off_m == pytest.approx(
        43.81, 1e-3
    )


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"gps": SYDNEY | {"GPSStatus": "V"}},
        {"gps": SYDNEY | {"GPSLatitude": (0.0, 0.0, 0.0), "GPSLongitude": (0.0, 0.0, 0.0)}},
        {"gps": SYDNEY | {"GPSLatitude": (95.0, 0.0, 0.0)}},
        {"gps": {key: value for key, value in SYDNEY.items() if key != "GPSLatitudeRef"}},
    ],
)
def test_no_fix_gives_no_position(read, tags):
    assert read(**tags).pose.lat is None


@pytest.mark.parametrize(
    ("more", "tags", "focal"),
    [
        ({}, {}, 24 / 34.613),
        ({}, {"size": (480, 270)}, 24 / 34.613),
        ({}, {"size": (480, 270), "Model": "FC6310"}, 24 / 36),
        ({}, {"DigitalZoomRatio": 2.0, "FocalLength": 4.5}, 48 / 34.613),
        ({}, {"DigitalZoomRatio": 2.0, "FocalLength": 4.5, "FocalLengthIn35mmFilm": 48}, 48 / 34.613),
        (P4_RTK, {"size": (480, 320)}, 3678.87 / 5472),
        (P4_RTK, {"size": (480, 360)}, 3678.87 / 4864),
        (P4_RTK | {"DewarpFlag": 1}, {"size": (480, 320)}, 3666.67 / 5472),
        ({"DewarpData": P4_RTK["DewarpData"]}, {"size": (480, 320)}, 24 / 36),  # its full size is lost
        (
            {},
            {"FocalLengthIn35mmFilm": None, "FocalLength": 4.3, "FocalPlaneXResolution": 16393.44}
            | {"ExifImageWidth": 4000, "ExifImageHeight": 3000},
            4.3 / 6.1976,
        ),
    ],
)
def test_focal_length_survives_resizing_cropping_and_zoom(read, more, tags, focal):
    lens = read(xmp(dji(**more)), **tags).pose.lens
    assert lens.fx == pytest.approx(focal, 1e-3)
    assert bool(lens.distortion) == (more == P4_RTK)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_spot_keeps_its_direction_however_the_photo_is_displayed(tmp_path, orientation, suffix):
    pixels = np.zeros((320, 480), np.uint8)
    pixels[39:42, 399:402] = 255
    tags = dji(pitch=-50, roll=4, **P4_RTK)
    rays = []
    for shown_as in (1, orientation):
        path = save(tmp_path / f"{shown_as}.{suffix}", xmp(tags), pixels=pixels, Orientation=shown_as)
        if suffix == "tif":
            Image.fromarray(pixels).save(path, tiffinfo={274: shown_as, 700: xmp(tags)})
        with path.open("rb") as file, Image.open(file) as image:
            shown, photo = ImageOps.exif_transpose(image).convert("L"), read_photo(path)
        assert photo.size_wh == shown.size
        spot = np.argwhere(np.asarray(shown) > 128).mean(0)[::-1] + 0.5
        rays.append(Camera.of(photo.pose, photo.size_wh).rays(spot))
    assert rays[1] == pytest.approx(rays[0], abs=1e-5)


def test_only_a_clock_with_a_zone_gives_utc(read):
    taken = {"DateTimeOriginal": "2026:05:01 14:00:00", "SubsecTimeOriginal": "25"}
    local = read(**taken)
    assert (local.utc, local.clock) == (None, 1777644000.25)
    assert read(**taken, OffsetTimeOriginal="+02:00").utc == local.clock - 7200
    assert read(DateTimeOriginal="0000:00:00 00:00:00").clock is None


@pytest.mark.parametrize("packet", [xmp(dji())[:-40], b'<!DOCTYPE a [<!ENTITY b "c">]>' + xmp(dji())])
def test_damaged_xmp_leaves_what_exif_says(read, packet):
    pose = read(packet, gps=SYDNEY).pose
    assert (pose.lat, pose.yaw) == (-33.875, None)
    assert "damaged" in pose.notes[0]


def test_what_is_no_picture_is_named(tmp_path):
    (tmp_path / "a.jpg").write_text("not a picture")
    for name, cause in (("a.jpg", "not a JPEG"), ("b.jpg", "No such file")):
        with pytest.raises(SourceError, match=f"{name}: {cause}"):
            read_photo(tmp_path / name)


def test_a_real_sensefly_photo(shared):
    photo = read_photo(shared / "data/flight-photos/sensefly_IMG_0446.jpg")
    pose = photo.pose
    assert (pose.above_take_off_m, pose.above_sea_m, pose.above_ellipsoid_m) == pytest.approx(
        (66.1, 314, 281.7), 1e-3
    )
    assert pose.pitch < -85
    assert photo.utc == 1370367483
