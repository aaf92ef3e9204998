"""The detector's GPU path beside plain eager PyTorch, on regions that the gate cuts from the demo scene.

Usage: python benchmarks/gpu.py [BUNDLE]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from lowsky.core.bundle import SHIPPED
from lowsky.detector.torch_runtime import TorchRuntime, load_network
from lowsky.preprocess.preprocess import Preprocess
from lowsky.sketch.demo import write_demo
from lowsky.training.clips import Clip
from lowsky.training.examples import examples_of


def seconds_per_call(run, crops, paths):
    times = []
    for _ in range(220):
        started = time.perf_counter()
        run(crops, paths)
        times.append(time.perf_counter() - started)
    return np.array(times[20:])


def main(bundle):
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a CUDA GPU.")
    with tempfile.TemporaryDirectory() as folder:
        write_demo(Path(folder, "demo.mp4"))
        regions = examples_of(Clip(Path(folder, "demo.mp4")), Preprocess(None), np.random.default_rng(0))
    on_cpu, on_gpu, runtime = load_network(bundle), load_network(bundle).cuda(), TorchRuntime(bundle)

    @torch.no_grad()
    def eager(crops, paths):
        return on_gpu(torch.from_numpy(crops).cuda(), torch.from_numpy(paths).cuda()).cpu().numpy()

    with torch.no_grad():
        expected = on_cpu(torch.from_numpy(regions.crops), torch.from_numpy(regions.paths)).numpy()
    errors = np.abs(runtime(regions.crops, regions.paths) - expected)
    print(torch.cuda.get_device_name())
    print(f"From the CPU: {errors[:, :-4].max():.4f} in a score, {errors[:, -4:].max():.2f} px in a box")
    assert errors[:, :-4].max() < 0.02

    print("| Batch | Regions/s | p99 ms | Eager regions/s | Eager p99 ms | Times eager |")
    print("|---|---|---|---|---|---|")
    for batch in (16, 128, 512, 2048):
        picked = np.arange(batch) % len(regions)
        ours, plain = (
            seconds_per_call(run, regions.crops[picked], regions.paths[picked]) for run in (runtime, eager)
        )
        cells = [f"{batch / t.mean():,.0f} | {1000 * np.percentile(t, 99):.2f}" for t in (ours, plain)]
        print(f"| {batch} | {' | '.join(cells)} | {plain.mean() / ours.mean():.1f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else SHIPPED)
