"""ResNet-18 and ResNet-50 as backbones."""

from typing import ClassVar, Literal

from torch import Tensor, nn

from pretextlab.encoders.networks.backbones.base import Backbone, FeatureNet
from pretextlab.nn.resnet import Depth, ResNet

SMALL_IMAGE = 64


class ResNetFeatures(FeatureNet):
    """Images (n, c, h, w) -> (n, width). Small ones keep their size at first, as for CIFAR."""

    def __init__(self, depth: Depth, side: int) -> None:
        super().__init__()
        self.resnet = ResNet(depth)
        self.width, self.resnet.fc = self.resnet.width, nn.Identity()
        if side <= SMALL_IMAGE:
            self.resnet.conv1 = nn.Conv2d(3, 64, 3, 1, 1, bias=False)
            self.resnet.pool = nn.Identity()

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.resnet(images)
        return features


class _ResNetBackbone(Backbone):
    depth: ClassVar[Depth]
    bytes_per_small_pixel: ClassVar[float]
    """`bytes_per_pixel` for small images, whose maps have 16 times the area."""

    @property
    def side_step(self) -> int:
        return 1

    def bytes_per_pixel_at(self, side: int) -> float:
        return self.bytes_per_small_pixel if side <= SMALL_IMAGE else self.bytes_per_pixel

    def build(self, shape: tuple[int, ...], *, terms: bool = False) -> FeatureNet:
        return ResNetFeatures(self.depth, max(shape[1:]))


class ResNet18Backbone(_ResNetBackbone):
    """ResNet-18 (He et al. 2016). Up to 64 pixels, its first layers do not shrink the image."""

    depth = 18
    bytes_per_pixel, bytes_per_small_pixel = 600, 5000

    kind: Literal["resnet18"] = "resnet18"

    @property
    def feature_width(self) -> int:
        return 512


class ResNet50Backbone(_ResNetBackbone):
    """ResNet-50 (He et al. 2016). Up to 64 pixels, its first layers do not shrink the image."""

    depth = 50
    weight_count = 25e6
    bytes_per_pixel, bytes_per_small_pixel = 1500, 20_000

    kind: Literal["resnet50"] = "resnet50"

    @property
    def feature_width(self) -> int:
        return 2048
