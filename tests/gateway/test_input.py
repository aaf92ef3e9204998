import itertools
import queue
import random
import struct
import time

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.pushed import WAITING, PushedFrames
from lowsky.core.errors import LowskyError
from lowsky.gateway.pictures import as_bgr
from lowsky.rpc.channels import bearer
from lowsky.store.bucket import Bucket
from lowsky.v1 import feeds_pb2 as pb
from lowsky.v1.bus_pb2 import PushedFrame
from lowsky.v1.common_pb2 import PIXEL_FORMAT_GRAY8, PIXEL_FORMAT_RGB24, Picture
from lowsky.v1.pictures_pb2 import DetectRequest
from tests.gateway.serving import OPERATOR, VIEWER, refused, serving, stored_files
from tests.runs import PATIENCE_S, wait_until
from tests.scenes import drone, frames, holds, scene
from tests.servers import free_port

RED = np.full((48, 64, 3), (255, 0, 0), np.uint8)
JPEG, PNG = (cv2.imencode(kind, RED)[1].tobytes() for kind in (".jpg", ".png"))


def upload(gateway, *chunks, size=0, **feed):
    first = pb.UploadFileRequest(feed={"id": "file"} | feed, size=size)
    return gateway.call("UploadFile", iter([first, *(pb.UploadFileRequest(chunk=c) for c in chunks)])).feed


def push(gateway, *messages):
    first = pb.PushFramesRequest(feed="cam")
    return gateway.call("PushFrames", iter([first, *(pb.PushFramesRequest(**m) for m in messages)]))


def leftovers(gateway, bus):
    spooled = gateway.deployment.spool_dir.rglob("*")
    return [*FeedRegistry(bus).all(), *Bucket(gateway.deployment).keys(""), *spooled]


def ended_uploads():
    samples = (sample for metric in REGISTRY.collect() for sample in metric.samples)
    return sum(
        s.value for s in samples if s.name.endswith("_total") and s.labels.get("method") == "UploadFile"
    )


def test_an_upload_reaches_the_bucket_whole(gateway, bus):
    data = random.Random(1).randbytes(7 * 2**20)
    assert upload(gateway, data[:100], data[100:], size=len(data)).kind == pb.FEED_KIND_UPLOADED
    assert stored_files(gateway.deployment, "file") == {"": data}
    with refused("ALREADY_EXISTS"):
        upload(gateway, b"x")


def test_telemetry_comes_along_with_an_upload_or_nothing_is_kept(gateway, bus, monkeypatch):
    def send(name, *chunks):
        first = pb.UploadFileRequest(feed={"id": "file"}, chunk=b"video", telemetry_name=name)
        gateway.call("UploadFile", iter([first, *(pb.UploadFileRequest(telemetry_chunk=c) for c in chunks)]))

    monkeypatch.setattr("lowsky.gateway.uploads.MAX_TELEMETRY_BYTES", 10)
    for code, words, name, chunks in [
        ("RESOURCE_EXHAUSTED", "telemetry file is over the limit of 10", "a.srt", [b"123456"] * 2),
        ("INVALID_ARGUMENT", "telemetry file is empty", "a.srt", []),
        ("INVALID_ARGUMENT", "telemetry_name: is missing", "", [b"1"]),
        ("INVALID_ARGUMENT", "printable", "a\n.srt", [b"1"]),
    ]:
        with refused(code, words):
            send(name, *chunks)
    assert not leftovers(gateway, bus)
    send("a.srt", b"12", b"3")
    assert stored_files(gateway.deployment, "file") == {"": b"video", "a.srt": b"123"}


def test_a_refused_upload_leaves_nothing(deployment, tmp_path, bus):
    with serving(deployment, tmp_path, max_upload_bytes=10) as gateway:
        for code, words, chunks, options in [
            ("INVALID_ARGUMENT", "ended after 2 of 3", [b"ab"], {"size": 3}),
            ("INVALID_ARGUMENT", "more than the 1", [b"ab"], {"size": 1}),
            ("INVALID_ARGUMENT", "empty", [], {}),
            ("INVALID_ARGUMENT", "no url", [b"ab"], {"url": "rtsp://127.0.0.1/a"}),
            ("RESOURCE_EXHAUSTED", "limit of 10", [], {"size": 11}),
            ("RESOURCE_EXHAUSTED", "limit of 10", [b"123456"] * 2, {}),
        ]:
            with refused(code, words):
                upload(gateway, *chunks, **options)
        assert not leftovers(gateway, bus)
    away = f"http://127.0.0.1:{free_port()}"
    with serving(deployment, tmp_path, s3_url=away) as gateway, refused("UNAVAILABLE", "store"):
        upload(gateway, b"x")
    assert not FeedRegistry(bus).all()


@pytest.mark.parametrize("ending", ["cancelled", "overtaken"])
def test_an_upload_that_ends_badly_leaves_no_object(gateway, bus, ending):
    messages, before = queue.Queue(), ended_uploads()
    messages.put(pb.UploadFileRequest(feed={"id": "file"}, chunk=b"part"))
    call = gateway.method("UploadFile").future(iter(messages.get, None), PATIENCE_S, bearer(OPERATOR))
    wait_until(gateway.deployment.spool_dir.exists)
    if ending == "cancelled":
        call.cancel()
        messages.put(None)
    else:
        gateway.call("AddFeed", pb.AddFeedRequest(feed={"id": "file"}))
        messages.put(None)
        with refused("ALREADY_EXISTS"):
            call.result()
        gateway.call("RemoveFeed", pb.RemoveFeedRequest(id="file"))
    wait_until(lambda: ended_uploads() > before)
    assert not leftovers(gateway, bus)


def test_pushed_frames_reach_the_decoder(gateway, bus, monkeypatch):
    gateway.call("AddFeed", pb.AddFeedRequest(feed={"id": "cam"}))
    waiting, began = PushedFrames(bus, FeedRegistry(bus).get("cam").uid), time.time()
    raw = Picture(data=RED.tobytes(), pixel_format=PIXEL_FORMAT_RGB24, width=64, height=48)
    posed = {"captured_at": {"seconds": 1000, "nanos": 500_000_000}, "pose": {"lat": 0, "lon": 5, "yaw": 90}}
    assert (
        push(gateway, {"picture": {"data": JPEG}, **posed}, {"picture": {"data": PNG}}).frames_received == 2
    )
    push(gateway, {"picture": raw})
    first, second, third = (PushedFrame.FromString(waiting.take(1)) for _ in range(3))
    assert (first.picture, first.utc, first.pose.yaw, second.picture) == (JPEG, 1000.5, 90, PNG)
    assert second.utc >= began and not second.HasField("pose")
    assert first.session == second.session != third.session
    decoded = cv2.imdecode(np.frombuffer(third.picture, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert third.picture.startswith(b"\xff\xd8") and np.allclose(decoded, RED, atol=2)
    monkeypatch.setattr("lowsky.bus.pushed.PATIENCE_S", 0)
    assert push(gateway, *[{"picture": raw}] * (WAITING + 3)).frames_shed == 3


def test_a_receiver_without_a_fix_does_not_end_the_push(gateway, bus):
    gateway.call("AddFeed", pb.AddFeedRequest(feed={"id": "cam"}))
    push(gateway, {"picture": {"data": JPEG}, "pose": {"lat": 0, "lon": 0, "yaw": 5}})
    pose = PushedFrame.FromString(PushedFrames(bus, FeedRegistry(bus).get("cam").uid).take(1)).pose
    assert (pose.HasField("lat"), pose.yaw) == (False, 5) and "no fix" in pose.notes[0]


def test_bad_frames(gateway):
    with refused("NOT_FOUND"):
        push(gateway)
    gateway.call("AddFeed", pb.AddFeedRequest(feed={"id": "cam", "url": "rtsp://127.0.0.1/a"}))
    with refused("FAILED_PRECONDITION"):
        push(gateway)
    gateway.call("RemoveFeed", pb.RemoveFeedRequest(id="cam"))
    gateway.call("AddFeed", pb.AddFeedRequest(feed={"id": "cam"}))
    huge_png = PNG[:16] + struct.pack(">II", 5000, 5000) + PNG[24:]
    huge_jpeg = JPEG.replace(struct.pack(">BHH", 8, 48, 64), struct.pack(">BHH", 8, 5000, 5000))
    thumbnail = b"\xff\xe1" + struct.pack(">H", len(JPEG) + 2) + JPEG
    grey = {"pixel_format": PIXEL_FORMAT_GRAY8, "data": b"abc"}
    for code, words, message in [
        ("RESOURCE_EXHAUSTED", "5000 x 5000", {"picture": {"data": huge_png}}),
        ("RESOURCE_EXHAUSTED", "5000 x 5000", {"picture": {"data": JPEG[:2] + thumbnail + huge_jpeg[2:]}}),
        ("RESOURCE_EXHAUSTED", "a side", {"picture": grey | {"width": 70_000, "height": 1}}),
        ("INVALID_ARGUMENT", "takes 4 bytes, not 3", {"picture": grey | {"width": 2, "height": 2}}),
        ("INVALID_ARGUMENT", "above 0", {"picture": grey}),
        ("INVALID_ARGUMENT", "JPEG or PNG", {"picture": {"data": b"GIF89a"}}),
        ("INVALID_ARGUMENT", "cut short", {"picture": {"data": JPEG[:30]}}),
        ("INVALID_ARGUMENT", "pose.lat", {"pose": {"lat": 91, "lon": 0}}),
        ("INVALID_ARGUMENT", "pose.yaw", {"pose": {"yaw": float("nan")}}),
        ("INVALID_ARGUMENT", "go together", {"pose": {"lat": 1}}),
        ("INVALID_ARGUMENT", "pose.horizontal_fov", {"pose": {"horizontal_fov": 180}}),
        ("INVALID_ARGUMENT", "pose.above_ground_m", {"pose": {"above_ground_m": -1}}),
        ("INVALID_ARGUMENT", "pose.lens.fy", {"pose": {"lens": {"fx": 1}}}),
        ("INVALID_ARGUMENT", "distortion", {"pose": {"lens": {"fx": 1, "fy": 1, "distortion": [0.1]}}}),
        ("INVALID_ARGUMENT", "pose.notes", {"pose": {"notes": ["a" * 201]}}),
        ("INVALID_ARGUMENT", "captured_at", {"captured_at": {"seconds": 1_800_000_000_000}}),
        ("INVALID_ARGUMENT", "one feed", {"feed": "other"}),
    ]:
        with refused(code, words):
            push(gateway, {"picture": {"data": JPEG}} | message)


def test_a_push_ends_when_its_feed_is_removed(gateway, bus):
    gateway.call("AddFeed", pb.AddFeedRequest(feed={"id": "cam"}))
    endless = itertools.repeat(pb.PushFramesRequest(feed="cam", picture={"data": JPEG}))
    call = gateway.method("PushFrames").future(endless, PATIENCE_S, bearer(OPERATOR))
    wait_until(lambda: PushedFrames(bus, FeedRegistry(bus).get("cam").uid).take(1))
    gateway.call("RemoveFeed", pb.RemoveFeedRequest(id="cam"))
    with refused("NOT_FOUND", "was removed"):
        call.result()


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from([JPEG, PNG]), st.dictionaries(st.integers(0, 170), st.integers(0, 255), max_size=4))
def test_a_damaged_picture_is_within_the_limit_or_refused(file, damage):
    data = bytes(damage.get(place, byte) for place, byte in enumerate(file))
    try:
        assert as_bgr(Picture(data=data), 4000)[..., 0].size <= 4000
    except LowskyError as error:
        assert str(error).startswith("picture: ")


def test_detect_boxes_a_drone_in_the_picture_as_displayed(deployment, tmp_path, detector):
    (frame, _), *_ = frames(scene(drone(lambda time: (200, 100), size=24)), 1 / 30)
    turned = cv2.imencode(".jpg", np.rot90(frame.luma), [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()
    exif = b"Exif\0\0MM" + struct.pack(">HIHHHIHHI", 42, 8, 1, 0x0112, 3, 1, 6, 0, 0)
    photo = turned[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + turned[2:]
    raw = Picture(data=frame.luma.tobytes(), pixel_format=PIXEL_FORMAT_GRAY8, width=640, height=480)
    with serving(deployment, tmp_path, detector_address=detector.address) as gateway:
        for picture in (raw, Picture(data=photo)):
            reply = gateway.call("Detect", DetectRequest(picture=picture, model="sky"), VIEWER)
            (found,) = reply.detections
            assert (reply.width, reply.height, found.label) == (640, 480, "drone")
            assert holds((found.box.x, found.box.y, found.box.width, found.box.height), (200, 100))
        assert not gateway.call("Detect", DetectRequest(picture={"data": PNG}, model="sky")).detections
    with serving(deployment, tmp_path) as gateway, refused("UNAVAILABLE", "detector"):
        gateway.call("Detect", DetectRequest(picture=raw))
