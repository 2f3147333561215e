"""Several augmentations in turn."""

from typing import Literal

from pydantic import Field
from torch import Tensor, nn

from pretextlab.encoders.networks.augmentations.base import AnyAugmentation, AugmentationPart
from pretextlab.encoders.networks.rows import RowFormat
from pretextlab.nn.trainable import RandomNumbers


class Chain(AugmentationPart):
    """Several augmentations, one after another. A list is short for it."""

    kind: Literal["chain"] = "chain"
    of: list[AnyAugmentation] = Field(min_length=1)
    """The augmentations."""

    @property
    def is_built_in(self) -> bool:
        return all(one.is_built_in for one in self.of)

    @property
    def mirrors(self) -> bool:
        return any(one.mirrors for one in self.of)

    def module(self, rows: RowFormat, *, first: bool = True) -> nn.Module:
        return _InTurn(one.module(rows, first=first and not at) for at, one in enumerate(self.of))


class _InTurn(nn.ModuleList):
    def forward(self, rows: Tensor, draws: RandomNumbers) -> Tensor:
        for augmentation in self:
            rows = augmentation(rows, draws)
        return rows
