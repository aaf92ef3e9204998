"""A camera's fault on its way from the gate's service to the gateway's metrics."""

import threading
from contextlib import closing, contextmanager

import pytest

from lowsky.bus import feeds
from lowsky.bus.connection import Bus
from lowsky.bus.pair import DecoderEnd
from lowsky.bus.ring import RingWriter
from lowsky.bus.views import Views
from lowsky.core.camera_settings import CameraSettings, OnvifSettings
from lowsky.core.deployment import Deployment
from lowsky.core.settings import Settings
from lowsky.gate import service
from lowsky.gate.health import COVERED, CameraHealth
from lowsky.gate.lane import Lane
from lowsky.gateway.feed_metrics import FeedMetrics
from lowsky.v1.bus_pb2 import FeedRecord, FrameNote, Run, Stamp
from lowsky.v1.common_pb2 import Pose
from lowsky.v1.feeds_pb2 import FEED_KIND_PULLED, FEED_KIND_UPLOADED, Feed
from tests import scenes
from tests.gate.mishaps import SETTLED_S, SIZE, in_a_bag
from tests.runs import wait_until
from tests.servers import free_port

WOOD = scenes.countryside(SIZE)


@pytest.fixture(scope="module")
def view():
    health = CameraHealth()
    for time in range(0, SETTLED_S + 1, 5):
        health.look(WOOD, time)
    return health.save()


@contextmanager
def notes_of_a_bag(run, settings, pose=None):
    with closing(RingWriter("test", feeds.new_uid(), WOOD.size)) as ring:
        notes = []
        for index in range(4):
            stamp = Stamp(
                index=index, time=SETTLED_S + 5 + 5 * index, width=SIZE[0], height=SIZE[1], pose=pose
            )
            notes.append(FrameNote(run=run, slot=ring.write(index, in_a_bag(WOOD, 0)), stamp=stamp))
        notes[0].ring, notes[0].settings_json = ring.name, settings.to_json()
        yield notes


@pytest.mark.parametrize(
    ("camera", "pose", "finite", "fault"),
    [
        (CameraSettings(), None, False, COVERED),
        (CameraSettings(), None, True, ""),
        (CameraSettings(), Pose(yaw=10), False, ""),
        (CameraSettings(moves=True), None, False, ""),
        (CameraSettings(onvif=OnvifSettings()), None, False, ""),
    ],
)
def test_only_a_fixed_live_camera_can_lose_its_view(view, camera, pose, finite, fault):
    with notes_of_a_bag(Run(model="sky", finite=finite), Settings(camera=camera), pose) as notes:
        lane = Lane(notes[0], None, view)
        lane.waiting.extend(notes)
        while lane.waiting:
            lane.step()
        assert lane.take_parcel()[0].camera_fault == fault


def test_a_new_gate_takes_up_the_view_and_an_update_drops_it(deployment, bus, view, monkeypatch):
    monkeypatch.setattr(service, "VIEW_SAVED_S", 0)
    run, views, stop = Run(uid="north", model="sky", version=1), Views(bus), threading.Event()
    views.put(run, view)
    gate = threading.Thread(target=service.serve, args=(deployment, stop))
    gate.start()
    try:
        decoder = DecoderEnd(bus, deployment.pair)
        wait_until(lambda: decoder.look_for_gate() or decoder.gate)
        with notes_of_a_bag(run, Settings()) as notes:
            for note in notes:
                decoder.send(note)
            wait_until(lambda: views.get(run).fault == COVERED)
    finally:
        stop.set()
        gate.join()
    assert views.get(Run(uid="north", version=2)) is None


def samples(bus):
    families = FeedMetrics(feeds.FeedRegistry(bus)).collect()
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_a_feed_that_no_worker_holds_is_down_and_an_upload_is_left_out(bus):
    for name, kind in [("north", FEED_KIND_PULLED), ("film", FEED_KIND_UPLOADED)]:
        record = FeedRecord(uid=name, feed=Feed(id=name, kind=kind), settings_json=Settings().to_json())
        feeds.FeedRegistry(bus).add(record, 10)
    faults = {("lowsky_camera_fault", "north", fault): 0 for fault in ("covered", "blinded", "knocked")}
    assert samples(bus) == faults | {("lowsky_feed_up", "north", "sky"): 0, ("lowsky_redis_up",): 1}


def test_a_scrape_says_that_redis_is_away():
    nowhere = f"redis://127.0.0.1:{free_port()}"
    assert samples(Bus(Deployment(redis_url=nowhere, media_redis_url=nowhere))) == {("lowsky_redis_up",): 0}
