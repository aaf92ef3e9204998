import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import cv2
import grpc
import numpy as np
import pytest
from grpc import StatusCode

from lowsky import Client, LowskyError
from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.pushed import PushedFrames
from lowsky.client import CallError, Frame
from lowsky.client.pictures import as_picture
from lowsky.core.bundle import SHIPPED, Manifest
from lowsky.core.crops import CROP_PLANES, CROP_SIZE
from lowsky.v1.bus_pb2 import PushedFrame
from lowsky.v1.common_pb2 import Pose
from lowsky.v1.detector_pb2 import NameRegionsResponse
from lowsky.v1.detector_pb2_grpc import DetectorServiceServicer, add_DetectorServiceServicer_to_server
from lowsky.v1.feeds_pb2 import FEED_STATE_FINISHED
from tests.client.backstage import end_feed
from tests.gateway.serving import OPERATOR, serving
from tests.runs import wait_until
from tests.servers import free_port

GREY = np.full((48, 64), 90, np.uint8)
PNG = cv2.imencode(".png", GREY)[1].tobytes()


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "yard.mp4"
    path.write_bytes(random.Random(2).randbytes(2_500_000))
    return path


def test_a_feed_is_added_changed_and_removed(client):
    added = client.add_feed(
        "north", "rtsp://me:hunter2@127.0.0.1/a", settings={"gate": {"max_candidates": 5}}
    )
    assert client.feeds() == [client.feed("north")] == [added]
    moved = client.update_feed("north", url="rtsp://127.0.0.1/b")
    assert (moved.url, moved.settings["gate"]["max_candidates"]) == ("rtsp://127.0.0.1/b", 5)
    cleared = client.update_feed("north", settings={})
    assert (cleared.url, len(cleared.settings)) == (moved.url, 0)
    client.remove_feed("north")
    with pytest.raises(CallError, match="north") as raised:
        client.feed("north")
    assert raised.value.code == StatusCode.NOT_FOUND
    with pytest.raises(LowskyError, match="settings should hold only"):
        client.add_feed("south", settings={"gate": object()})


def test_wait_outlasts_the_gateway(deployment, tmp_path, video, bus):
    address = f"127.0.0.1:{free_port()}"
    with ThreadPoolExecutor() as pool, Client(address, OPERATOR, plaintext=True) as client:
        with serving(deployment, tmp_path, gateway_listen=address):
            client.upload(video, "yard")
            client.add_feed("live")
            with pytest.raises(CallError, match="never ends"):
                client.wait("live")
        with pytest.raises(CallError, match=r"didn't finish in 0\.1 s") as raised:
            client.wait("yard", 0.1)
        assert raised.value.code == StatusCode.DEADLINE_EXCEEDED
        waiting = pool.submit(client.wait, "yard", 120)
        with serving(deployment, tmp_path, gateway_listen=address):
            end_feed(bus, "yard")
            wait_until(waiting.done)
        assert waiting.result().status.state == FEED_STATE_FINISHED


def test_pushed_frames_keep_their_pixels_time_and_pose(client, bus):
    client.add_feed("mast")
    blue = np.full((48, 128, 3), (200, 0, 0), np.uint8)[:, ::2]
    taken = datetime(2026, 5, 1, tzinfo=UTC)
    assert client.push("mast", []).frames_received == 0
    assert client.push("mast", iter([GREY, blue, Frame(PNG, taken, Pose(yaw=90))])).frames_received == 3
    queue = PushedFrames(bus, FeedRegistry(bus).get("mast").uid)
    frames = [PushedFrame.FromString(queue.take(1)) for _ in range(3)]
    for frame, pixels in zip(frames, [GREY, blue, GREY], strict=True):
        found = cv2.imdecode(np.frombuffer(frame.picture, np.uint8), cv2.IMREAD_UNCHANGED)
        np.testing.assert_allclose(found.astype(int), pixels, atol=3)
    assert (frames[2].utc, frames[2].pose.yaw) == (taken.timestamp(), 90)


def test_a_push_ends_on_an_error_at_either_end(client):
    with pytest.raises(CallError) as raised:
        client.push("mast", iter(lambda: PNG, None))
    assert raised.value.code == StatusCode.NOT_FOUND
    client.add_feed("mast")
    with pytest.raises(ZeroDivisionError):
        client.push("mast", (GREY + 1 // number for number in (1, 0)))


@pytest.mark.parametrize("pixels", [GREY / 255, GREY[0], np.zeros((4, 4, 4), np.uint8)])
def test_other_arrays_are_refused(pixels):
    with pytest.raises(LowskyError, match="should be uint8"):
        as_picture(pixels)


class SeesNothing(DetectorServiceServicer):
    def NameRegions(self, request, context):  # noqa: N802
        rows = len(request.regions.crops) // (CROP_PLANES * CROP_SIZE**2)
        answers = np.zeros((rows, 5 + len(Manifest.load(SHIPPED).classes)), np.float32)
        return NameRegionsResponse(answers=answers.tobytes())


def test_detect_takes_a_path_bytes_or_pixels(deployment, tmp_path):
    (tmp_path / "sky.png").write_bytes(PNG)
    detector = grpc.server(ThreadPoolExecutor())
    add_DetectorServiceServicer_to_server(SeesNothing(), detector)
    address = f"127.0.0.1:{detector.add_insecure_port('127.0.0.1:0')}"
    detector.start()
    with (
        serving(deployment, tmp_path, detector_address=address) as gateway,
        Client(gateway.address, OPERATOR, plaintext=True) as client,
    ):
        replies = [client.detect(picture, "sky") for picture in (tmp_path / "sky.png", PNG, GREY)]
    detector.stop(None).wait()
    assert [(reply.width, reply.height) for reply in replies] == [(64, 48)] * 3
