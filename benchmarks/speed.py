"""The pipeline's cost beside decoding alone and beside YOLO26n, and its memory. Needs a quiet machine."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2
import peer
from footage import VAL, drones_1080p, looped, print_table, scores, trees_1080p

import lowsky

LOWSKY = Path(sys.executable).with_name("lowsky")
ROUNDS = 3


def cpu_seconds(work):
    """This process's and its children's, on all threads."""
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def decode(video):
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1  # the least CPU time that decoding can take
        return sum(1 for _ in container.decode(video=0))


def through_python(video):
    with tempfile.TemporaryDirectory() as out:
        list(lowsky.detect(video, out=out))


def through_cli(*videos):
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([LOWSKY, "detect", *videos, "--out", out], check=True, capture_output=True)


def cost(name, videos):
    """Decoding and the pipeline take turns on each clip, so that a slow spell falls on both."""
    frames = sum(map(decode, videos))
    ways = (decode, through_python, through_cli)
    rounds = [[[cpu_seconds(lambda: way(video)) for way in ways] for video in videos] for _ in range(ROUNDS)]  # noqa: B023
    totals = [[sum(column) for column in zip(*clips, strict=True)] for clips in rounds]
    floor, python, cli = (1000 * statistics.median(column) / frames for column in zip(*totals, strict=True))
    return python, [name, f"{floor:.2f}", *(f"{ms:.2f} ({ms / floor:.2f}x)" for ms in (python, cli))]


def one_command_ratio(videos):
    """All the clips in one command, which shares them among the cores and starts up once a core."""
    floor = cpu_seconds(lambda: sum(map(decode, videos)))
    return f"{cpu_seconds(lambda: through_cli(*videos)) / floor:.2f}x"


def peak_megabytes(video):
    # Measured from a fresh, small process, because a child's peak starts from its parent's.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True, check=True)"
    )
    measure += "; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-c", measure, LOWSKY, "detect", video, "--out", out]
        return round(int(subprocess.check_output(command)) * 1024 / 1e6)


def help_seconds():
    times = []
    for _ in range(9):
        started = time.perf_counter()
        subprocess.run([LOWSKY, "--help"], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def found_f1(videos):
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as clips:
        for video in videos:
            for path in (video, video.with_suffix(".csv")):
                Path(clips, path.name).symlink_to(path)
        list(lowsky.detect(videos, out=out, evidence=False))
        return scores(clips, out)["visible"]["found_f1"]


def main():
    cv2.setNumThreads(1)
    calm = sorted(drones_1080p().glob("*.mp4"))
    originals = [VAL / video.name for video in calm]
    long = looped(calm[0], 10)
    through_python(originals[0])  # loads the libraries and the model

    cases = {
        f"1080p, {len(calm)} clips of 10 s": calm,
        "1080p, 100 s": [long],
        "1080p, trees and a pan, 11 s": [trees_1080p() / "trees.mp4"],
        "640x512, 4 clips of 10 s": originals[:4],
    }
    costs = [cost(name, videos) for name, videos in cases.items()]
    print_table(
        ["CPU ms a frame", "Decoding", "Python", "A command for each clip"], [row for _, row in costs]
    )

    ours, decoding = costs[0][0], float(costs[0][1][1])
    rows = [
        [
            name,
            f"{ms:.1f}",
            f"{ms + decoding:.1f}",
            f"{(ms + decoding) / ours:.1f}x",
            f"{ms / (ours - decoding):.1f}x",
        ]
        for name, ms in peer.milliseconds_per_frame(calm[0]).items()
    ]
    print_table(["CPU ms a frame", "Alone", "With decoding", "lowsky is faster", "Without decoding"], rows)

    rows = [
        ["One command for all the 1080p clips, over decoding", one_command_ratio(calm)],
        ["found_f1, original clips", found_f1(originals)],
        ["found_f1, in 1080p", found_f1(calm)],
        ["Peak MB, 1080p, 10 s", peak_megabytes(calm[0])],
        ["Peak MB, 1080p, 100 s", peak_megabytes(long)],
        ["lowsky --help, s", f"{help_seconds():.3f}"],
    ]
    print_table(["Figure", "Value"], rows)


if __name__ == "__main__":
    main()
