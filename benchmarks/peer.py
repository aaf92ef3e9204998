"""Times YOLO26n, alone and under SAHI. Its weights are random, which changes its answers and not its cost.

Ultralytics is under the AGPL, so it is installed in an environment of its own, and runs with no network.
"""

import itertools
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np
from footage import CACHE, made

SIZES = {"YOLO26n at full size": (1088, 1920), "YOLO26n shrunk to 640 px": (384, 640)}
EXPORT = """
import os
from ultralytics import YOLO
for height, width in {sizes}:
    exported = YOLO("yolo26n.yaml").export(format="onnx", imgsz=(height, width), simplify=False)
    os.rename(exported, f"{{width}}.onnx")
"""
SAHI = """
import json, time
import cv2, numpy, onnxruntime, torch
from sahi import AutoDetectionModel
from sahi.predict import get_sliced_prediction
from sahi.slicing import get_slice_bboxes
from ultralytics import YOLO

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
exported = YOLO("yolo26n.yaml").export(format="onnx", imgsz=640, simplify=False)
session = onnxruntime.InferenceSession(exported, options)
blank = {{"images": numpy.zeros((1, 3, 640, 640), numpy.float32)}}
model = AutoDetectionModel.from_pretrained("ultralytics", model=YOLO("yolo26n.yaml"), device="cpu")
model.perform_inference(numpy.zeros((640, 640, 3), numpy.uint8))
session.run(None, blank)
torch.set_num_threads(1)
cv2.setNumThreads(1)
slicing = dict(slice_height=640, slice_width=640, overlap_height_ratio=0.2, overlap_width_ratio=0.2)
costs = []
for photo in {photos}:
    began = time.process_time()
    result = get_sliced_prediction(photo, model, **slicing, verbose=0)
    sliced = time.process_time()
    for _ in get_slice_bboxes(result.image_height, result.image_width, **slicing):
        session.run(None, blank)
    costs.append([1000 * (sliced - began), 1000 * (time.process_time() - sliced)])
json.dump(costs, open("costs.json", "w"))
"""
VENV = Path.home() / ".cache/lowsky-peer"


def environment(folder):
    """It borrows this environment's PyTorch, which takes gigabytes, and adds nothing to this one."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    packages = ["ultralytics", "sahi", "onnx", "onnxscript"]
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *packages], check=True)


def run_offline(script, folder):
    python = made(VENV, environment) / "bin/python"
    offline = os.environ | {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(folder)}
    offline |= {"ORT_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1"}
    no_network = ["unshare", "--net", "--map-root-user"]
    subprocess.run(
        [*no_network, python, "-c", script], cwd=folder, env=offline, check=True, stdout=sys.stderr
    )


def export(folder):
    run_offline(EXPORT.format(sizes=list(SIZES.values())), folder)


def sahi_milliseconds(photos):
    """CPU time for each photo: of SAHI, and of the network alone on its slices in ONNX Runtime."""
    with tempfile.TemporaryDirectory() as folder:
        run_offline(SAHI.format(photos=[str(photo.absolute()) for photo in photos]), folder)
        return json.loads(Path(folder, "costs.json").read_text())


def milliseconds_per_frame(video):
    """CPU time on one thread for colour conversion, resizing and the network; decoding is left out."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    networks = made(CACHE / "yolo26n", export)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with av.open(video) as container:
        frames = list(itertools.islice(container.decode(video=0), 33))
    costs = {}
    for name, (height, width) in SIZES.items():
        session = onnxruntime.InferenceSession(networks / f"{width}.onnx", options)
        times = []
        for frame in frames:
            started = time.process_time()
            picture = frame.to_ndarray(format="rgb24")
            session.run(None, {"images": cv2.dnn.blobFromImage(picture, 1 / 255, (width, height))})
            times.append(time.process_time() - started)
        costs[name] = 1000 * float(np.median(times[3:]))
    return costs
