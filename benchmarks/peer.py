"""Times YOLO26n in ONNX Runtime. Its weights are random, which changes its answers and not its cost.

Ultralytics is under the AGPL, so it is installed in an environment of its own, only to export the network.
"""

import itertools
import os
import subprocess
import sys
import time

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


def export(folder):
    python = CACHE / "peer-venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    packages = ["ultralytics", "torch==2.14.1", "torchvision==0.29.1", "onnx", "onnxscript"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    offline = os.environ | {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(folder)}
    script = EXPORT.format(sizes=list(SIZES.values()))
    no_network = ["unshare", "--net", "--map-root-user"]
    subprocess.run(
        [*no_network, python, "-c", script], cwd=folder, env=offline, check=True, stdout=sys.stderr
    )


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
