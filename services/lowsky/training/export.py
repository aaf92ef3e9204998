"""Writes a network as a model bundle, once its ONNX form is seen to agree with PyTorch."""

import io
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from safetensors.torch import save
from torch import Tensor, nn

from lowsky.core.bundle import ONNX, WEIGHTS, Manifest
from lowsky.core.crops import CROP_PLANES, CROP_SIZE, PATH_SHAPE
from lowsky.core.errors import LowskyError
from lowsky.core.onnx import open_session
from lowsky.models.designs import PATCH_SIZE, STRIDE

OPSET = 18
TOLERANCE = 2e-3  # of an answer, or absolute for answers below 1


def write_bundle(network: nn.Module, manifest: Manifest, bundle: Path, half: bool = False) -> float:
    """Returns the largest difference between ONNX Runtime's answers and PyTorch's.

    `half` rounds the kernels to 16 bits, which halves the files. They still run in 32 bits.
    """
    network = network.cpu().eval().to(memory_format=torch.contiguous_format)
    weights = {name: v.half() if half and v.dim() > 1 else v for name, v in network.state_dict().items()}
    network.load_state_dict(weights)
    model = _as_onnx(network, manifest.kind, fold=not half)
    if half:
        _halve(model)
    difference = _difference(network, model, manifest.kind)
    if not difference <= TOLERANCE:
        raise LowskyError(f"{bundle}: not written, as ONNX and PyTorch differ by {difference:.2g}")
    bundle.mkdir(parents=True, exist_ok=True)
    (bundle / WEIGHTS).write_bytes(save({name: value.contiguous() for name, value in weights.items()}))
    onnx.save(model, bundle / ONNX)
    manifest.save(bundle)
    return difference


def _inputs(kind: str, count: int) -> dict[str, Tensor]:
    """Noise. Pictures change size with their count, so that the check finds a size fixed by mistake."""
    generator = torch.Generator().manual_seed(count)

    def pixels(*shape: int) -> Tensor:
        return torch.randint(96, 160, (count, *shape), generator=generator, dtype=torch.uint8)

    if kind == "region":
        paths = torch.rand(count, *PATH_SHAPE, generator=generator)
        return {"crops": pixels(CROP_PLANES, CROP_SIZE, CROP_SIZE), "paths": paths}
    sides = (PATCH_SIZE, PATCH_SIZE) if kind == "patch" else (count * STRIDE, (count + 2) * STRIDE)
    return {"pictures": pixels(*sides, 3)}


def _as_onnx(network: nn.Module, kind: str, fold: bool) -> onnx.ModelProto:
    inputs = _inputs(kind, 2)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists optional packages that it misses
    with warnings.catch_warnings(action="ignore"):  # the exporter warns about its own internals
        if kind == "region":
            return _captured(network, inputs)
        # Tracing takes a tenth of the time of capturing, but lacks operators that the region network uses.
        output, file = "boxes" if kind == "boxes" else "chances", io.BytesIO()
        sides, rows = ({1: "height", 2: "width"}, {1: "k"}) if kind == "boxes" else ({}, {})
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=[output],
            dynamic_axes={"pictures": {0: "n"} | sides, output: {0: "n"} | rows},
            opset_version=OPSET,
            do_constant_folding=fold,  # it folds norms into kernels, which would then no longer fit 16 bits
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _captured(network: nn.Module, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    program = torch.onnx.export(
        network,
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=["answers"],
        dynamic_shapes=({0: "regions"}, {0: "regions"}),
        opset_version=OPSET,
        verbose=False,
    )
    assert program
    model: onnx.ModelProto = program.model_proto
    # The exporter notes each node's stack trace, with the paths of the machine that it ran on.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")
    return model


def _halve(model: onnx.ModelProto) -> None:
    """Stores in 16 bits the kernels that lose nothing by it. ONNX Runtime widens them as it loads."""
    for kernel in model.graph.initializer:
        values, name = numpy_helper.to_array(kernel), kernel.name
        if values.dtype == np.float32 and values.ndim > 1 and (values.astype(np.float16) == values).all():
            kernel.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [kernel.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)


def _difference(network: nn.Module, model: onnx.ModelProto, kind: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, Path(folder, ONNX))
        session = open_session(Path(folder, ONNX))
    inputs = _inputs(kind, 3)
    with torch.no_grad():
        expected = network(*inputs.values()).numpy()
    given = session.run(None, {name: value.numpy() for name, value in inputs.items()})[0]
    return float((np.abs(given - expected) / np.maximum(np.abs(expected), 1)).max())
