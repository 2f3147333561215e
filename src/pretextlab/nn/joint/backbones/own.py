"""A user's own torch module as a backbone."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from pretextlab.errors import InputError
from pretextlab.nn.joint.backbones.base import Backbone


class OwnNet(Backbone):
    """`build(shape)` gives a module from (n, *shape) to (n, d). Terms reach it as dense rows."""

    foreign = True

    def __init__(
        self, name: str, build: Callable[..., nn.Module], shape: tuple[int, ...], terms: bool
    ) -> None:
        super().__init__()
        self.shape, self.terms = shape, terms
        try:
            self.module = build(shape)
            with torch.no_grad():
                _, self.width = self.module.eval()(torch.zeros(2, *shape)).shape
        except Exception as error:
            raise InputError(
                f"The backbone {name} failed ({type(error).__name__}: {error}). It must be a torch "
                f"module that is built from the shape {shape}, and maps a batch of that shape to "
                "features (rows, width)."
            ) from error

    def forward(self, rows: Tensor) -> Tensor:
        if self.terms:
            empty = rows.new_zeros(len(rows), *self.shape)
            rows = empty.scatter_add_(1, rows[:, 0].long(), rows[:, 1])
        features: Tensor = self.module(rows)
        return features
