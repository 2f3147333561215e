"""What the training loop trains."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from pretextlab.arrays import Array
from pretextlab.execution.global_generators import global_stream, torch_seed
from pretextlab.nn.batches import ALONE, Batch, Rank

Built = TypeVar("Built")
# From this many rows in each process, a batch norm's own statistics are good enough.
ENOUGH_FOR_A_NORM = 32


def seeded(build: Callable[[], Built], seed: int) -> Built:
    """Build a model with weights that follow from `seed`, leaving torch's own stream alone."""
    with global_stream(seed, "weights"):
        return build()


def weights_of(model: nn.Module) -> dict[str, Array]:
    return {name: value.cpu().contiguous().numpy() for name, value in model.state_dict().items()}


def load_weights(model: nn.Module, weights: dict[str, Array]) -> None:
    model.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


class RandomNumbers:
    """Random numbers on the device, a row per example.

    Every process draws for the whole batch and keeps its share, so that one state serves all.
    """

    def __init__(self, seed: int, device: torch.device, rank: Rank = ALONE) -> None:
        self.device, self.rank = device, rank
        self.generator = torch.Generator(device).manual_seed(torch_seed(seed, "draws"))

    def uniform(self, rows: int, *shape: int) -> Tensor:
        return self._draw(torch.rand, rows * self.rank.count, shape)

    def normal(self, rows: int, *shape: int) -> Tensor:
        return self._draw(torch.randn, rows * self.rank.count, shape)

    def _draw(self, law: Callable[..., Tensor], rows: int, shape: tuple[int, ...]) -> Tensor:
        drawn = law((rows, *shape), generator=self.generator, device=self.device)
        return drawn[self.rank.share(rows)]


class Objective(nn.Module):
    """A `model` with its loss. `forward(*prepare(batch))` gives named scalars.

    The one named "loss" is minimised, and all are logged.
    """

    model: nn.Module
    betas = (0.9, 0.999)
    foreign = False
    """Whether it runs others' code, which may use torch's own stream and leave weights unused."""

    def prepare(self, batch: Batch, draws: RandomNumbers) -> tuple[Any, ...]:
        """Turn stored rows into inputs and targets. Runs in float32, without gradients."""
        return batch

    def rates(self) -> list[tuple[nn.Module, float]]:
        """The parts that learn, each with its share of the learning rate."""
        return [(self.model, 1.0)]

    def synchronised(self, share: int) -> list[nn.Module]:
        """The parts whose batch norms see the whole batch, if a process has `share` rows of it."""
        return [self.model] if share < ENOUGH_FOR_A_NORM else []

    def review(self, device: torch.device) -> tuple[dict[str, float], dict[str, Array]]:
        """Held-out losses and pictures to report after an epoch."""
        return {}, {}
