"""The part that picks the usual augmentation for the rows that it is given."""

import math
from typing import Literal

from pydantic import Field
from torch import nn

from pretextlab.encoders.networks.augmentations.base import AugmentationPart
from pretextlab.encoders.networks.augmentations.standard.columns import ColumnCorruption
from pretextlab.encoders.networks.augmentations.standard.images import ImageAugmentation
from pretextlab.encoders.networks.augmentations.standard.words import WordDropout
from pretextlab.encoders.networks.rows import RowFormat

# By default, a view has at least this share of the whole image's side.
VIEW_SIDE = 0.75


class Standard(AugmentationPart):
    """SimCLR's crops and colours for images, SCARF's corruption for tables, and word dropout."""

    kind: Literal["standard"] = "standard"
    crop: float = Field(0.3, gt=0, le=1)
    """Images: the smallest share of the area that a crop keeps."""
    side: float | None = Field(None, gt=0, le=1)
    """Images: a view's side, as a share of `size`. By default 0.75, or if more, √`crop`."""
    flip: bool = True
    """Images: mirror them at random. Turn off for digits, text and the like."""
    color: float = Field(0.5, ge=0, le=1)
    """Images: the strength of SimCLR's colour changes. 0 also turns no image grey."""
    corruption: float = Field(0.3, ge=0, lt=1)
    """Dense features: the chance that a cell is replaced by that of another row."""
    word_dropout: float = Field(0.3, ge=0, lt=1)
    """Text and sparse features: the chance that a term is dropped."""

    @property
    def mirrors(self) -> bool:
        return self.flip

    def module(self, rows: RowFormat, *, first: bool = True) -> nn.Module:
        if rows.sample is not None:
            return ColumnCorruption(rows.sample, self.corruption)
        if rows.form != "images":
            return WordDropout(self.word_dropout)
        # A crop is not blown up to the whole image's size. That halves the work, and things keep
        # the scale that they have downstream.
        size = rows.scaled(self.side or max(VIEW_SIDE, math.sqrt(self.crop)))
        return ImageAugmentation(size, self.crop, self.flip, self.color)
