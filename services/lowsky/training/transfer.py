"""Starts a network from what another has learned."""

import logging
from pathlib import Path

import torch
from torch import Tensor, nn

from lowsky.core.bundle import Manifest
from lowsky.core.errors import LowskyError
from lowsky.models import networks
from lowsky.models.backbones import TIMM, Timm


def take_backbone(network: nn.Module, name: str, weights: Path | None) -> None:
    """Without a file of weights, timm downloads them."""
    logging.getLogger("timm.models").setLevel(logging.ERROR)  # it lists the classifier that we leave out
    with torch.random.fork_rng(devices=[]):
        blank = Timm(name.removeprefix(TIMM)).network.state_dict()
    trained = Timm(name.removeprefix(TIMM), str(weights) if weights else True)
    # For some networks, timm leaves a layer as it was drawn if the file lacks it.
    if any(
        v.dim() == 4 and v.any() and torch.equal(v, blank[k]) for k, v in trained.network.state_dict().items()
    ):
        raise LowskyError(f"{weights}: doesn't hold the weights of {name}")
    network.get_submodule("backbone").load_state_dict(trained.state_dict())


def take_bundle(network: nn.Module, manifest: Manifest, bundle: Path) -> None:
    """Copies every layer that fits. Of the outputs, it copies the box's and those of the same classes."""
    old, theirs = Manifest.load(bundle), networks.load(bundle).state_dict()
    ours = network.state_dict()
    if old.kind != manifest.kind or _backbone_shapes(theirs) != _backbone_shapes(ours):
        raise LowskyError(f"{bundle}: its network has another backbone or width, so its weights don't fit")
    for name, value in ours.items():
        if name not in theirs:
            continue
        if (leading := _rows_before_classes(name)) is not None:
            _copy_outputs(value, theirs[name], leading, manifest.classes, old.classes)
        elif value.shape == theirs[name].shape:
            value.copy_(theirs[name])


def _backbone_shapes(weights: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in weights.items() if name.startswith("backbone.")}


def _rows_before_classes(name: str) -> int | None:
    """None for a layer that doesn't depend on the classes."""
    layers = {"outputs.": 5, "head.5.": 1, "by_looks.": 0, "by_path.": 0, "by_both.": 0}
    return next((rows for prefix, rows in layers.items() if name.startswith(prefix)), None)


def _copy_outputs(
    ours: Tensor, theirs: Tensor, leading: int, classes: tuple[str, ...], old_classes: tuple[str, ...]
) -> None:
    ours, theirs = (
        torch.unflatten(ours, 0, (-1, leading + len(classes))),
        torch.unflatten(theirs, 0, (-1, leading + len(old_classes))),
    )
    if ours[:, 0].shape == theirs[:, 0].shape:  # as many anchors, and as many features
        shared = [name for name in classes if name in old_classes]
        to, of = (
            torch.tensor(
                [*range(leading), *(leading + names.index(name) for name in shared)], dtype=torch.long
            )
            for names in (classes, old_classes)
        )
        ours[:, to] = theirs[:, of]
