"""Varies a batch of regions, on the device that trains, in every way that shouldn't change their class."""

import torch
from torch import Tensor
from torch.nn import functional

from lowsky.core.crops import CLOSE_PLANES, CROP_SIZE, PATH_POINTS


def augment(crops: Tensor, paths: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    draw = _Draw(len(crops), crops.device)
    angle = draw.between(-0.3, 0.3) * draw.chance(0.6)
    zoom = (draw.between(-0.3, 0.25) * draw.chance(0.6)).exp()
    mirror = 1 - 2 * draw.chance(0.5)
    cos, sin = angle.cos() * zoom, angle.sin() * zoom
    forward = torch.stack([cos * mirror, -sin, sin * mirror, cos], 1).view(-1, 2, 2)
    crops = _relight(_warp(crops.float(), forward.mT / zoom[:, None, None] ** 2), draw)
    centres = (forward * boxes[:, None, :2]).sum(2)
    places = (forward[:, None] * paths[:, :, None, :2]).sum(3)
    paths = _vary_paths(places, paths[:, :, 2:], draw)
    return crops, paths, torch.cat([centres, boxes[:, 2:] * zoom[:, None]], 1)


class _Draw:
    """One random number for each region."""

    def __init__(self, count: int, device: torch.device) -> None:
        self._count, self._device = count, device

    def between(self, low: float, high: float, dims: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(self._count, *[1] * (dims - 1), device=self._device)

    def chance(self, share: float, dims: int = 1) -> Tensor:
        return (self.between(0, 1, dims) < share).float()


def _warp(crops: Tensor, backward: Tensor) -> Tensor:
    grid = functional.affine_grid(functional.pad(backward, (0, 1)), list(crops.shape), align_corners=False)
    return functional.grid_sample(crops, grid, mode="bicubic", padding_mode="border", align_corners=False)


def _blurred(crops: Tensor) -> Tensor:
    """The mean of nine pixels. On a CPU, this is several times faster than pooling."""
    padded = functional.pad(crops, (1, 1, 1, 1), mode="replicate")
    rows = padded[:, :, :-2] + padded[:, :, 1:-1] + padded[:, :, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


def _relight(crops: Tensor, draw: _Draw) -> Tensor:
    means = crops.mean((2, 3), keepdim=True)
    crops = crops - means
    crops = torch.lerp(crops, _blurred(crops), draw.between(-0.6, 0.8, 4) * draw.chance(0.4, 4))

    # Another region's surroundings, so that the texture of the sky says nothing about the class.
    close, wide = crops[:, :CLOSE_PLANES], crops[:, CLOSE_PLANES:]
    contrast = close.abs().amax((1, 2, 3), keepdim=True) + 1
    border = functional.pad((close / contrast).roll(1, 0)[:, :, :9], (0, 0, 0, 8), mode="reflect")
    sky = torch.cat([border, border.flip(2)], 2)[:, :, :CROP_SIZE]
    crops = torch.cat([close + sky * contrast * draw.between(0, 0.5, 4) * draw.chance(0.4, 4), wide], 1)

    # White against dark or dark against white: a white airframe must not mean "airplane".
    gain = draw.between(-0.6, 0.4, 4).exp() * (1 - 2 * draw.chance(0.5, 4))
    noise = torch.randn_like(crops) * contrast * draw.between(0, 0.06, 4) * draw.chance(0.3, 4)
    return torch.addcmul(means, crops + noise, gain)


def _vary_paths(places: Tensor, levels: Tensor, draw: _Draw) -> Tensor:
    """Nearer or farther, fainter or plainer, less exactly followed, and sometimes only lately found."""
    unrest = draw.between(0, 0.15, 3) * draw.chance(0.2, 3)
    jitter = torch.randn_like(places) * unrest
    places = places * draw.between(-0.7, 0.5, 3).exp() + jitter - jitter[:, :1]
    gains = torch.cat([draw.between(-0.7, 0.5, 3), draw.between(-0.3, 0.5, 3)], 2)
    paths = torch.cat([places, levels * (gains + torch.randn_like(levels) * unrest / 2).exp()], 2)
    known = draw.between(1, 6 * PATH_POINTS, 3)
    return paths.masked_fill(torch.arange(PATH_POINTS, device=paths.device)[:, None] > known, torch.nan)
