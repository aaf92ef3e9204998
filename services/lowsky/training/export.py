"""Writes a trained network as a model bundle."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from safetensors.torch import save

from lowsky.core.bundle import ONNX, WEIGHTS, Manifest
from lowsky.core.crops import CROP_PLANES, CROP_SIZE, PATH_POINTS
from lowsky.models.region_net import RegionNet


def write_bundle(network: RegionNet, manifest: Manifest, bundle: Path) -> None:
    bundle.mkdir(parents=True, exist_ok=True)
    (bundle / WEIGHTS).write_bytes(
        save({name: value.contiguous() for name, value in network.state_dict().items()})
    )
    onnx.save(_as_onnx(network), bundle / ONNX)
    manifest.save(bundle)


def _as_onnx(network: RegionNet) -> onnx.ModelProto:
    crops = torch.zeros(2, CROP_PLANES, CROP_SIZE, CROP_SIZE, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists optional packages that it misses
    with warnings.catch_warnings(action="ignore"):  # the exporter warns about its own internals
        program = torch.onnx.export(
            network.to(memory_format=torch.contiguous_format),  # type: ignore[call-overload]
            (crops, torch.zeros(2, PATH_POINTS, 2)),
            input_names=["crops", "paths"],
            output_names=["answers"],
            dynamic_shapes=({0: "regions"}, {0: "regions"}),
            opset_version=18,
            verbose=False,
        )
    assert program
    model: onnx.ModelProto = program.model_proto
    # The exporter notes each node's stack trace, with the paths of the machine that it ran on.
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.value_info,
    ):
        part.ClearField("metadata_props")
    return model
