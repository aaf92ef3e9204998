"""The footage that the benchmarks run on, made once from ../shared and kept under out/bench."""

import json
import subprocess
import sys
from pathlib import Path

import av
import cv2
import numpy as np

from lowsky.sketch.clip import Encoding, write_frames
from lowsky.sketch.scene import Label
from lowsky.training.clips import Clip

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
VAL = SHARED / "data/sky-video/val"
CACHE = ROOT / "out/bench"
LEFT, TOP = 640, 568  # where make_1080p.py puts the clip


def made(path, make):
    """`make` fills a folder, which takes its name only once it is complete."""
    if not path.exists():
        draft = path.with_name(path.name + ".draft")
        draft.mkdir(parents=True, exist_ok=True)
        make(draft)
        draft.rename(path)
    return path


def drones_1080p():
    """The visible drone clips of val, at their true size inside 1080p frames."""

    def make(folder):
        for video in sorted(VAL.glob("V_DRONE_*.mp4")):
            subprocess.run([sys.executable, SHARED / "make_1080p.py", video, folder / video.name], check=True)
            rows = [
                f"{frame},{name},{x + LEFT},{y + TOP},{width},{height}\n"
                for frame, labels in Clip(video).labels().items()
                for name, (x, y, width, height) in labels
            ]
            (folder / video.name).with_suffix(".csv").write_text("frame,label,x,y,w,h\n" + "".join(rows))

    return made(CACHE / "1080p", make)


def trees_1080p():
    """The worst case: swaying trees tiled over the whole frame, under a pan of 150 px a second."""

    def frames():
        noise = np.empty((1080, 1920), np.int16)
        for frame in Clip(SHARED / "data/sky-video/train/V_BIRD_016.mp4").frames():
            tiles = np.tile(frame.luma[256:], (5, 7))
            pan = np.array([[1, 0, -150 * frame.time], [0, 1, -10 * frame.time]])
            cv2.randn(noise, 0, 3)
            yield cv2.add(cv2.warpAffine(tiles, pan, (1920, 1080)), noise, dtype=cv2.CV_8U), list[Label]()

    as_a_camera = Encoding(preset="veryfast", max_bits_per_s=4_000_000)
    return made(CACHE / "trees", lambda folder: write_frames(folder / "trees.mp4", frames(), 30, as_a_camera))


def looped(video, times):
    def make(folder):
        with av.open(folder / video.name, "w") as target, av.open(video) as source:
            stream, length = target.add_stream_from_template(source.streams[0]), source.streams[0].duration
            for loop in range(times):
                source.seek(0)
                for packet in source.demux():
                    if packet.size:
                        packet.pts += loop * length
                        packet.dts += loop * length
                        packet.stream = stream
                        target.mux(packet)

    return made(CACHE / f"{video.stem}-x{times}", make) / video.name


def scores(clips, out):
    return json.loads(subprocess.check_output([sys.executable, SHARED / "score_sky.py", clips, out]))


def cells(figures, names):
    return ["{} of {}".format(*cell) if isinstance(cell, list) else cell for cell in map(figures.get, names)]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
