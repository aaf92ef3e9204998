"""The network that names a region."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lowsky.core.crops import CLOSE_PLANES, CROP_PLANES, CROP_SIZE

CONTRAST_FLOOR = 4.0  # grey levels; keeps bare noise from being stretched to full contrast
USUAL_BOX = 20.0  # crop pixels
FINEST_MOVE = 0.05  # crop pixels; a hovering thing drifts by more than this, and a lamp by less


class Logits(NamedTuple):
    flying: Tensor  # (n,)
    named: Tensor  # (n, classes), from all three opinions
    by_looks: Tensor  # (n, classes)
    by_path: Tensor  # (n, classes)
    box: Tensor  # (n, 4), as encode_boxes makes them


class RegionNet(nn.Module):
    """Three small towers, for the close crops, the wide view and the path.

    The class is the sum of three opinions: from the close crops, from the path and from both. None sees
    the wide view, because a network that can tell the scene will name the scene's usual visitor.
    """

    temperatures: Tensor  # divide the logits of flying and of the class, so that the chances are calibrated

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.close = _tower(CLOSE_PLANES, [(16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (64, 2)], 128)
        self.wide = _tower(CROP_PLANES - CLOSE_PLANES, [(16, 2), (32, 2), (32, 1), (32, 2)], 64)
        self.path = nn.Sequential(
            _block(10, 48, (1, 3)),
            _block(48, 64, (1, 3), (1, 2)),
            _block(64, 64, (1, 3), (1, 2)),
            _block(64, 96, (1, 6)),
        )
        # Convolutions, not linear layers: ONNX Runtime then sums alike whatever the batch's size.
        self.by_looks = nn.Sequential(nn.Dropout(0.2), nn.Conv2d(128, classes, 1))
        self.by_path = nn.Conv2d(96, classes, 1)
        self.both = nn.Sequential(nn.Dropout(0.2), _block(128 + 96, 64, 1))
        self.by_both = nn.Conv2d(64, classes, 1)
        self.flying_and_box = nn.Sequential(_block(128 + 64 + 96, 96, 1), nn.Conv2d(96, 5, 1))
        self.register_buffer("temperatures", torch.ones(2))

    def logits(self, crops: Tensor, paths: Tensor) -> Logits:
        crops = crops.float()
        dtype = self.by_path.weight.dtype
        close = self.close(_normalise(crops[:, :CLOSE_PLANES]).to(dtype))
        wide = self.wide(_normalise(crops[:, CLOSE_PLANES:]).to(dtype))
        path = self.path(_path_features(paths).to(dtype))
        found, by_looks, by_path, by_both = (
            output.flatten(1).float()
            for output in (
                self.flying_and_box(torch.cat([close, wide, path], 1)),
                self.by_looks(close),
                self.by_path(path),
                self.by_both(self.both(torch.cat([close, path], 1))),
            )
        )
        return Logits(found[:, 0], by_looks + by_path + by_both, by_looks, by_path, found[:, 1:])

    def forward(self, crops: Tensor, paths: Tensor) -> Tensor:
        """One row a region: flying, each class, then the box's centre and size in crop pixels."""
        flying, named, _, _, box = self.logits(crops, paths)
        chances = (
            (flying[:, None] / self.temperatures[0]).sigmoid(),
            (named / self.temperatures[1]).softmax(1),
        )
        return torch.cat([*chances, box[:, :2] * USUAL_BOX, box[:, 2:].exp() * USUAL_BOX], 1)


def encode_boxes(centre_and_size: Tensor) -> Tensor:
    relative = centre_and_size / USUAL_BOX
    return torch.cat([relative[:, :2], relative[:, 2:].log()], 1)


def _block(
    inputs: int,
    outputs: int,
    kernel: int | tuple[int, int],
    stride: int | tuple[int, int] = 1,
    padding: int = 0,
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def _tower(planes: int, widths_and_strides: list[tuple[int, int]], features: int) -> nn.Module:
    blocks, size = [], CROP_SIZE
    for width, stride in widths_and_strides:
        blocks.append(_block(planes, width, 3, stride, padding=1))
        planes, size = width, size // stride
    return nn.Sequential(*blocks, _block(planes, features, size))


def _normalise(planes: Tensor) -> Tensor:
    """Take out brightness and contrast, which say more about the camera than about the thing."""
    planes = planes - planes.mean((2, 3), keepdim=True)
    contrast = planes[:, :, 8:-8, 8:-8].abs().amax((1, 2, 3), keepdim=True)
    return (planes * (3 / (contrast + CONTRAST_FLOOR))).clamp(-6, 6)


def _path_features(paths: Tensor) -> Tensor:
    """At each moment: place, speed and acceleration, flicker, and how far it stands out from the noise."""
    paths = paths.transpose(1, 2)
    places, levels = paths[:, :2], _log1p(paths[:, 2:])
    velocity, flicker = places.diff(dim=2), levels[:, :1].diff(dim=2)
    motion = torch.cat([places[:, :, 2:] / 4, velocity[:, :, 1:], velocity.diff(dim=2), flicker[:, :, 1:]], 1)
    # On a scale that suits both drift and darting.
    motion = motion.sign() * _log1p(motion.abs() / FINEST_MOVE) / 2
    prominence = levels[:, :1, 2:] - levels[:, 1:, 2:] - 2
    features = torch.cat([motion, motion[:, -1:].abs(), prominence], 1)
    unknown = features.isnan()
    return torch.cat([features.masked_fill(unknown, 0), unknown[:, :1].float()], 1)[:, :, None]


def _log1p(rows: Tensor) -> Tensor:
    """In whole vectors: ONNX Runtime rounds a remainder differently, so answers would depend on the batch."""
    length = rows.shape[-1]
    return functional.pad(rows, (0, -length % 16)).log1p()[..., :length]
