"""What lies between a backbone and the outputs. Each gives the features of its heads, finest first."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lowsky.models.backbones import STRIDES
from lowsky.models.blocks import Cbam, Conv, Ese, Residual, scaled
from lowsky.models.designs import Design

ATTENTION = {"none": nn.Identity, "ese": Ese, "cbam": Cbam}


class Pyramid(nn.Module):
    """YOLOv3's top-down path: each level is upsampled and joined to the next finer one."""

    def __init__(self, design: Design, channels: dict[int, int]) -> None:
        super().__init__()
        self.trunks, self.heads, self.ups = nn.ModuleDict(), nn.ModuleDict(), nn.ModuleDict()
        self.channels: list[int] = []
        self._strides = [stride for stride in reversed(STRIDES) if stride >= min(design.strides)]
        from_above = 0
        for stride in self._strides:
            inputs, narrow = channels[stride] + from_above, scaled(16 * stride, design.width)
            if stride in design.strides:
                self.trunks[str(stride)] = _trunk(design.head, inputs, narrow)
                self.heads[str(stride)] = nn.Sequential(
                    ATTENTION[design.attention](narrow), Conv(narrow, 2 * narrow, 3)
                )
                self.channels.insert(0, 2 * narrow)
                inputs = narrow
            if stride > min(design.strides):
                from_above = scaled(8 * stride, design.width)
                self.ups[str(stride)] = Conv(inputs, from_above)

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        heads: list[Tensor] = []
        from_above: list[Tensor] = []
        for key, level in zip(map(str, self._strides), reversed(levels), strict=False):
            features = torch.cat([*from_above, level], 1) if from_above else level
            if key in self.heads:
                features = self.trunks[key](features)
                heads.insert(0, self.heads[key](features))
            if key in self.ups:
                from_above = [functional.interpolate(self.ups[key](features), scale_factor=2.0)]
        return heads


def _trunk(head: str, inputs: int, narrow: int) -> nn.Module:
    """A head's blocks, but for its last 3x3, which the next level doesn't share."""
    layers: list[nn.Module] = [Conv(inputs, narrow)]
    if head == "plain":
        for _ in range(2):
            layers += [Conv(narrow, 2 * narrow, 3), Conv(2 * narrow, narrow)]
    elif head == "residual":
        layers += [Residual(narrow), Residual(narrow)]
    return nn.Sequential(*layers)


class Passthrough(nn.Module):
    """YOLOv2's one head: stride 16 is folded into channels and joined to stride 32."""

    def __init__(self, design: Design, channels: dict[int, int]) -> None:
        super().__init__()
        wide, fine = scaled(1024, design.width), scaled(64, design.width)
        self.coarse = nn.Sequential(Conv(channels[32], wide, 3), Conv(wide, wide, 3))
        self.fine = nn.Sequential(Conv(channels[16], fine), nn.PixelUnshuffle(2))
        self.head = nn.Sequential(Conv(wide + 4 * fine, wide, 3), ATTENTION[design.attention](wide))
        self.channels = [wide]

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        return [self.head(torch.cat([self.fine(levels[-2]), self.coarse(levels[-1])], 1))]
