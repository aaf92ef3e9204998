"""The network that names one 65x65 patch: five convolutions and three fully connected layers."""

from torch import Tensor, nn

from lowsky.models.blocks import planes, scaled


class PatchNet(nn.Module):
    def __init__(self, classes: int, width: float = 1.0) -> None:
        super().__init__()
        narrow, wide, hidden = (scaled(channels, width) for channels in (64, 128, 512))
        self.backbone = nn.Sequential(
            *(*_conv(3, narrow, 5, 2), nn.MaxPool2d(3, 2, 1), nn.BatchNorm2d(narrow)),
            *(*_conv(narrow, wide), nn.BatchNorm2d(wide)),
            *_conv(wide, narrow),
            *(*_conv(narrow, wide, 3, 2), nn.MaxPool2d(3, 1, 1)),
            *(*_conv(wide, wide), nn.MaxPool2d(3, 2, 1), nn.BatchNorm2d(wide)),
        )
        self.head = nn.Sequential(
            nn.Flatten(),
            *(nn.Linear(5 * 5 * wide, hidden), nn.ReLU()),
            *(nn.Linear(hidden, hidden), nn.ReLU()),
            nn.Linear(hidden, 1 + classes),
        )

    def logits(self, pictures: Tensor) -> Tensor:
        logits: Tensor = self.head(self.backbone(planes(pictures)))
        return logits.float()

    def forward(self, pictures: Tensor) -> Tensor:
        """A row a patch: the chance of background, then of each class."""
        return self.logits(pictures).softmax(1)


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> tuple[nn.Module, nn.Module]:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.ReLU()
