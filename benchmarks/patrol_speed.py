"""What a patrol costs: CPU time for each tagged photo, memory over a long flight, and speed on 4K video.

    python benchmarks/patrol_speed.py [photos] [sahi] [memory] [video] [--model BUNDLE]

The flights other than Brighton are cut from a strip of its photos, and tagged as if flown higher. So their
JPEGs hold real detail, and overlap as a survey's do.
"""

import argparse
import ctypes
import io
import itertools
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from threading import Event as Flag

import cv2
import numpy as np
import peer
from footage import CACHE, SHARED, made, print_table
from PIL import ExifTags, Image

from lowsky.core.bundle import SHIPPED_PATROL
from lowsky.core.pose import Lens
from lowsky.embedded.plan import Options, plan
from lowsky.embedded.watch import Watcher
from lowsky.geo.earth import LocalFrame
from lowsky.sketch.clip import Encoding, write_frames

BRIGHTON = SHARED / "data/flight-photos/brighton"
HOME, FOCAL_35MM = LocalFrame(48.0, 11.0), 24
FLIGHTS = [((4000, 3000), 100), ((4000, 3000), 130), ((5472, 3648), 100), ((5472, 3648), 130)]
STRIP_STEPS = 16  # photos, after which the ground repeats
VIDEO_S, VIDEO_HEIGHT_M, VIDEO_M_PER_S = 10, 100, 10
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:d="http://www.dji.com/drone-dji/1.0/" d:GpsLatitude="{lat:.8f}" '
    'd:GpsLongitude="{lon:.8f}" d:RelativeAltitude="{height}" d:GimbalYawDegree="0" '
    'd:GimbalPitchDegree="-90" d:GimbalRollDegree="0"/></rdf:RDF></x:xmpmeta>'
)


@cache
def strip():
    photos = [cv2.imread(path) for path in sorted(BRIGHTON.glob("*.JPG"))[:7]]
    left = np.vstack([each[::-1] if n % 2 else each for n, each in enumerate(photos)])
    return np.hstack([left, 255 - left[::-1, :1472]])


def view(size_wh, northwards_px):
    rows = (np.arange(size_wh[1]) - northwards_px) % len(strip())
    return strip()[rows, : size_wh[0]]


def place(size_wh, height_m, northwards_px):
    focal_px = Lens.from_focal_35mm(FOCAL_35MM).fx * size_wh[0]
    return HOME.to_geodetic([0, northwards_px * height_m / focal_px, 0])[:2]


def flight(size_wh, height_m, count, quality):
    @cache
    def jpeg(number):
        exif, file = Image.Exif(), io.BytesIO()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = FOCAL_35MM
        rgb = cv2.cvtColor(view(size_wh, number * len(strip()) // STRIP_STEPS), cv2.COLOR_BGR2RGB)
        Image.fromarray(rgb).save(file, "JPEG", quality=quality, subsampling="4:2:2", exif=exif, xmp=tags(0))
        return file.getvalue()

    def tags(number):
        lat, lon = place(size_wh, height_m, number * len(strip()) / STRIP_STEPS)
        return XMP.format(lat=lat, lon=lon, height=height_m).encode()

    def make(folder):
        for number in range(count):
            data = jpeg(number % STRIP_STEPS).replace(tags(0), tags(number))
            (folder / f"DJI_{number:04}.JPG").write_bytes(data)

    return made(CACHE / f"patrol-{size_wh[0]}-{height_m}m-{count}", make)


def video():
    size_wh = 3840, 2160
    per_frame = round(VIDEO_M_PER_S / 30 * Lens.from_focal_35mm(FOCAL_35MM).fx * size_wh[0] / VIDEO_HEIGHT_M)

    def make(folder):
        frames = ((view(size_wh, n * per_frame), []) for n in range(30 * VIDEO_S))
        write_frames(folder / "tagged.mp4", frames, 30, Encoding(crf=10, max_bits_per_s=100_000_000))
        (folder / "tagged.csv").unlink()
        (folder / "untagged.mp4").hardlink_to(folder / "tagged.mp4")
        with (folder / "tagged.SRT").open("w") as cues:
            for second in range(VIDEO_S + 1):
                lat, lon = place(size_wh, VIDEO_HEIGHT_M, 30 * second * per_frame)
                cues.write(
                    f"{second + 1}\n00:00:{second:02},000 --> 00:00:{second + 1:02},000\n"
                    f"[focal_len: {FOCAL_35MM}.00] [latitude: {lat:.6f}] [longitude: {lon:.6f}] "
                    f"[rel_alt: {VIDEO_HEIGHT_M} abs_alt: 600] [gb_yaw: 0 gb_pitch: -90 gb_roll: 0]\n\n"
                )

    return made(CACHE / "patrol-4k", make)


def cpu_ms(work):
    began = time.process_time()
    work()
    return 1000 * (time.process_time() - began)


def photo_costs(folder, watcher):
    """Milliseconds for each photo: of a full decode, and of the patrol. The best of three turns at each."""
    (job,) = plan([str(folder)], None, None, None, Options("patrol"))
    files, news = [np.fromfile(source.addresses[0], np.uint8) for source in job.sources], []

    def decode():
        for file in files:
            cv2.imdecode(file, cv2.IMREAD_COLOR)

    turns = [(cpu_ms(decode), cpu_ms(lambda: watcher.watch(job, news.append))) for _ in range(3)]
    assert all(look.footprint.searched for each in news for look in each.looks)
    return np.min(turns, axis=0) / len(files)


def keep_freed_memory():
    """Or page faults for each full-size picture would sometimes double the decode, and flatter the patrol."""
    libc, trim_threshold, mmap_max = ctypes.CDLL(None), -1, -4
    libc.mallopt(trim_threshold, 2**30)
    libc.mallopt(mmap_max, 0)


def photos(model, with_sahi):
    keep_freed_memory()
    flights = {"Brighton, 9 MP at 40 m": BRIGHTON}
    for size_wh, height_m in FLIGHTS:
        flights[f"{np.prod(size_wh) / 1e6:.0f} MP at {height_m} m"] = flight(size_wh, height_m, 8, quality=96)
    firsts, watcher = [min(folder.glob("*.JPG")) for folder in flights.values()], Watcher(model, Flag())
    peers, rows = peer.sahi_milliseconds(firsts) if with_sahi else itertools.repeat(()), []
    for (name, folder), first, theirs in zip(flights.items(), firsts, peers, strict=False):
        decode, ours = photo_costs(folder, watcher)
        ratios = (f"{cost / ours:.1f}" for cost in theirs)
        rows.append(
            [
                name,
                f"{first.stat().st_size / 1e6:.1f}",
                round(decode),
                round(ours),
                f"{ours / decode:.1f}",
                *ratios,
            ]
        )
    header = ["Photos", "MB", "Decode, ms", "Patrol, ms", "Patrol / decode"]
    print_table(header + ["SAHI / patrol", "SAHI's network alone / patrol"] * with_sahi, rows)


def detect(source, model):
    """The whole command, with evidence: CPU seconds, wall seconds, peak MB and the number of looks."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "lowsky", "detect", source, "--profile", "patrol", "--model", model]
        peak, began, before = 0, time.monotonic(), os.times()
        with subprocess.Popen([*command, "--out", out], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:  # rusage would count this process's memory, from before the exec
                status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
                peak = int(status[0]) if status else peak
                time.sleep(0.02)
        assert process.returncode == 0
        cpu, looks = sum(os.times()[2:4]) - sum(before[2:4]), Path(out, "looks.jsonl").read_text().count("\n")
        return round(cpu, 1), round(time.monotonic() - began, 1), round(peak / 1000), looks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["sahi", "memory", "video"])
    parser.add_argument("--model", type=Path, default=SHIPPED_PATROL)
    arguments, sources = parser.parse_args(), {}
    if {"photos", "sahi"} & {*arguments.parts}:
        photos(arguments.model, "sahi" in arguments.parts)
    if "memory" in arguments.parts:
        sources["8 photos of 20 MP at 130 m"] = flight(*FLIGHTS[-1], 8, quality=96)
        sources["1,000 photos of 12 MP at 40 m"] = flight((4000, 3000), 40, 1000, quality=50)
    if "video" in arguments.parts:
        sources |= {f"{VIDEO_S} s of 4K, {name}": video() / f"{name}.mp4" for name in ("tagged", "untagged")}
    strip.cache_clear()
    if sources:
        rows = [(name, *detect(source, arguments.model)) for name, source in sources.items()]
        print_table(["lowsky detect", "CPU s", "Wall s", "Peak MB", "Looks"], rows)


if __name__ == "__main__":
    main()
