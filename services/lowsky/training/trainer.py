"""Fits the network to examples."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lowsky.models.region_net import Logits, RegionNet, encode_boxes
from lowsky.training.augment import augment
from lowsky.training.clips import CLASSES
from lowsky.training.examples import BACKGROUND, Examples

LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.1
WARM_UP = 0.03
SMOOTHING = 0.05
BACKGROUND_SHARE = 0.35
HARD_BACKGROUND = 6
DRAWN_SHARE = 0.35


def sampling_weights(real: Examples, drawn: Examples) -> Tensor:
    """For the real examples and then the drawn ones: every class is seen as often as any other."""
    weights = []
    for examples, share in ((real, 1 - DRAWN_SHARE), (drawn, DRAWN_SHARE)):
        counts = np.bincount(examples.classes - BACKGROUND, minlength=1)[examples.classes - BACKGROUND]
        shares = np.where(
            examples.classes == BACKGROUND, BACKGROUND_SHARE, (1 - BACKGROUND_SHARE) / len(CLASSES)
        )
        weights.append(share * shares / counts)
    return torch.from_numpy(np.concatenate(weights))


def fit(
    real: Examples, drawn: Examples, regions: int, seconds: float, report: Callable[[float, float], None]
) -> tuple[RegionNet, int]:
    """Train on this many regions, or for this long if that is less. Returns the network and the count.

    `report` is told the share done and the loss, now and then.
    """
    torch.manual_seed(0)
    on_gpu = torch.cuda.is_available()
    device, batch = torch.device("cuda" if on_gpu else "cpu"), 1024 if on_gpu else 128
    torch.backends.cudnn.benchmark = True
    crops, paths, classes, boxes = (
        torch.cat([torch.from_numpy(getattr(part, name)).to(device) for part in (real, drawn)])
        for name in ("crops", "paths", "classes", "boxes")
    )
    weights = sampling_weights(real, drawn).to(device)
    hardness = torch.ones_like(weights)
    network = RegionNet(len(CLASSES)).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    started, steps, done = time.monotonic(), 0, 0.0
    while done < 1:
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(
            done / WARM_UP + 0.01, math.cos(done * math.pi / 2) ** 2
        )
        if steps % 50 == 0:
            ladder = (weights * hardness).cumsum(0)
        picked = torch.searchsorted(ladder, torch.rand(batch, dtype=ladder.dtype, device=device) * ladder[-1])
        seen_crops, seen_paths, seen_boxes = augment(crops[picked], paths[picked], boxes[picked])
        with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu):
            logits = network.logits(seen_crops, seen_paths)
        loss = _loss(logits, classes[picked], seen_boxes)
        # Most background is easy. What fooled the network comes round again sooner.
        fooled = logits.flying.detach().sigmoid() * (classes[picked] == BACKGROUND)
        hardness[picked] = 1 + HARD_BACKGROUND * fooled.double()
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        steps += 1
        done = max(steps * batch / regions, (time.monotonic() - started) / seconds)
        if steps % 50 == 0 or done >= 1:
            report(done, loss.item())
    return network.cpu().eval(), steps * batch


def _loss(logits: Logits, classes: Tensor, boxes: Tensor) -> Tensor:
    flying = (classes != BACKGROUND).float()

    def naming(opinion: Tensor) -> Tensor:
        return functional.cross_entropy(
            opinion, classes.clamp(min=0), reduction="none", label_smoothing=SMOOTHING
        )

    # Each opinion must also stand alone, or the path would be left with nothing to learn.
    named = naming(logits.by_looks + logits.by_path) + 0.5 * (
        naming(logits.by_looks) + naming(logits.by_path)
    )
    placed = functional.smooth_l1_loss(logits.box, encode_boxes(boxes), reduction="none", beta=0.1).sum(1)
    found = functional.binary_cross_entropy_with_logits(logits.flying, flying)
    return 2 * found + (flying * (named + placed)).mean()
