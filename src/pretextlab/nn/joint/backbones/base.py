"""What every backbone offers."""

from torch import Tensor, nn
from torch.nn.functional import interpolate

from pretextlab.nn.masking import centred


class Backbone(nn.Module):
    """`forward` takes augmented views, and `features` takes rows as they are stored."""

    width: int
    pretrained = False
    foreign = False
    """Written elsewhere: see `Objective.foreign`."""

    def features(self, rows: Tensor) -> Tensor:
        features: Tensor = self(rows)
        return features


class OnImages(Backbone):
    """`forward` takes (n, c, h, w) in [-1, 1]. Whole images are seen at `size`."""

    def __init__(self, network: Backbone, size: tuple[int, int], mirror: bool) -> None:
        super().__init__()
        self.network, self.size, self.mirror = network, size, mirror
        self.width, self.pretrained = network.width, network.pretrained
        self.foreign = network.foreign

    def forward(self, views: Tensor) -> Tensor:
        features: Tensor = self.network(views)
        return features

    def features(self, rows: Tensor) -> Tensor:
        images = centred(rows)
        if images.shape[2:] != self.size:
            images = interpolate(images, self.size, mode="bilinear", antialias=True)
        features = self.network.features(images)
        return (features + self.network.features(images.flip(3))) / 2 if self.mirror else features
