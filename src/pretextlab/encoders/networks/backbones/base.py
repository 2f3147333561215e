"""The part that names a backbone, the module that it builds, and the wrapper for images."""

from abc import abstractmethod
from typing import ClassVar

from torch import Tensor, nn

from pretextlab.encoders.networks.part import NetworkPart
from pretextlab.encoders.networks.rows import Size, resized
from pretextlab.nn.devices import takes_any_layout
from pretextlab.nn.masking import centred


class FeatureNet(nn.Module):
    """Maps inputs to features. `forward` is for training, and `features` for use afterwards.

    `forward` takes augmented views, and `features` takes rows as they are stored.
    """

    width: int
    """The number of outputs of `forward`."""
    pretrained = False
    third_party = False
    """Whether its code is from outside the package. See `Trainable.third_party`."""

    def features(self, rows: Tensor) -> Tensor:
        features: Tensor = self(rows)
        return features


class Backbone(NetworkPart):
    """The base of the backbones. A user's own is any callable that returns a torch module."""

    family = "backbone"
    needs_images: ClassVar[bool] = True
    weight_count: ClassVar[float] = 12e6
    """About how many weights it has, for planning."""
    bytes_per_pixel: ClassVar[float] = 1000
    """The memory of its activations in training, for each pixel of a batch."""

    @property
    def feature_width(self) -> int | None:
        """The number of features after training, if that is known without building it."""
        return None

    @property
    def side_step(self) -> int | None:
        """It takes images of any sides that are multiples of this. None: only those of `shape`."""
        return None

    def bytes_per_pixel_at(self, side: int) -> float:
        """`bytes_per_pixel`, where it sees images at this longer side."""
        return self.bytes_per_pixel

    def usual_side(self, stored: int) -> int:
        """The longer side at which it sees images by default, given their own."""
        return stored

    @abstractmethod
    def build(self, shape: tuple[int, ...], *, terms: bool = False) -> FeatureNet:
        """The untrained network for inputs (n, *shape): (channels, height, width), or (d,).

        With `terms`, those d features come sparse, as (n, 2, length).
        """


class OnImages(FeatureNet):
    """A `network` on (n, c, h, w) in [-1, 1], whose `features` take stored images (n, h, w, c).

    Those are resized to `size`. With `mirror`, the features are averaged with the mirror image's.
    """

    def __init__(self, network: FeatureNet, size: Size, mirror: bool) -> None:
        super().__init__()
        self.network, self.size, self.mirror = network, size, mirror
        self.width, self.pretrained = network.width, network.pretrained
        self.third_party = network.third_party
        self._takes_any_layout = takes_any_layout(network)

    def forward(self, views: Tensor) -> Tensor:
        features: Tensor = self.network(self._laid_out(views))
        return features

    def features(self, rows: Tensor) -> Tensor:
        images = self._laid_out(resized(centred(rows), self.size))
        features = self.network.features(images)
        return (features + self.network.features(images.flip(3))) / 2 if self.mirror else features

    def _laid_out(self, images: Tensor) -> Tensor:
        return images if self._takes_any_layout else images.contiguous()
