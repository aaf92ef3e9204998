"""The anchor-based networks, and the one decoder of their boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lowsky.models.backbones import backbone
from lowsky.models.blocks import Spp
from lowsky.models.designs import Design
from lowsky.models.necks import Passthrough, Pyramid

OBJECTNESS_AT_FIRST = -6.0  # nearly every cell is empty


class Level(NamedTuple):
    """One head's answer."""

    logits: Tensor  # (n, rows, columns, anchors, 5 + classes): tx, ty, tw, th, objectness, each class
    anchors_wh: Tensor
    stride: int

    def boxes(self) -> Tensor:
        """Centres and sizes in pixels, (n, rows, columns, anchors, 4)."""
        rows, columns = (torch.arange(self.logits.shape[n], device=self.logits.device) for n in (1, 2))
        x = (self.logits[..., 0:1].sigmoid() + columns.view(-1, 1, 1)) * self.stride
        y = (self.logits[..., 1:2].sigmoid() + rows.view(-1, 1, 1, 1)) * self.stride
        return torch.cat([x, y, self.logits[..., 2:4].clamp(max=8).exp() * self.anchors_wh], -1)


class BoxNet(nn.Module):
    """`anchors_wh` rise in area, and are shared out evenly among the heads, finest first."""

    anchors_wh: Tensor

    def __init__(self, design: Design, classes: int, anchors_wh: Sequence[Sequence[float]]) -> None:
        super().__init__()
        self.strides, self._columns = design.strides, 5 + classes
        anchors = torch.tensor(anchors_wh, dtype=torch.float32).view(len(self.strides), -1, 2)
        self.register_buffer("anchors_wh", anchors, persistent=False)
        self.backbone = backbone(design.backbone, design.width)
        self.spp = Spp(self.backbone.channels[32]) if design.spp else nn.Identity()
        neck = Passthrough if design.head == "passthrough" else Pyramid
        self.neck = neck(design, self.backbone.channels)
        self.outputs = nn.ModuleList(
            nn.Conv2d(channels, anchors.shape[1] * self._columns, 1) for channels in self.neck.channels
        )
        for output in self.outputs:
            output.get_parameter("weight").data *= 0.1
            output.get_parameter("bias").data.zero_()[4 :: self._columns] = OBJECTNESS_AT_FIRST

    def levels(self, pictures: Tensor) -> list[Level]:
        *finer, coarsest = self.backbone(pictures)
        heads = self.neck([*finer, self.spp(coarsest)])
        levels = []
        for n, (output, features) in enumerate(zip(self.outputs, heads, strict=True)):
            logits = output(features).float().permute(0, 2, 3, 1)
            logits = logits.reshape(*logits.shape[:3], -1, self._columns)
            levels.append(Level(logits, self.anchors_wh[n], self.strides[n]))
        return levels

    def forward(self, pictures: Tensor) -> Tensor:
        """A row for each anchor of each cell: centre and size in pixels, objectness, and each class."""
        rows = [torch.cat([at.boxes(), at.logits[..., 4:].sigmoid()], -1) for at in self.levels(pictures)]
        return torch.cat([level.reshape(level.shape[0], -1, self._columns) for level in rows], 1)


def surest(rows: Tensor, most: int) -> Tensor:
    """Of each picture's rows from a BoxNet, those with the highest scores. The rest needn't leave a GPU."""
    if rows.shape[1] <= most:
        return rows
    places = (rows[..., 4] * rows[..., 5:].amax(2)).topk(most, sorted=False).indices
    return rows.gather(1, places[..., None].expand(-1, -1, rows.shape[2]))
