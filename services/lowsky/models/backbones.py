"""Feature extractors. Each takes uint8 BGR pictures to features at strides 4, 8, 16 and 32."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from lowsky.core.errors import LowskyError
from lowsky.models.blocks import Conv, EdgeConv, RdC3, Residual, planes, scaled

STRIDES = (4, 8, 16, 32)
TIMM = "timm/"


class Backbone(nn.Module):
    channels: dict[int, int]  # by stride


class Darknet(Backbone):
    def __init__(self, name: str, width: float) -> None:
        super().__init__()
        full = (32, 64, 128, 256, 256, 512) if name == "rd-c3" else (32, 64, 128, 256, 512, 1024)
        widths = [scaled(channels, width) for channels in full]
        self.stem = Conv(3, widths[0], 3)
        # A speck differs from its sky by a few levels, so the first filters start blind to the sky's level.
        filters = self.stem.get_parameter("0.weight").data
        filters -= filters.mean((2, 3), keepdim=True)
        stage, depths = _STAGES[name]
        self.stages = nn.ModuleList(
            stage(*pair, depth) for pair, depth in zip(pairwise(widths), depths, strict=True)
        )
        self.channels = dict(zip(STRIDES, widths[2:], strict=True))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        levels = [self.stem(planes(pictures))]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[2:]


def _residual_stage(inputs: int, outputs: int, depth: int) -> nn.Module:
    return nn.Sequential(Conv(inputs, outputs, 3, 2), *(Residual(outputs) for _ in range(depth)))


def _dense_stage(inputs: int, outputs: int, depth: int) -> nn.Module:
    return nn.Sequential(Conv(inputs, outputs, 3, 2), *(RdC3(outputs) for _ in range(depth)))


def _pooled_stage(inputs: int, outputs: int, depth: int) -> nn.Module:
    layers = [nn.MaxPool2d(2), Conv(inputs, outputs, 3)]
    for _ in range(depth):
        layers += [Conv(outputs, inputs), Conv(inputs, outputs, 3)]
    return nn.Sequential(*layers)


_STAGES = {
    "darknet53": (_residual_stage, (1, 2, 8, 8, 4)),
    "darknet19": (_pooled_stage, (0, 1, 1, 2, 2)),
    "rd-c3": (_dense_stage, (0, 1, 1, 1, 1)),
}


class Timm(Backbone):
    """A timm network. `weights` is a file of its weights, True to download them, or False for none."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, weights: str | bool = False) -> None:
        super().__init__()
        import timm

        if ":" in name or not timm.is_model(name):  # with a colon, timm would fetch even the layout
            raise LowskyError(f"timm has no network named {name!r}")
        source = {"file": weights} if isinstance(weights, str) else None
        try:
            self.network = timm.create_model(
                name, bool(weights), pretrained_cfg_overlay=source, features_only=True
            )
        except Exception as error:  # those of downloads and of weight files share no narrower base
            cause = str(error).partition("\n")[0]
            raise LowskyError(f"{TIMM}{name}: can't be loaded ({cause})") from None
        levels = self.network.feature_info
        strides, channels = levels.reduction(), levels.channels()  # type: ignore[operator, union-attr]
        if not set(STRIDES) <= set(strides):
            raise LowskyError(f"{TIMM}{name}: has features at strides {strides}, and {STRIDES} are needed")
        self._levels = [strides.index(stride) for stride in STRIDES]
        self.channels = {stride: channels[strides.index(stride)] for stride in STRIDES}
        self._drop_widening()
        self._repeat_edges()
        for buffer, key in (("mean", "mean"), ("deviation", "std")):
            levels_rgb = self.network.pretrained_cfg[key]  # type: ignore[index]
            self.register_buffer(buffer, 255 * torch.tensor(levels_rgb).view(3, 1, 1))

    def _repeat_edges(self) -> None:
        for layer in self.network.modules():
            if type(layer) is nn.Conv2d and (margin := layer.kernel_size[0] // 2):
                layout = layer.kernel_size, layer.padding, layer.dilation
                if layout == ((2 * margin + 1,) * 2, (margin, margin), (1, 1)):
                    layer.__class__, layer.padding_mode = EdgeConv, "replicate"

    def _drop_widening(self) -> None:
        """MobileNets end in a wide 1x1 for their classifier, which a neck would only narrow again."""
        if type(self.network).__name__ == "MobileNetV3Features":
            stages = self.network.get_submodule("blocks")
            assert isinstance(stages, nn.Sequential)
            last = [layer for layer in stages[-1].modules() if isinstance(layer, nn.Conv2d)]
            if len(last) == 1:
                self.channels[32], stages[-1] = last[0].in_channels, nn.Identity()

    def forward(self, pictures: Tensor) -> list[Tensor]:
        rgb = pictures.float().permute(0, 3, 1, 2).flip(1)
        levels = self.network((rgb - self.mean) / self.deviation)
        return [levels[n] for n in self._levels]


def backbone(name: str, width: float) -> Backbone:
    return Timm(name.removeprefix(TIMM)) if name.startswith(TIMM) else Darknet(name, width)
