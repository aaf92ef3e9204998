"""Builds the network that a manifest describes."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from lowsky.core.bundle import MANIFEST, WEIGHTS, Manifest
from lowsky.core.errors import LowskyError
from lowsky.models.box_net import BoxNet
from lowsky.models.designs import Design
from lowsky.models.patch_net import PatchNet
from lowsky.models.region_net import RegionNet


def design_of(network: dict[str, Any]) -> Design:
    return Design(**network["design"] | {"strides": tuple(network["design"]["strides"])})


def build(manifest: Manifest) -> nn.Module:
    """With random weights."""
    classes = len(manifest.classes)
    if manifest.kind == "region":
        return RegionNet(classes)
    if manifest.kind == "patch":
        return PatchNet(classes, manifest.network["width"])
    return BoxNet(design_of(manifest.network), classes, manifest.network["anchors_wh"])


def load(bundle: Path) -> nn.Module:
    """The bundle's network, ready to run. It takes and gives the same as the bundle's ONNX file."""
    manifest = Manifest.load(bundle)
    try:
        network = build(manifest)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise LowskyError(f"{bundle / MANIFEST}: its `network` can't be built ({error!r})") from None
    try:
        network.load_state_dict(load_file(bundle / WEIGHTS))
    except (OSError, SafetensorError) as error:
        raise LowskyError(f"{bundle / WEIGHTS}: can't be read ({error})") from None
    except RuntimeError:
        raise LowskyError(f"{bundle / WEIGHTS}: doesn't fit the network in {MANIFEST}") from None
    return network.eval()
