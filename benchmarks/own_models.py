"""The CPU time of picture models: `python benchmarks/own_models.py MODEL...`.

The video is a drawn scene of 1920x1080 with one drone. Decoding isn't counted, and colour conversion is.
"""

import sys
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from lowsky.core.messages import Frame
from lowsky.core.settings import Settings
from lowsky.detector.detector import Detector
from lowsky.embedded.analysis import Analysis
from lowsky.embedded.finder import Finder
from lowsky.sketch import backdrops, flights, shapes
from lowsky.sketch.flyer import Flyer
from lowsky.sketch.scene import Scene

SIZE, PHOTO_SIZE, FRAMES = (1920, 1080), (4000, 3000), 150


def video_ms(model, pictures):
    analysis, began = Analysis("scene", Settings(), Detector(model), live=False), time.process_time()
    for index, luma in enumerate(pictures):
        analysis.process(Frame(index, index / 30, luma, bgr=partial(cv2.cvtColor, luma, cv2.COLOR_GRAY2BGR)))
    analysis.finish()
    return 1000 * (time.process_time() - began) / len(pictures)


def picture_s(model, bgr):
    finder, began = Finder(model), time.process_time()
    finder.find(bgr)
    return time.process_time() - began


def main(models):
    cv2.setNumThreads(1)
    shape = shapes.multirotor(np.random.default_rng(0))
    drone = Flyer(shape, 20, 40, flights.line((300, 400), (120, 0)), heading=lambda time: 0.5)
    scene = Scene(backdrops.developed(backdrops.plain_sky(SIZE)), [drone])
    pictures = [scene.draw(index / 30)[0] for index in range(FRAMES)]
    frame = cv2.cvtColor(pictures[0], cv2.COLOR_GRAY2BGR)
    print("| Model | Sky video, ms a frame | 1080p picture, s | 12-megapixel picture, s |\n|---|---|---|---|")
    for model in models:
        seconds = [f"{picture_s(model, bgr):.2f}" for bgr in (frame, cv2.resize(frame, PHOTO_SIZE))]
        print(f"| {model.name} | {video_ms(model, pictures):.1f} | {' | '.join(seconds)} |")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
