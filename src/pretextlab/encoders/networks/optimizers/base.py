"""An optimizer turns gradients into steps, at a rate that follows a schedule."""

from abc import abstractmethod
from functools import partial
from typing import Annotated, Literal

import torch
from pydantic import BeforeValidator, Field, SerializeAsAny

from pretextlab.encoders.networks.part import NetworkPart, resolve_part
from pretextlab.nn.trainable import WARM_UP, ParameterGroups, cosine_decay, warming

Rate = Annotated[
    float,
    Field(gt=0, description="The highest rate. A pretrained `model` gets a hundredth of it."),
]
Decay = Annotated[float, Field(ge=0, description="Biases and the scales of norms do not decay.")]
Momentum = Annotated[
    float, Field(ge=0, lt=1, description="The share of each step that carries over to the next.")
]
# The schedule `step` divides the rate by ten after each of these shares of the training.
DROPS = (0.6, 0.8)


class Optimizer(NetworkPart):
    """The base of the setting `optimizer` of `joint_embedding`.

    Derive from it, declare further settings as annotated attributes, and write `build`. For a
    schedule of your own, write `rate_share` too.

    Example:
        >>> class RmsProp(Optimizer):
        ...     alpha: float = 0.99
        ...
        ...     def build(self, groups):
        ...         return torch.optim.RMSprop(groups, alpha=self.alpha)
        >>> RmsProp(schedule="linear").rate_share(75, 100)
        0.25
    """

    family = "optimizer"

    learning_rate: Rate = 0.001
    weight_decay: Decay = 0.0
    schedule: Literal["cosine", "linear", "step", "constant"] = "cosine"
    """How the rate falls. `step` divides it by ten after 60% and 80% of the training."""
    warm_up: float = Field(WARM_UP, ge=0, le=1)
    """The share of the training during which the rate rises from 0."""
    accumulate: int = Field(1, ge=1)
    """The batches whose gradients are averaged for one step. The loss sees one at a time."""
    clip: float | None = Field(None, gt=0)
    """The largest norm of a step's gradient."""

    @abstractmethod
    def build(self, groups: ParameterGroups) -> torch.optim.Optimizer:
        """Make the torch optimizer. Checkpoints hold the tensors and numbers of its state.

        Args:
            groups: The parameters, in groups that each have their `weight_decay` and `lr`. The
                latter is set before every step.
        """

    def rate_share(self, step: int, steps: int) -> float:
        """The share of `learning_rate` for the step of this number, from 0, of `steps` in all."""
        progress = step / steps
        decays = {
            "cosine": cosine_decay(progress),
            "linear": 1 - progress,
            "step": 0.1 ** sum(progress >= drop for drop in DROPS),
            "constant": 1.0,
        }
        return warming(step, steps, self.warm_up) * decays[self.schedule]


AnyOptimizer = Annotated[
    SerializeAsAny[Optimizer], BeforeValidator(partial(resolve_part, "optimizer"))
]
