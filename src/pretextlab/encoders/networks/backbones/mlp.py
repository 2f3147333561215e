"""A multi-layer perceptron, on dense rows or on terms."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from pretextlab.encoders.networks.backbones.base import Backbone, FeatureNet


class MlpNet(FeatureNet):
    """Rows (n, ...) of `inputs` values each -> (n, widths[-1]).

    With `terms`, rows are sparse: (n, 2, length) holds term numbers below `inputs`, and weights.
    """

    def __init__(self, inputs: int, widths: Sequence[int], terms: bool = False) -> None:
        super().__init__()
        self.width, self.terms = widths[-1], terms
        # Shaped (inputs, width), as `embedding_bag` needs it for terms.
        self.first = nn.Parameter(torch.randn(inputs, widths[0]) / inputs**0.5)
        self.rest = nn.Sequential(nn.BatchNorm1d(widths[0]), nn.ReLU(inplace=True))
        for width, following in pairwise(widths):
            linear = nn.Linear(width, following, bias=False)
            self.rest.extend([linear, nn.BatchNorm1d(following), nn.ReLU(inplace=True)])

    def forward(self, rows: Tensor) -> Tensor:
        if self.terms:
            # At unit length, a text with words dropped is as long as a whole one.
            numbers, weights = rows[:, 0].long(), normalize(rows[:, 1])
            first = embedding_bag(numbers, self.first, mode="sum", per_sample_weights=weights)
        else:
            first = rows.flatten(1) @ self.first
        features: Tensor = self.rest(first)
        return features


class MlpBackbone(Backbone):
    """A multi-layer perceptron with batch norm, on any rows."""

    needs_images = False
    bytes_per_pixel = 24

    kind: Literal["mlp"] = "mlp"
    widths: tuple[PositiveInt, ...] = Field((256, 256), min_length=1)
    """The width of each layer."""

    @property
    def feature_width(self) -> int:
        return self.widths[-1]

    def build(self, shape: tuple[int, ...], *, terms: bool = False) -> FeatureNet:
        return MlpNet(math.prod(shape), self.widths, terms)
