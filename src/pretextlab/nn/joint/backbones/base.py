"""The interface of a backbone, and the wrapper that prepares images for one."""

from torch import Tensor, nn
from torch.nn.functional import interpolate

from pretextlab.nn.masking import centred


class Backbone(nn.Module):
    """Maps inputs to features. `forward` is for training, and `features` for use afterwards.

    `forward` takes augmented views, and `features` takes rows as they are stored.
    """

    width: int
    """The number of outputs of `forward`."""
    pretrained = False
    third_party = False
    """Whether its code is from outside the package. See `Objective.third_party`."""

    def features(self, rows: Tensor) -> Tensor:
        features: Tensor = self(rows)
        return features


class OnImages(Backbone):
    """A `network` on (n, c, h, w) in [-1, 1], whose `features` take stored images (n, h, w, c).

    Those are resized to `size`. With `mirror`, the features are averaged with the mirror image's.
    """

    def __init__(self, network: Backbone, size: tuple[int, int], mirror: bool) -> None:
        super().__init__()
        self.network, self.size, self.mirror = network, size, mirror
        self.width, self.pretrained = network.width, network.pretrained
        self.third_party = network.third_party

    def forward(self, views: Tensor) -> Tensor:
        features: Tensor = self.network(views)
        return features

    def features(self, rows: Tensor) -> Tensor:
        images = centred(rows)
        if images.shape[2:] != self.size:
            images = interpolate(images, self.size, mode="bilinear", antialias=True)
        features = self.network.features(images)
        return (features + self.network.features(images.flip(3))) / 2 if self.mirror else features
