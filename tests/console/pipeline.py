"""The real services as threads of this process, with the detector's model but without Ray."""

import threading
from contextlib import contextmanager
from importlib import import_module

from tests.gateway.serving import serving


@contextmanager
def running(deployment, folder, detector, monkeypatch):
    for module in (
        "decoder.intake",
        "archive.clerk",
    ):  # a starved thread that holds the GIL would stall them all
        monkeypatch.setattr(f"lowsky.{module}.give_way", lambda _: None)
    changes = {"detector_address": detector.address, "pair": f"test-{deployment.s3_bucket}"}
    with serving(deployment, folder, **changes) as gateway:
        stop = threading.Event()
        stages = [
            threading.Thread(
                target=import_module(f"lowsky.{name}.service").serve, args=(gateway.deployment, stop)
            )
            for name in ("gate", "decoder", "preprocess", "fusion", "archive")
        ]
        for stage in stages:
            stage.start()
        try:
            yield gateway
        finally:
            stop.set()
            for stage in stages:
                stage.join()
