"""Processes that film or watch clips, one for each core."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import cv2

from lowsky.core.cores import usable_cores


def clip_workers() -> ProcessPoolExecutor:
    """Each starts only once there is work for it."""
    return ProcessPoolExecutor(usable_cores(), multiprocessing.get_context("spawn"), cv2.setNumThreads, (1,))
