"""Dismissed spots, from the gateway's reviews to the fusion service."""

import random

import pytest

from lowsky.bus.feeds import FeedRegistry
from lowsky.core.camera_settings import CameraSettings
from lowsky.core.pose import Pose
from lowsky.core.rule_settings import Rule
from lowsky.gateway.evidence import Evidence
from lowsky.gateway.reviews import Reviews
from lowsky.store.bucket import Bucket
from lowsky.store.records import Records
from lowsky.v1.events_pb2 import ReviewEventRequest
from tests.fusion.stage import DRONE, RATE, Stage

LAMP = 600, 300


class Camera:
    """It sees a lamp, whose place jitters by a pixel."""

    def __init__(self, deployment, bus, **settings):
        self.stage = Stage(deployment, bus).add("west", camera=CameraSettings(), **settings)
        self.feed, self._rng = self.stage.feeds["west"], random.Random(0)
        index, bucket = self.stage.index, Bucket(deployment)
        self._reviews = Reviews(index, Records(bucket), Evidence(index, bucket))

    def play(self, seconds, drone=None, lamp=True, pose=None, classes=DRONE):
        """`drone` takes the time to a place. Returns the events that alerted meanwhile."""
        before = self.stage.alerts()
        for frame in range(round(seconds * RATE)):
            things = [[side + self._rng.uniform(-1, 1) for side in LAMP]] * lamp
            things += [drone(frame / RATE)] if drone else []
            self.feed.send(self.stage.frame, things, pose, classes=classes)
            self.stage.frame += 1
        self.stage.work()
        return [self.stage.index.get(id) for id in self.stage.alerts() - before]

    def review(self, action, event):
        request = ReviewEventRequest(action=f"REVIEW_ACTION_{action}")
        return self._reviews.add(self.stage.index.get(event.id), request, "an operator")

    def dismiss_lamp(self, pose=None):
        (lamp,) = self.play(3, pose=pose)
        assert self.review("DISMISS", lamp).silencing
        return lamp


@pytest.fixture
def camera(deployment, bus):
    return Camera(deployment, bus)


def test_a_dismissed_lamp_stays_quiet_until_that_is_undone(camera):
    lamp = camera.dismiss_lamp()
    camera.play(5)
    camera.play(30, lamp=False)
    camera.play(5)
    camera.stage.replace_worker()
    camera.play(5)
    camera.feed.update(rules=(Rule("new"),))
    camera.play(5)
    assert [(event.id, event.closed) for event in camera.stage.events()] == [(lamp.id, True)]
    camera.review("RETRACT", lamp)
    assert len(camera.play(3)) == 1


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("hovers", [False, True])
def test_a_drone_that_passes_the_spot_or_hovers_on_it_alerts(deployment, bus, hovers, seed):
    rng = random.Random(seed)
    camera = Camera(deployment, bus, rules=(Rule(dwell_s=4),) * hovers)  # so it alerts only once it is there
    camera.play(3)
    camera.review("DISMISS", *camera.play(3) or camera.stage.events())
    velocity, arrival = rng.uniform(25, 150) * 1j ** rng.uniform(0, 4), rng.uniform(0.7, 2)

    def drone(time):
        off = velocity * (min(time - arrival, 0) if hovers else time - arrival)
        return LAMP[0] + off.real, LAMP[1] + off.imag

    (alert,) = camera.play(6, drone)
    assert not alert.reviews and len(camera.stage.events()) == 2
    assert not camera.review("DISMISS", alert).silencing


@pytest.mark.parametrize(("classes", "alerts"), [(DRONE, 1), ((0, 1, 0, 0), 0)])
def test_a_drone_that_merges_with_the_lamp_before_it_can_alert_still_does(camera, classes, alerts):
    camera.dismiss_lamp()
    camera.play(2)
    assert not camera.play(0.7, lambda time: (LAMP[0] - 70 + 100 * time, LAMP[1]), classes=classes)
    assert len(camera.play(4)) == alerts


def test_a_thing_that_leaves_a_dismissed_spot_alerts(camera):
    camera.dismiss_lamp()
    assert not camera.play(2)
    assert len(camera.play(3, lambda time: (LAMP[0] + 40 * time, LAMP[1]), lamp=False)) == 1


def test_dismissing_what_hovered_and_then_moved_silences_nothing(camera):
    (hovering,) = camera.play(3)
    camera.play(1, lambda time: (LAMP[0] + 20 * time, LAMP[1]), lamp=False)
    assert hovering.stationary and not camera.review("DISMISS", hovering).silencing
    camera.play(30, lamp=False)
    assert len(camera.play(3)) == 1


def test_a_dismissal_starts_no_run_and_leaves_other_events_whole(camera):
    alerts = camera.play(3, lambda time: (100 + 20 * time, 100))
    drone, lamp = sorted(alerts, key=lambda event: event.stationary)
    record = FeedRegistry(camera.stage.bus).get("west")
    camera.review("DISMISS", lamp)
    assert not camera.play(3, lambda time: (160 + 20 * time, 100))
    assert {event.id: event.closed for event in camera.stage.events()} == {drone.id: False, lamp.id: True}
    assert FeedRegistry(camera.stage.bus).get("west") == record


def test_a_drone_is_not_taken_for_what_was_dismissed_while_fusion_was_away(camera):
    camera.dismiss_lamp()
    camera.stage.replace_worker()
    (alert,) = camera.play(3, lambda time: (LAMP[0] + 20 + 30 * time, LAMP[1]))
    assert not alert.reviews


def test_a_spot_holds_only_while_the_camera_points_as_it_did(camera):
    camera.dismiss_lamp(Pose(yaw=359.9, pitch=10))
    assert not camera.play(3, pose=Pose(yaw=0.1, pitch=10))
    assert len(camera.play(3, pose=Pose(yaw=40, pitch=10))) == 1
