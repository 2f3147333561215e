"""A multi-layer perceptron from dense or sparse X1 to X2."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pretextlab.arrays import Array
from pretextlab.nn.batches import SparseBatch
from pretextlab.nn.trainable import Trainable

# X1 enters as (X1 - x1_mean) / x1_scale, and X2 leaves as x2_mean + x2_scale * output.
SCALING = ("x1_mean", "x1_scale", "x2_mean", "x2_scale")


class Perceptron(nn.Module):
    """X1 (n, d1) -> X2 (n, d2). `scaling` holds an array for each name in SCALING."""

    x1_mean: Tensor
    x1_scale: Tensor
    x2_mean: Tensor
    x2_scale: Tensor

    def __init__(self, hidden: Sequence[int], scaling: dict[str, Array]) -> None:
        super().__init__()
        for name in SCALING:
            self.register_buffer(name, torch.tensor(scaling[name], dtype=torch.float32))
        inputs, outputs = len(self.x1_mean), len(self.x2_mean)
        # Shaped (inputs, width), as `embedding_bag` needs it for sparse rows.
        self.first = nn.Parameter(torch.randn(inputs, hidden[0]) / inputs**0.5)
        self.first_bias = nn.Parameter(torch.zeros(hidden[0]))
        self.rest = nn.Sequential(nn.GELU())
        for width, following in pairwise(hidden):
            self.rest.extend([nn.Linear(width, following), nn.GELU()])
        self.last = nn.Linear(hidden[-1], outputs)

    def code(self, x1: Tensor | SparseBatch) -> Tensor:
        """The last hidden layer, (n, hidden[-1])."""
        if isinstance(x1, Tensor):
            first = (x1 - self.x1_mean) / self.x1_scale @ self.first
        else:
            # Centring would fill a sparse row, and the bias does the same job.
            values = x1.values / self.x1_scale[x1.indices]
            first = nn.functional.embedding_bag(
                x1.indices, self.first, x1.offsets, mode="sum", per_sample_weights=values
            )
        code: Tensor = self.rest(first + self.first_bias)
        return code

    def forward(self, x1: Tensor | SparseBatch) -> Tensor:
        output: Tensor = self.last(self.code(x1))
        return self.x2_mean + self.x2_scale * output.float()

    def psi(self, x1: Tensor | SparseBatch, output: str) -> Tensor:
        return self.code(x1) if output == "bottleneck" else self.forward(x1)


class Regression(Trainable):
    """Trains a perceptron on (X1, X2, weights) by squared error, relative to X2's variance."""

    model: Perceptron

    def __init__(self, hidden: Sequence[int], scaling: dict[str, Array]) -> None:
        super().__init__()
        self.model = Perceptron(hidden, scaling)

    def forward(self, x1: Tensor | SparseBatch, x2: Tensor, weights: Tensor) -> dict[str, Tensor]:
        errors = ((self.model(x1) - x2) / self.model.x2_scale).square().mean(1)
        return {"loss": (weights * errors).mean()}
