"""An augmentation makes a random view of each row of a batch."""

from abc import abstractmethod
from functools import partial
from typing import Annotated, ClassVar

import torch
from pydantic import BeforeValidator, SerializeAsAny
from torch import Tensor, nn

from pretextlab.encoders.networks.part import NetworkPart, resolve_part
from pretextlab.encoders.networks.rows import RowFormat, Size, described, resized
from pretextlab.errors import InputError
from pretextlab.nn.trainable import RandomNumbers


class AugmentationPart(NetworkPart):
    """The base of all augmentations. Most need only be an `Augmentation`."""

    family = "augmentation"

    @property
    def mirrors(self) -> bool:
        """Whether it flips images, so that features are the mean over both orientations."""
        return False

    @abstractmethod
    def module(self, rows: RowFormat, *, first: bool = True) -> nn.Module:
        """The module from (rows, draws) to views. The `first` gets images at their stored size."""


class Augmentation(AugmentationPart):
    """The base of a random change to rows, for the setting `augmentation` of `joint_embedding`.

    Derive from it, declare the settings as annotated attributes, and write `augment`. In a spec, a
    list applies several in turn: `augmentation: [standard, my_parts:Noise]`.

    Attributes:
        needs_images: Set it on the class, and other rows are refused.

    Example:
        >>> class Noise(Augmentation):
        ...     deviation: float = 0.1
        ...
        ...     def augment(self, rows, draws):
        ...         return rows + self.deviation * draws.normal(*rows.shape)
        >>> Noise().augment(torch.zeros(4, 3, 8, 8), RandomNumbers(0, torch.device("cpu"))).shape
        torch.Size([4, 3, 8, 8])
    """

    needs_images: ClassVar[bool] = False

    @abstractmethod
    def augment(self, rows: Tensor, draws: RandomNumbers) -> Tensor:
        """Change each of n rows at random.

        Args:
            rows: Images (n, channels, height, width) in [-1, 1], or dense features (n, d). Sparse
                features and tokens are (n, 2, length): each term's number, and its weight.
            draws: `uniform(n, *shape)` and `normal(n, *shape)`. Unlike torch's own generator, they
                give the same views with any number of processes.

        Returns:
            Rows of the same layout. Images may change their height and width.
        """

    def module(self, rows: RowFormat, *, first: bool = True) -> nn.Module:
        if self.needs_images and rows.form != "images":
            raise InputError(f"The augmentation {self.kind} takes only images. Remove it.")
        return _Applied(self, rows.size if first and rows.form == "images" else None)


class _Applied(nn.Module):
    def __init__(self, part: Augmentation, size: Size | None) -> None:
        super().__init__()
        self.part, self.size = part, size

    def forward(self, rows: Tensor, draws: RandomNumbers) -> Tensor:
        # A copy, since the same rows give further views, and the user's code may write into them.
        layout = torch.preserve_format if self.part.is_built_in else torch.contiguous_format
        rows = (resized(rows, self.size) if self.size else rows).clone(memory_format=layout)
        views = self.part.augment(rows, draws)
        kept = 2 if rows.dim() > 2 else rows.dim()
        if not (
            isinstance(views, Tensor)
            and (views.dim(), views.shape[:kept], views.dtype)
            == (rows.dim(), rows.shape[:kept], rows.dtype)
        ):
            raise InputError(
                f"The augmentation {self.part.kind} was given {described(rows)}, and returned "
                f"{described(views)}. It must return the same layout. Only the height and width "
                "of images may change."
            )
        return views


AnyAugmentation = Annotated[
    SerializeAsAny[AugmentationPart], BeforeValidator(partial(resolve_part, "augmentation"))
]
