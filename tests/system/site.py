"""Three drawn cameras that push frames of one circling drone, each frame with its pose."""

import math
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import cv2
import numpy as np

from lowsky.client import Frame, Pose
from tests import scenes
from tests.fusion.stage import MIDNIGHT, SPOTS, aimed, pixel_of

RATE, LOOP_S, FOV = 15, 6, 25


def circle(time):
    angle = 2 * math.pi * time / LOOP_S
    return np.array([4 * math.cos(angle), 10 + 4 * math.sin(angle), 45])


def _frames(camera, in_step, done):
    scene = scenes.scene(scenes.drone(lambda time: pixel_of(circle(time), camera, scenes.SIZE), size=24))
    loop = [cv2.imencode(".jpg", frame.luma)[1].tobytes() for frame, _ in scenes.frames(scene, LOOP_S, RATE)]
    known = ("lat", "lon", "above_sea_m", "yaw", "pitch", "horizontal_fov")
    pose = Pose(**{key: getattr(camera, key) for key in known}, yaw_error=0.2, tilt_error=0.2)
    with suppress(threading.BrokenBarrierError):
        for index in range(10**6):
            in_step.wait()
            done.wait(1 / RATE)
            yield Frame(loop[index % len(loop)], datetime.fromtimestamp(MIDNIGHT + index / RATE, UTC), pose)


@contextmanager
def pushing(client, settings):
    in_step, done, threads = threading.Barrier(len(SPOTS)), threading.Event(), []
    for name, spot in SPOTS.items():
        client.add_feed(name, settings=settings)
        frames = _frames(aimed(spot, fov=FOV), in_step, done)
        threads.append(threading.Thread(target=client.push, args=(name, frames)))
        threads[-1].start()
    try:
        yield
    finally:
        done.set()
        in_step.abort()
        for thread in threads:
            thread.join()
        for name in SPOTS:
            client.remove_feed(name)
