"""The rows of one batch, from which an objective makes its views."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from pretextlab.encoders.networks.augmentations.standard.images import random_crops
from pretextlab.encoders.networks.rows import RowFormat, resized
from pretextlab.nn.trainable import RandomNumbers


@dataclass(frozen=True)
class Minibatch:
    """This process's n rows of a batch, on the device. `Objective.views` is given one.

    Images are (n, channels, height, width) in [-1, 1], and dense features (n, d). Sparse features
    and tokens are (n, 2, length): each term's number, and its weight.

    Attributes:
        draws: Random numbers for masks and the like: `uniform(n, *shape)` and `normal(n, *shape)`.
    """

    _rows: Tensor
    _partners: Tensor
    _augment: Callable[[Tensor, RandomNumbers], Tensor]
    _format: RowFormat
    draws: RandomNumbers

    @property
    def has_images(self) -> bool:
        return self._format.form == "images"

    def view(self) -> Tensor:
        """The rows, augmented anew at each call."""
        return self._augment(self._rows, self.draws)

    def partner_view(self) -> Tensor:
        """The same for each row's partner, which without a `pairing` is the row itself."""
        return self._augment(self._partners, self.draws)

    def whole(self) -> Tensor:
        """The rows as the backbone sees them after training, without augmentation."""
        return resized(self._rows, self._format.size) if self.has_images else self._rows

    def crop(self, images: Tensor, side: float, area: tuple[float, float]) -> Tensor:
        """A random crop of each of the `images`, such as a view.

        Args:
            images: (n, channels, height, width).
            side: The result's sides, as a share of the whole image's. A backbone that takes only
                one size gets that size.
            area: The least and the most of the area that a crop keeps.
        """
        return random_crops(
            images, self._format.scaled(side), area, self.draws.uniform(len(images), 5)
        )
