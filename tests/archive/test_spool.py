"""A live feed's packets, from the decoder's ring through Redis to the archive's disk and into a clip."""

import math

import av
import numpy as np
import pytest

from lowsky.archive.clip import write_clip
from lowsky.archive.spool import SpoolTape
from lowsky.bus.chunks import Chunks, ChunkWriter
from lowsky.decoder.publisher import Publisher
from lowsky.video.clock import timed_packets
from lowsky.video.coding import Coding, Unpacker
from lowsky.video.display import look_of
from tests.media import RATE, dot_box, write_dot_video

VIDEOS = {
    "h264.mp4": {},
    "b-frames.ts": {"b_frames": 2},
    "h265.ts": {"codec": "libx265"},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "mjpeg.avi": {"codec": "mjpeg", "pixel_format": "yuvj420p"},
}


def publish(video, chunks, writer):
    publisher = Publisher(chunks)
    publisher.ring.live = True
    with av.open(video) as container:
        stream = container.streams.video[0]
        coding = Coding(container, stream)
        unpacker = Unpacker(coding)
        for number, packet in enumerate(timed_packets(container, stream)):
            publisher.ring.add(packet, coding)
            for time, frame in () if publisher.ring.forms else unpacker.decode(packet):
                publisher.ring.begin_stretch(time, coding, look_of(frame, 1))
            if number % 13 == 0:
                writer.write(publisher.gather())
    writer.write(publisher.gather())


@pytest.mark.parametrize("name", VIDEOS)
def test_spooled_footage_outlasts_redis_and_the_process_that_spooled_it(bus, tmp_path, name):
    chunks = Chunks(bus, "north")
    publish(write_dot_video(tmp_path / name, 120, **VIDEOS[name]), chunks, ChunkWriter(bus))
    SpoolTape(tmp_path / "tape", chunks).fetch(2.5)
    bus.media.flushdb()

    tape = SpoolTape(tmp_path / "tape", chunks)
    assert 1 <= tape.key_times()[0] <= 2.5
    (stretch,) = tape.stretches(2.5, 3.5)
    clip = write_clip(tmp_path, "clip.mp4", tape, stretch)
    assert clip.start <= 2.5 and clip.end >= 3.49
    with av.open(tmp_path / "clip.mp4") as container:
        for frame in container.decode(video=0):
            x, _, width, _ = dot_box(round((clip.start + frame.time) * RATE))
            columns = np.argwhere(frame.to_ndarray(format="gray") < 90)[:, 1]
            assert columns.mean() + 0.5 == pytest.approx(x + width / 2, abs=0.8)

    tape.forget(math.inf)
    assert not list((tmp_path / "tape").iterdir())
