"""ResNet-18 as a backbone."""

from torch import Tensor, nn

from pretextlab.nn.joint.backbones.base import Backbone
from pretextlab.nn.resnet import FEATURES, ResNet18Net

SMALL_IMAGE = 64


class ResNetBackbone(Backbone):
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
