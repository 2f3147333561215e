"""The interface of what the training loop trains, with seeded weights and random numbers."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import torch
from torch import Tensor, nn

from pretextlab.arrays import Array
from pretextlab.execution.global_generators import global_stream, torch_seed
from pretextlab.nn.batches import ALONE, Batch, Rank, SparseBatch

Built = TypeVar("Built")
# The arguments of a trainable's `forward`.
Inputs: TypeAlias = tuple[Tensor | SparseBatch | None, ...]
# With this many rows in each process, a batch norm does not need the other processes' rows.
MIN_ROWS_FOR_OWN_NORM = 32
# The share of all steps during which the learning rate rises.
WARM_UP = 0.05
# As torch's optimizers take them: each has `params`, `lr` and `weight_decay`.
ParameterGroups: TypeAlias = list[dict[str, Any]]


def seeded(build: Callable[[], Built], seed: int) -> Built:
    """Build a model with weights that follow from `seed`, leaving torch's own stream alone."""
    with global_stream(seed, "weights"):
        return build()


def warming(step: int, steps: int, warm_up: float) -> float:
    """Rises linearly to 1 during the share `warm_up` of all `steps`."""
    return min((step + 1) / max(math.ceil(warm_up * steps), 1), 1.0)


def cosine_decay(progress: float) -> float:
    """Half a cosine, which falls from 1 to 0 as `progress` goes from 0 to 1."""
    return (1 + math.cos(math.pi * progress)) / 2


def weights_of(model: nn.Module) -> dict[str, Array]:
    """The model's parameters and buffers as NumPy arrays, which `load_weights` reads back."""
    return {name: value.cpu().contiguous().numpy() for name, value in model.state_dict().items()}


def load_weights(model: nn.Module, weights: dict[str, Array]) -> None:
    model.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


class RandomNumbers:
    """Random numbers on the device, of shape (rows, *shape), for augmentations and masks.

    Every process draws for the whole batch and keeps its own rows. So the numbers do not depend on
    how many processes there are, and a checkpoint needs only one random state.

    Example:
        >>> RandomNumbers(0, torch.device("cpu")).uniform(8, 2).shape
        torch.Size([8, 2])
    """

    def __init__(self, seed: int, device: torch.device, rank: Rank = ALONE) -> None:
        self.device, self.rank = device, rank
        self.generator = torch.Generator(device).manual_seed(torch_seed(seed, "draws"))

    def uniform(self, rows: int, *shape: int) -> Tensor:
        """(rows, *shape), uniform from 0 to 1."""
        return self._draw(torch.rand, rows * self.rank.count, shape)

    def normal(self, rows: int, *shape: int) -> Tensor:
        """(rows, *shape), standard normal."""
        return self._draw(torch.randn, rows * self.rank.count, shape)

    def _draw(self, sample: Callable[..., Tensor], rows: int, shape: tuple[int, ...]) -> Tensor:
        drawn = sample((rows, *shape), generator=self.generator, device=self.device)
        return drawn[self.rank.share(rows)]


class Trainable(nn.Module):
    """A model with its loss. `forward(*prepare(batch, draws))` returns scalars by name.

    The one named "loss" is minimised, and all are logged.
    """

    model: nn.Module
    """The part that is of use after training."""
    betas = (0.9, 0.999)
    """AdamW's decay rates."""
    max_gradient_norm: float | None = None
    third_party = False
    """Whether it runs outside code, which may use torch's global generator or skip weights."""

    def prepare(self, batch: Batch, draws: RandomNumbers) -> Inputs:
        """Turn stored rows into inputs and targets. Runs in float32, without gradients."""
        return batch

    def rates(self) -> list[tuple[nn.Module, float]]:
        """The parts that learn, each with its share of the learning rate."""
        return [(self.model, 1.0)]

    def create_optimizer(self, groups: ParameterGroups) -> torch.optim.Optimizer:
        """The optimizer. Each group's `lr` is set before every step."""
        return torch.optim.AdamW(groups, betas=self.betas, fused=can_fuse(groups))

    def rate_share(self, step: int, steps: int) -> float:
        """The share of the highest learning rate at `step`, which counts from 0."""
        return warming(step, steps, WARM_UP) * cosine_decay(step / steps)

    def after_step(self, progress: float) -> None:
        """Called without gradients after each step. `progress` is 1 after the last one."""

    def kept(self) -> nn.Module:
        """The module whose weights are the result of the training."""
        return self.model

    def synchronised(self, share: int) -> list[nn.Module]:
        """The parts whose batch norms see the whole batch, if a process has `share` rows of it."""
        return [self.model] if share < MIN_ROWS_FOR_OWN_NORM else []

    def evaluate(self, device: torch.device) -> tuple[dict[str, float], dict[str, Array]]:
        """Held-out scores, and pictures (height, width, channels), to report after an epoch."""
        return {}, {}


def can_fuse(groups: ParameterGroups) -> bool:
    """Whether torch has fused optimizers for the device that these parameters are on."""
    return groups[0]["params"][0].device.type in ("cpu", "cuda")
