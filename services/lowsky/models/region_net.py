"""The network that names a region."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lowsky.core.crops import CLOSE_PLANES, CROP_PLANES, CROP_SIZE

CONTRAST_FLOOR = 4.0  # grey levels; keeps bare noise from being stretched to full contrast
USUAL_BOX = 20.0  # crop pixels


class Logits(NamedTuple):
    flying: Tensor  # (n,)
    by_looks: Tensor  # (n, classes)
    by_path: Tensor  # (n, classes)
    box: Tensor  # (n, 4), as encode_boxes makes them


class RegionNet(nn.Module):
    """Three small towers, for the close crops, the wide view and the path.

    The class is the sum of two opinions, one from the close crops and one from the path. Neither sees
    the wide view, because a network that can tell the scene will name the scene's usual visitor.
    """

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.close = _tower(CLOSE_PLANES, [(16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (64, 2)], 128)
        self.wide = _tower(CROP_PLANES - CLOSE_PLANES, [(16, 2), (32, 2), (32, 1), (32, 2)], 64)
        self.path = nn.Sequential(
            _block(7, 32, (1, 3), (1, 2)),
            _block(32, 48, (1, 3), (1, 2)),
            _block(48, 48, (1, 6)),
        )
        # Convolutions, not linear layers: ONNX Runtime then sums alike whatever the batch's size.
        self.by_looks = nn.Sequential(nn.Dropout(0.2), nn.Conv2d(128, classes, 1))
        self.by_path = nn.Conv2d(48, classes, 1)
        self.flying_and_box = nn.Sequential(_block(128 + 64 + 48, 96, 1), nn.Conv2d(96, 5, 1))

    def logits(self, crops: Tensor, paths: Tensor) -> Logits:
        crops = crops.float()
        dtype = self.by_path.weight.dtype
        close = self.close(_normalise(crops[:, :CLOSE_PLANES]).to(dtype))
        wide = self.wide(_normalise(crops[:, CLOSE_PLANES:]).to(dtype))
        path = self.path(_path_features(paths).to(dtype))
        found = self.flying_and_box(torch.cat([close, wide, path], 1)).flatten(1).float()
        return Logits(
            found[:, 0],
            self.by_looks(close).flatten(1).float(),
            self.by_path(path).flatten(1).float(),
            found[:, 1:],
        )

    def forward(self, crops: Tensor, paths: Tensor) -> Tensor:
        """One row a region: flying, each class, then the box's centre and size in crop pixels."""
        flying, by_looks, by_path, box = self.logits(crops, paths)
        classes = (by_looks + by_path).softmax(1)
        return torch.cat(
            [flying[:, None].sigmoid(), classes, box[:, :2] * USUAL_BOX, box[:, 2:].exp() * USUAL_BOX], 1
        )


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
    """Place, speed and acceleration at each moment, on a scale that suits both drift and darting."""
    paths = paths.transpose(1, 2)
    velocity = paths.diff(dim=2)
    motion = torch.cat([paths[:, :, 2:] / 4, velocity[:, :, 1:] * 2, velocity.diff(dim=2) * 2], 1)
    unknown = motion.isnan()
    motion = motion.masked_fill(unknown, 0)
    return torch.cat([motion.sign() * motion.abs().log1p(), unknown[:, :1].float()], 1)[:, :, None]
