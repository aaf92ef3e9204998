"""Pictures of red and green blocks, and small networks, made by hand, that find them.

The networks box all the paint within REACH of each painted cell, so blocks must be smaller and further apart.
"""

import cv2
import numpy as np
import onnx

from lowsky.core.bundle import ONNX, Manifest, Thresholds
from tests.media import write_video

CLASSES = ("drone", "bird")
PAINT = {"drone": (0, 0, 200), "bird": (0, 120, 0)}
SKY = (230, 200, 170)
SCORE, REACH = 0.6, 40

# From `rgb`, planes from 0 to 1, to `corners` (n, 4, cells), `centred` (the same) and `scores` (n, 2, cells).
CELLS = f"""
    zero = Constant <value = int64[1] {{0}}> ()
    one = Constant <value = int64[1] {{1}}> ()
    two = Constant <value = int64[1] {{2}}> ()
    down = Constant <value_int = 2> ()
    across = Constant <value_int = 3> ()
    flat = Constant <value_ints = [0, 0, -1]> ()
    half = Constant <value_float = 0.5> ()
    unit = Constant <value_float = 1.0> ()
    far = Constant <value_float = 10000.0> ()
    vivid = Constant <value_float = 0.2> ()
    sure = Constant <value_float = {SCORE}> ()
    lead = Constant <value = float[2, 3, 1, 1] {{1, -0.5, -0.5, -0.5, 1, -0.5}}> ()
    excess = Conv(rgb, lead)
    is_paint = Greater(excess, vivid)
    paints = Cast <to = 1> (is_paint)
    paint = ReduceMax <axes = [1]> (paints)
    ones = Max(paint, unit)
    rights = CumSum(ones, across)
    bottoms = CumSum(ones, down)
    ends = Concat <axis = 1> (rights, bottoms)
    starts = Sub(ends, unit)
    backwards = Sub(far, starts)
    edges = Concat <axis = 1> (backwards, ends)
    painted_edges = Mul(edges, paint)
    cell_edges = MaxPool <kernel_shape = [8, 8], strides = [8, 8]> (painted_edges)
    near_edges = MaxPool <kernel_shape = [11, 11], pads = [5, 5, 5, 5]> (cell_edges)
    listed = Reshape(near_edges, flat)
    from_far, last = Split <axis = 1> (listed)
    first = Sub(far, from_far)
    corners = Concat <axis = 1> (first, last)
    both = Add(first, last)
    middle = Mul(both, half)
    size = Sub(last, first)
    centred = Concat <axis = 1> (middle, size)
    cell_paints = MaxPool <kernel_shape = [8, 8], strides = [8, 8]> (paints)
    chances = Reshape(cell_paints, flat)
    scores = Mul(chances, sure)
    best = ReduceMax <axes = [1]> (scores)
"""
FROM_BGR = """
    order = Constant <value_ints = [2, 1, 0]> ()
    full = Constant <value_float = 255.0> ()
    levels = Cast <to = 1> (pictures)
    planes = Transpose <perm = [0, 3, 1, 2]> (levels)
    swapped = Gather <axis = 1> (planes, order)
    rgb = Div(swapped, full)
"""
BOXES = """
    columns = Concat <axis = 1> (centred, best, chances)
    boxes = Transpose <perm = [0, 2, 1]> (columns)
"""
PATCH = """
    lead = Constant <value = float[3, 3, 1, 1] {0, 0, 0, 20, -10, -10, -10, 20, -10}> ()
    bias = Constant <value = float[3] {4, 0, 0}> ()
    excess = Conv(rgb, lead, bias)
    first = Constant <value_ints = [28, 28]> ()
    last = Constant <value_ints = [37, 37]> ()
    axes = Constant <value_ints = [2, 3]> ()
    middle = Slice(excess, first, last, axes)
    logits = ReduceMax <axes = [2, 3], keepdims = 0> (middle)
    chances = Softmax(logits)
"""
RAW = "output = Concat <axis = 1> (centred, scores)"
FINISHED = """
    number = ArgMax <axis = 1> (scores)
    label = Cast <to = 1> (number)
    columns = Concat <axis = 1> (corners, best, label)
    most = Constant <value_ints = [200]> ()
    ranked, places = TopK(best, most)
    repeats = Constant <value_ints = [1, 6, 1]> ()
    each_place = Tile(places, repeats)
    kept = GatherElements <axis = 2> (columns, each_place)
    output = Transpose <perm = [0, 2, 1]> (kept)
"""


def write_onnx(path, signature, *steps, **metadata):
    text = f'<ir_version: 8, opset_import: ["" : 17]> network {signature} {{ {" ".join(steps)} }}'
    model = onnx.parser.parse_model(text)
    onnx.helper.set_model_props(
        model, {key: str(value) for key, value in metadata.items() if value is not None}
    )
    onnx.save(model, path)
    return path


def write_bundle(folder, kind="boxes", ace=None, **taken):
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "boxes":
        write_onnx(
            folder / ONNX, "(uint8[n, h, w, 3] pictures) => (float[n, k, 7] boxes)", FROM_BGR, CELLS, BOXES
        )
    else:
        write_onnx(folder / ONNX, "(uint8[n, 65, 65, 3] pictures) => (float[n, 3] chances)", FROM_BGR, PATCH)
    taken = ({"size": 256, "stride": 32} if kind == "boxes" else {"size": 65}) | taken
    Manifest(CLASSES, taken, ace, Thresholds(box=0.3), (), {}, kind).save(folder)
    return folder


def write_export(path, size_hw=(320, 320), batch=1, dynamic=False, finished=False, half=False, **changes):
    """With the signature and the metadata that Ultralytics writes."""
    element, code = ("float16", 10) if half else ("float", 1)
    shape = "batch, 3, height, width" if dynamic else f"{batch}, 3, {size_hw[0]}, {size_hw[1]}"
    metadata = {
        "description": "Ultralytics YOLO11n model trained on blocks.yaml",
        "author": "Ultralytics",
        "license": "AGPL-3.0 License (https://ultralytics.com/license)",
        "stride": 32,
        "task": "detect",
        "batch": batch,
        "imgsz": list(size_hw),
        "names": dict(enumerate(CLASSES)),
    }
    signature = f"({element}[{shape}] images) => ({element}[n, a, b] output0)"
    steps = "rgb = Cast <to = 1> (images)", CELLS, FINISHED if finished else RAW
    return write_onnx(path, signature, *steps, f"output0 = Cast <to = {code}> (output)", **metadata | changes)


def picture(size_wh, *blocks):
    """Each block is a label and a box."""
    bgr = np.full((size_wh[1], size_wh[0], 3), SKY, np.uint8)
    for label, (x, y, width, height) in blocks:
        cv2.rectangle(bgr, (x, y, width, height), PAINT[label], cv2.FILLED)
    return bgr


def flight(index):
    """The blocks in a frame of a video at 30 frames/s."""
    return [("drone", (60 + 2 * index, 80, 16, 12)), ("bird", (560 - 2 * index, 260, 12, 12))]


def write_flight(path, seconds=4):
    return write_video(path, (picture((640, 360), *flight(index)) for index in range(30 * seconds)))
