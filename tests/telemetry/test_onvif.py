import time
from collections import deque
from contextlib import contextmanager
from dataclasses import replace
from ipaddress import ip_network

import pytest
from pytest import approx
from structlog.testing import capture_logs

from lowsky.core.camera_settings import CameraSettings, OnvifSettings
from lowsky.core.pose import Lens
from lowsky.telemetry.log import TelemetryError
from lowsky.telemetry.onvif import GENERIC, Status
from lowsky.telemetry.ptz import Aim, Ptz, aim_of, pose_at
from lowsky.video.networks import Networks
from lowsky.video.sources import find_sources
from tests.telemetry.onvif_camera import OnvifCamera

PASSWORD = "Zq@x#7%/:<K"
RANGES = OnvifSettings(pan_range=(-180, 180), tilt_range=(-90, 90), max_zoom=20, widest_focal_mm=4)
HOME = CameraSettings(lat=47, lon=8, yaw=300, pitch=5, horizontal_fov=60, onvif=RANGES)
STATUS = Status(0, 0, GENERIC, 0, GENERIC, False)


@contextmanager
def following(camera, password="secret", networks=None, **onvif):
    (source,) = find_sources([f"rtsp://admin:{password}@127.0.0.1:{camera.port}/main"])
    settings = replace(HOME, onvif=replace(RANGES, port=camera.port, **onvif))
    ptz = Ptz(replace(source, networks=networks), settings)
    ptz.start()
    try:
        yield ptz
    finally:
        ptz.close()


def await_pose(ptz, words=None):
    """The first pose that has a direction or, given words, that has them in its note."""
    deadline = time.monotonic() + 30
    while True:
        pose = ptz.at(time.monotonic())
        if words in "".join(pose.notes) if words else pose.yaw is not None:
            return pose
        assert time.monotonic() < deadline, pose
        time.sleep(0.01)


@pytest.mark.parametrize(("login", "version"), [("token", "media"), ("digest", "media2"), ("token", "old")])
def test_it_logs_in_finds_the_service_and_only_reads(login, version):
    with OnvifCamera(PASSWORD, login, version) as camera, following(camera, PASSWORD) as ptz:
        pose = await_pose(ptz)
    assert (pose.yaw, pose.pitch, pose.lens, pose.yaw_error) == (30, 27.5, HOME.lens, 1)
    assert all(action.startswith("Get") for action in camera.actions)
    assert b"Zq@" not in camera.heard and b"Zq%" not in camera.heard


def test_a_password_that_only_looks_encoded():
    with OnvifCamera("Zq%41") as camera, following(camera, "Zq%41") as ptz:
        assert await_pose(ptz).yaw == 30


def test_the_profile_s_default_space_may_be_degrees():
    with OnvifCamera() as camera:
        camera.space, camera.position = "SphericalPositionSpaceDegrees", '<tt:PanTilt x="-20" y="10"/>'
        with following(camera) as ptz:
            pose = await_pose(ptz)
    assert (pose.yaw, pose.pitch) == (280, 15)


def test_of_several_heads_the_user_chooses():
    with OnvifCamera(heads=2) as camera:
        with following(camera) as ptz:
            assert await_pose(ptz, "camera.onvif.profile").yaw is None
        with following(camera, profile="Head 1") as ptz:
            assert await_pose(ptz).yaw == 30


@pytest.mark.parametrize(("login", "typed"), [("token", "Zq-wrong"), ("basic", "Zq-right")])
def test_a_refused_login_is_tried_once_and_shown_nowhere(login, typed):
    with capture_logs() as logs, OnvifCamera("Zq-right", login) as camera, following(camera, typed) as ptz:
        pose = await_pose(ptz, "password was refused")
    assert camera.actions == ["GetSystemDateAndTime", "GetServices"]
    assert b"Authorization" not in camera.heard
    assert "Zq" not in f"{pose} {logs}"


def test_it_goes_to_no_named_address_redirect_or_proxy(monkeypatch):
    with OnvifCamera() as other, OnvifCamera(named_port=other.port) as camera:
        monkeypatch.setenv("http_proxy", camera.named)
        monkeypatch.setenv("no_proxy", "")
        with following(camera) as ptz:
            await_pose(ptz)
            camera.override = (307, "")
            assert await_pose(ptz, "status 307").yaw is None
    assert other.actions == []


def test_a_client_s_camera_must_be_in_the_allowed_networks():
    networks = Networks((ip_network("127.0.0.2/32"),))
    with OnvifCamera() as camera, following(camera, networks=networks) as ptz:
        await_pose(ptz, "outside the allowed networks")
    assert camera.actions == []


@pytest.mark.parametrize(
    ("position", "words"),
    [("", "doesn't report"), ('<tt:PanTilt x="nan"/>', "not a number"), ("<", "not valid")],
)
def test_a_bad_status_gives_no_direction_not_even_the_home_one(position, words):
    with OnvifCamera() as camera:
        camera.position = position
        with following(camera) as ptz:
            pose = HOME.complete(await_pose(ptz, words))
    assert (pose.lat, pose.yaw, pose.pitch, pose.lens) == (47, None, None, None)


@pytest.mark.parametrize(
    ("status", "onvif", "expected"),
    [
        ({"pan": -1, "tilt": 1}, {"pan_range": (0, 360), "tilt_range": (-90, 15)}, (300, 20, 1)),
        ({"pan": 0.5, "tilt": 0.5}, {"reverse_pan": True, "reverse_tilt": True}, (210, -40, 1)),
        ({"tilt": -0.75}, {"tilt_range": (-180, 180)}, (120, -50, 1)),
        ({"zoom": 1}, {}, (300, 5, 20)),
        ({"zoom": 12, "zoom_space": "PositionSpaceMillimeter"}, {}, (300, 5, 3)),
    ],
)
def test_positions_become_directions(status, onvif, expected):
    aim = aim_of(replace(STATUS, **status), replace(HOME, onvif=replace(RANGES, **onvif)), 0)
    assert (aim.yaw, aim.pitch, aim.lens.fx / HOME.lens.fx) == approx(expected)


def test_what_the_user_must_state_is_asked_for():
    with pytest.raises(TelemetryError, match="pan_range"):
        aim_of(STATUS, replace(HOME, onvif=OnvifSettings()), 0)
    aim = aim_of(replace(STATUS, zoom=0.5), replace(HOME, onvif=replace(RANGES, max_zoom=None)), 0)
    assert aim.lens is None
    assert "max_zoom" in aim.notes[0]
    with pytest.raises(ValueError, match="pan_range: should be two angles in degrees"):
        OnvifSettings(pan_range=(-1, 1))


def test_errors_widen_around_a_move_and_a_stale_status_gives_nothing():
    yaws = [350] * 10 + [356, 2, 8, 14] + [20] * 10
    aims = deque(Aim(tick / 5, yaw, 0, Lens(1, 1), False) for tick, yaw in reversed(list(enumerate(yaws))))
    still, moving, settled, stale = (pose_at(time, aims, None, 1) for time in (0.9, 2.1, 4.7, 6.2))
    assert (still.yaw, still.yaw_error, settled.yaw, settled.yaw_error) == (350, 1, 20, 1)
    assert moving.yaw == approx(359)
    assert replace(HOME, angle_error=1).complete(moving).yaw_error >= 10
    assert stale.yaw is None
    assert "no pan and tilt for this moment" in stale.notes[0]

    begun = pose_at(0.1, deque([Aim(0, 0, 0, None, True)]), None, 1)
    assert begun.yaw_error > 10
