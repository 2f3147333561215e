"""Layer-wise adaptive rate scaling (You et al. 2017, Algorithm 1)."""

from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor

from pretextlab.encoders.networks.optimizers.base import Decay, Momentum, Optimizer, Rate
from pretextlab.nn.trainable import ParameterGroups


class Lars(Optimizer):
    """SGD in which each layer's step is in proportion to its weights, for large batches."""

    kind: Literal["lars"] = "lars"
    learning_rate: Rate = 0.3
    weight_decay: Decay = 0.0001
    momentum: Momentum = 0.9
    trust: PositiveFloat = 0.02
    """A layer's step at the rate 1, as a share of its weights' norm. Not for biases and norms."""

    def build(self, groups: ParameterGroups) -> torch.optim.Optimizer:
        return _LayerwiseSgd(groups, {"momentum": self.momentum, "trust": self.trust})


class _LayerwiseSgd(torch.optim.Optimizer):
    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                decay = group["weight_decay"]
                change = weight.grad.add(weight, alpha=decay)
                if weight.dim() > 1:
                    change *= _local_rate(weight, weight.grad, decay, group["trust"])
                if not (state := self.state[weight]):
                    state["velocity"] = torch.zeros_like(weight)
                weight -= state["velocity"].mul_(group["momentum"]).add_(change, alpha=group["lr"])


def _local_rate(weight: Tensor, gradient: Tensor, decay: float, trust: float) -> Tensor:
    """It is 1 for weights that are all zero, which would otherwise stay so."""
    size, slope = torch.linalg.vector_norm(weight), torch.linalg.vector_norm(gradient)
    return torch.where((size > 0) & (slope > 0), trust * size / (slope + decay * size), 1.0)
