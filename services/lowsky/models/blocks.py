"""The blocks that the picture networks are built from."""

import torch
from torch import Tensor, nn
from torch.nn import functional

LANES = 8  # CPUs convolve this many channels at once, so fewer cost as much
REDUCTION = 16


def scaled(channels: int, width: float) -> int:
    return max(round(channels * width / LANES), 1) * LANES


class Conv(nn.Sequential):
    """Convolution, batch norm and leaky ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, gain: float = 1) -> None:
        norm = nn.BatchNorm2d(outputs)
        nn.init.constant_(norm.weight, gain)
        convolution = _padded(inputs, outputs, kernel, stride, bias=False)
        super().__init__(convolution, norm, nn.LeakyReLU(0.1, inplace=True))


class Residual(nn.Module):
    """Darknet's residual unit. It starts near the identity, so that a deep stack learns at once."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = scaled(channels, 0.5)
        self.branch = nn.Sequential(Conv(channels, half), Conv(half, channels, 3, gain=0.1))

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.branch(features)
        return features + change


class RdC3(nn.Module):
    """Three densely joined 3x3 convolutions, a 1x1 that gathers them, and a residual from the input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        growth = scaled(channels, 0.5)
        self.dense = nn.ModuleList(Conv(channels + n * growth, growth, 3) for n in range(3))
        self.gather = Conv(channels + 3 * growth, channels, gain=0.1)

    def forward(self, features: Tensor) -> Tensor:
        joined = features
        for layer in self.dense:
            joined = torch.cat([joined, layer(joined)], 1)
        gathered: Tensor = self.gather(joined)
        return features + gathered


class Spp(nn.Module):
    """Spatial pyramid pooling: max-pools of 5, 9 and 13, joined to their input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = scaled(channels, 0.5)
        self.reduce, self.join = Conv(channels, half), Conv(4 * half, channels)

    def forward(self, features: Tensor) -> Tensor:
        levels = [self.reduce(features)]
        for _ in range(3):  # pooling by 5 twice is pooling by 9, and thrice by 13
            levels.append(functional.max_pool2d(levels[-1], 5, 1, 2))
        joined: Tensor = self.join(torch.cat(levels, 1))
        return joined


class Ese(nn.Module):
    """MS-Net's attention: half the channels pass a 3x3 and half a 5x5, then squeeze and excitation."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.near, self.far = (Conv(channels // 2, channels // 2, kernel) for kernel in (3, 5))
        self.excite = _bottleneck(channels)

    def forward(self, features: Tensor) -> Tensor:
        first, second = features.chunk(2, 1)
        fused = torch.cat([self.near(first), self.far(second)], 1)
        return fused * torch.sigmoid(self.excite(fused.mean((2, 3), keepdim=True)))


class Cbam(nn.Module):
    """Attention to channels, then to places."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.excite = _bottleneck(channels)
        self.places = _padded(2, 1, 7)

    def forward(self, features: Tensor) -> Tensor:
        mean, peak = features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)
        features = features * torch.sigmoid(self.excite(mean) + self.excite(peak))
        summary = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        return features * torch.sigmoid(self.places(summary))


class EdgeConv(nn.Conv2d):
    """Repeats the edge, so that empty sky looks the same in a small crop as in the middle of a large picture.

    With zeros, every deep cell of a crop sees the padding, and a whole frame sets off boxes in rows.
    """

    def forward(self, features: Tensor) -> Tensor:
        if features.is_cuda:
            padded = repeat_edges(features, self.kernel_size[0] // 2)
            return functional.conv2d(padded, self.weight, self.bias, self.stride, groups=self.groups)
        is_plain = self.groups == 1 or (self.kernel_size, self.stride) == ((3, 3), (1, 1))
        if features.dtype == torch.bfloat16 and not is_plain:
            with torch.autocast("cpu", enabled=False):  # in 16 bits, its gradient takes ten times as long
                return super().forward(features.float()).bfloat16()
        return super().forward(features)


def repeat_edges(features: Tensor, margin: int) -> Tensor:
    """Keeps the channels last in memory. CUDA's own padding of planes would reorder them, there and back."""
    cells = features.permute(0, 2, 3, 1).contiguous()
    margins = (0, 0, margin, margin, margin, margin)
    if cells.requires_grad or cells.shape[3] % LANES:
        return functional.pad(cells, margins, "replicate").permute(0, 3, 1, 2)
    # They are only copied, so several channels can go as one number.
    bundled = cells.flatten().view(torch.float64).view(*cells.shape[:3], -1)
    return functional.pad(bundled, margins, "replicate").view(cells.dtype).permute(0, 3, 1, 2)


def _padded(inputs: int, outputs: int, kernel: int, stride: int = 1, bias: bool = True) -> nn.Conv2d:
    if kernel == 1:
        return nn.Conv2d(inputs, outputs, 1, stride, bias=bias)
    return EdgeConv(inputs, outputs, kernel, stride, kernel // 2, bias=bias, padding_mode="replicate")


def _bottleneck(channels: int) -> nn.Module:
    narrow = max(channels // REDUCTION, 4)
    return nn.Sequential(nn.Conv2d(channels, narrow, 1), nn.ReLU(), nn.Conv2d(narrow, channels, 1))


def planes(pictures: Tensor) -> Tensor:
    """uint8 BGR pictures (n, height, width, 3) as planes (n, 3, height, width) from -2 to 2."""
    return (pictures.float().permute(0, 3, 1, 2) - 127.5) / 63.75
