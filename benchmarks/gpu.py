"""The detector's GPU path beside plain eager PyTorch, from NumPy arrays in to NumPy arrays out.

Usage: python benchmarks/gpu.py [BUNDLE ...]

Without bundles it takes the shipped ones, and the four published networks at full size with random weights.
It needs only PyTorch, timm, NumPy and OpenCV, with `services` on PYTHONPATH.
"""

import copy
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from lowsky.core.bundle import MANIFEST, SHIPPED
from lowsky.core.crops import CROP_PLANES, CROP_SIZE, PATH_SHAPE
from lowsky.core.framing import CANDIDATE_SIDE
from lowsky.detector.torch_runtime import CALLS_TO_RECORD, TorchRuntime
from lowsky.models.box_net import BoxNet, surest
from lowsky.models.designs import DESIGNS, PATCH, PATCH_SIZE
from lowsky.models.networks import load
from lowsky.models.patch_net import PatchNet
from lowsky.models.region_net import RegionNet

SECONDS, LEAST_CALLS = 0.25, 20  # for each figure
REGIONS_A_FEED = 60  # a second: the most that the gate cuts at 30 frames/s
SCORE_TOLERANCE, BOX_TOLERANCE = 0.03, 0.05  # the second is of the box's longer side
# What is shown to a network, its side, and how many at once. The detector's largest calls are among them.
LOADS = {
    RegionNet: [("crops", CROP_SIZE, batch) for batch in (16, 128, 512)],
    PatchNet: [("crops", PATCH_SIZE, batch) for batch in (16, 128, 512)],
    BoxNet: [("crops", CANDIDATE_SIDE, 128), ("tiles", 416, 1), ("tiles", 416, 4), ("tiles", 1024, 1)],
}


def skies(count, side, planes):
    """Grainy sky with a dark speck near its middle."""
    rng = np.random.default_rng(0)
    pictures = rng.integers(-4, 5, (count, side, side, planes)) + rng.integers(90, 230, (count, 1, 1, 1))
    for picture in pictures:
        speck = np.zeros((side, side), np.uint8)
        centre, axes = (side // 2 + rng.integers(-3, 4, 2)).tolist(), rng.integers(2, 8, 2).tolist()
        picture[cv2.ellipse(speck, centre, axes, 0, 0, 360, 1, -1) > 0] -= 70
    return pictures.astype(np.uint8)


def inputs(network, side, batch):
    if not isinstance(network, RegionNet):
        return [skies(batch, side, 3)]
    paths = np.abs(np.random.default_rng(0).normal(size=(batch, *PATH_SHAPE)).cumsum(1, np.float32))
    return [skies(batch, side, CROP_PLANES).transpose(0, 3, 1, 2).copy(), paths]


def published(name):
    """With its norms fitted to some pictures, or every input would give the same answer."""
    torch.manual_seed(0)
    if name == PATCH:
        network = PatchNet(1)
    else:
        anchors = [[8 * n, 6 * n] for n in range(1, 1 + (DESIGNS[name].anchors or 6))]
        network = BoxNet(DESIGNS[name], 3, anchors)
        for output in network.outputs:
            output.bias.zero_()
    pictures = torch.from_numpy(skies(16, PATCH_SIZE if name == PATCH else 64, 3))
    torch.optim.swa_utils.update_bn([pictures], network)
    return network.eval()


def errors(network, expected, answers):
    """The largest in a score, and in a box as a share of its size."""
    if isinstance(network, PatchNet):
        return (answers - expected).abs().max().item(), 0
    if isinstance(network, RegionNet):
        answers, expected = answers.roll(4, 1), expected.roll(4, 1)
    else:  # the runtime answers in any order, so each of the CPU's surest rows takes the most alike
        expected = surest(expected, 20)
        nearest = torch.cdist(expected.double(), answers.double()).argmin(2)
        answers = answers.take_along_dim(nearest[..., None], 1)
    gaps, sizes = (answers - expected).abs(), expected[..., 2:4].amax(-1, keepdim=True)
    return gaps[..., 4:].max().item(), (gaps[..., :4] / sizes).max().item()


def timed(run, given):
    for _ in range(CALLS_TO_RECORD + 1):
        run(*given)
    times = []
    while sum(times) < SECONDS or len(times) < LEAST_CALLS:
        started = time.perf_counter()
        run(*given)
        times.append(time.perf_counter() - started)
    return len(given[0]) / np.mean(times), 1000 * np.percentile(times, 99)


def measure(name, network, device="cuda"):
    """Prints a row for each load, and answers whether they all agreed with the CPU."""
    plain, runtime = copy.deepcopy(network).to(device), TorchRuntime(copy.deepcopy(network))

    def eager(*given):
        return plain(*(torch.from_numpy(part).to(device) for part in given)).cpu().numpy()

    agreed = True
    for what, side, batch in LOADS[type(network)]:
        given = inputs(network, side, batch)
        (rate, p99), (eager_rate, eager_p99) = timed(runtime, given), timed(eager, given)
        last = max(2**17 // side**2, 1)  # as many as the CPU checks quickly
        expected = network(*(torch.from_numpy(part[-last:]) for part in given))
        score, box = errors(network, expected, torch.from_numpy(runtime(*given)[-last:]))
        agreed &= score < SCORE_TOLERANCE and box < BOX_TOLERANCE
        feeds = f"{rate / REGIONS_A_FEED:,.0f}" if what == "crops" else ""
        print(
            f"| {name} | {batch} {what} of {side} px | {rate:,.0f} | {p99:.2f} | {eager_rate:,.0f} | "
            f"{eager_p99:.2f} | {rate / eager_rate:.1f} | {feeds} | {score:.4f} | {box:.2%} |",
            flush=True,
        )
    return agreed


@torch.no_grad()
def main(bundles):
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a CUDA GPU.")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print(
        "| Model | Batch | A second | p99 ms | Eager, a second | Eager p99 ms | Times eager | Feeds "
        "| Score error | Box error |\n" + "|---" * 10 + "|"
    )
    shipped = sorted(path.parent for path in SHIPPED.parent.glob(f"*/{MANIFEST}"))
    agreed = [measure(bundle.name, load(bundle)) for bundle in bundles or shipped]
    if not bundles:
        names = (PATCH, "ms-net", "yolov3-small", "aerial-yolov2")
        agreed += [measure(name, published(name)) for name in names]
    if not all(agreed):
        sys.exit("Some answers differ too much from the CPU's.")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
