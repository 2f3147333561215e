"""ResNet-18 as a backbone."""

from typing import Literal

from torch import Tensor, nn

from pretextlab.encoders.networks.backbones.base import Backbone, FeatureNet
from pretextlab.nn.resnet import FEATURES, ResNet18Net

SMALL_IMAGE = 64


class ResNetFeatures(FeatureNet):
    """Images (n, c, h, w) -> (n, 512). Small ones keep their resolution at first, as for CIFAR."""

    width = FEATURES

    def __init__(self, side: int) -> None:
        super().__init__()
        self.resnet = ResNet18Net()
        self.resnet.fc = nn.Identity()
        if side <= SMALL_IMAGE:
            self.resnet.conv1 = nn.Conv2d(3, 64, 3, 1, 1, bias=False)
            self.resnet.pool = nn.Identity()

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.resnet(images)
        return features


class ResNet18Backbone(Backbone):
    """ResNet-18 (He et al. 2016). Up to 64 pixels, its first layers do not shrink the image."""

    kind: Literal["resnet18"] = "resnet18"

    @property
    def feature_width(self) -> int:
        return FEATURES

    @property
    def side_step(self) -> int:
        return 1

    def build(self, shape: tuple[int, ...], *, terms: bool = False) -> FeatureNet:
        return ResNetFeatures(max(shape[1:]))
