"""The networks that can be trained, as plain settings. It loads no PyTorch."""

from dataclasses import dataclass
from typing import Literal

STRIDE = 32  # every box network takes pictures whose sides are multiples of this
PATCH_SIZE = 65
REGION, PATCH = "region", "patch-net"


@dataclass(frozen=True)
class Design:
    """A network that finds boxes. `width` scales its channels, and 1 is the published size."""

    backbone: str = "darknet53"  # or darknet19, rd-c3, timm/NAME
    head: Literal["plain", "residual", "short", "passthrough"] = "plain"
    strides: tuple[int, ...] = (8, 16, 32)
    spp: bool = False
    attention: Literal["none", "ese", "cbam"] = "none"
    anchors: int | None = 9  # None takes the count at the knee of mean IoU against K
    width: float = 1.0


DESIGNS = {
    "ms-net": Design(spp=True, attention="ese"),
    "yolov3-small": Design(head="residual", strides=(4, 8, 16)),
    "aerial-yolov2": Design("rd-c3", "short", (16, 32), anchors=None),
    "yolov3": Design(),
    "yolov3-spp": Design(spp=True),
    "yolov3-spp-cbam": Design(spp=True, attention="cbam"),
    "yolov2": Design("darknet19", "passthrough", (32,), anchors=5),
    "patrol-net": Design(head="residual", spp=True),
}
ARCHITECTURES = (REGION, PATCH, *DESIGNS)
