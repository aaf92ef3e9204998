"""Interpolated SRT positions against a finer log of the same flight, and what reading telemetry costs."""

import tempfile
import time
from pathlib import Path

import numpy as np

from lowsky.geo.earth import LocalFrame
from lowsky.telemetry.files import read_log
from lowsky.telemetry.klv import KEY
from lowsky.telemetry.listing import list_poses
from lowsky.telemetry.log import turn
from lowsky.telemetry.motion import refine
from lowsky.telemetry.track import Track

SAMPLES = Path(__file__).parents[2] / "shared/data/telemetry"
RATE = 30
HOUR = 3600 * RATE


def track_of(log):
    refine(log)
    return Track(log)


def accuracy():
    airdata = read_log(SAMPLES / "airdata-folsom.csv")
    ((start, _),) = airdata.recordings
    fine, coarse = track_of(airdata), track_of(read_log(SAMPLES / "srt/folsom.SRT"))
    pairs = [(coarse.at(when)[1], fine.at(start + when)[1]) for when in np.arange(0, 39, 1 / RATE)]
    misses = [np.hypot(*LocalFrame(b.lat, b.lon).to_local(a.lat, a.lon)[:2]) for a, b in pairs]
    covered = np.mean([miss <= a.position_error_m for miss, (a, _) in zip(misses, pairs, strict=True)])
    turns = [abs(turn(a.course, b.course)) for a, b in pairs if None not in (a.course, b.course)]
    print(
        "folsom.SRT against Airdata: median {:.1f} m, p95 {:.1f} m".format(*np.percentile(misses, [50, 95]))
    )
    print(f"  within position_error_m: {covered:.0%}")
    print(f"  course: on {len(turns)} of {len(pairs)} frames, p95 {np.percentile(turns, 95):.0f}°")


def hour_of_srt():
    for index in range(HOUR):
        stamp = f"00:{index // RATE // 60:02}:{index // RATE % 60:02},{index % RATE * 1000 // RATE:03}"
        yield (
            f'{index + 1}\n{stamp} --> {stamp}\n<font size="28">FrameCnt: {index + 1}, DiffTime: 33ms\n'
            "2026-01-01 12:00:00.000\n[iso: 100] [shutter: 1/640.0] [fnum: 1.8] [ev: 0] [focal_len: 24.00] "
            f"[latitude: {47 + index // 3 * 1e-5:.6f}] [longitude: 8.000000] "
            "[rel_alt: 50.000 abs_alt: 500.000] [gb_yaw: 10.0 gb_pitch: -45.0 gb_roll: 0.0] </font>\n\n"
        ).encode()


def hour_of_klv():
    """Truck.klv's first packet, with new time stamps."""
    packet = bytearray(KEY + (SAMPLES / "klv/Truck.klv").read_bytes().split(KEY)[1])
    for index in range(HOUR):
        packet[20:28] = (1_700_000_000_000_000 + index * 1_000_000 // RATE).to_bytes(8)
        packet[-2:] = ((sum(packet[:-2:2]) * 256 + sum(packet[1:-2:2])) % 2**16).to_bytes(2)
        yield bytes(packet)


def timed(work, *arguments):
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def cost(name, pieces):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(b"".join(pieces))
        track, reading = timed(lambda: track_of(read_log(path)))
        _, listing = timed(lambda: sum(1 for _ in list_poses(path)[0]))
    _, asking = timed(lambda: sum(1 for index in range(HOUR) if track.at((index + 0.5) / RATE)))
    print(f"{name}: read in {reading:.1f} s, listed in {listing:.1f} s, {asking / HOUR * 1e6:.1f} µs a frame")


if __name__ == "__main__":
    accuracy()
    cost("hour.srt", hour_of_srt())
    cost("hour.klv", hour_of_klv())
