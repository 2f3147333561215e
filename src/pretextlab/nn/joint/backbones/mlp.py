"""A multi-layer perceptron, on dense rows or on terms."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from pretextlab.nn.joint.backbones.base import Backbone


class MlpNet(Backbone):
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
