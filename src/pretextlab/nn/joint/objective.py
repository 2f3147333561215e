"""A backbone, trained through a projector so that the two sides of a pair get close embeddings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn

from pretextlab.arrays import Array
from pretextlab.nn.batches import Batch
from pretextlab.nn.gathering import gathered
from pretextlab.nn.joint.backbones.base import Backbone
from pretextlab.nn.joint.losses.infonce import infonce
from pretextlab.nn.joint.losses.simsiam import simsiam
from pretextlab.nn.joint.losses.spectral import spectral
from pretextlab.nn.joint.losses.vicreg import vicreg
from pretextlab.nn.joint.monitor import Monitor
from pretextlab.nn.objective import Inputs, Objective, RandomNumbers

LossName: TypeAlias = Literal["simclr", "vicreg", "spectral", "simsiam"]
# The share of the learning rate for a pretrained backbone. The whole rate would erase it.
PRETRAINED_SHARE = 0.01


@dataclass(frozen=True)
class Loss:
    """Which loss is minimised, and its settings."""

    name: LossName = "simclr"
    projector: tuple[int, int] = (512, 128)
    """The widths of the projector's hidden layer and of the embedding."""
    temperature: float = 0.2
    """Used by SimCLR only."""


class JointObjective(Objective):
    """Trains a backbone so that two augmented views get close embeddings.

    Both views are of the same row if a batch has one column, and of partners if it has two.
    """

    model: Backbone

    def __init__(
        self,
        backbone: Callable[[], Backbone],
        augmentation: Callable[[], nn.Module],
        loss: Loss,
        monitor: Monitor | None = None,
    ) -> None:
        super().__init__()
        self.model, self.augmentation = backbone(), augmentation()
        self.loss, self.monitor, self.third_party = loss, monitor, self.model.third_party
        hidden, width = loss.projector
        self.projector = _two_layers(self.model.width, hidden, width)
        self.predictor = nn.Sequential()
        if loss.name in ("spectral", "simsiam"):
            self.projector.append(nn.BatchNorm1d(width, affine=loss.name == "spectral"))
        if loss.name == "simsiam":
            self.predictor = _two_layers(width, max(width // 4, 1), width)

    def rates(self) -> list[tuple[nn.Module, float]]:
        share = PRETRAINED_SHARE if self.model.pretrained else 1.0
        return [(self.model, share), (self.projector, 1.0), (self.predictor, 1.0)]

    def synchronised(self, share: int) -> list[nn.Module]:
        # One process's own statistics would mark its rows, which makes partners too easy to find.
        return [self.model, self.projector, self.predictor]

    def prepare(self, batch: Batch, draws: RandomNumbers) -> Inputs:
        return (torch.cat([self.augmentation(rows, draws) for rows in (batch[0], batch[-1])]),)

    def forward(self, views: Tensor) -> dict[str, Tensor]:
        """`views` (2n, ...) holds the n first views and then the n second ones."""
        embeddings = self.projector(self.model(views))
        outputs = [embeddings, self.predictor(embeddings)] if self.predictor else [embeddings]
        sides = [gathered(side.float()) for both in outputs for side in both.chunk(2)]
        if embeddings.dtype == torch.float32:
            return {"loss": self._loss(*sides)}
        with torch.autocast(views.device.type, enabled=False):
            return {"loss": self._loss(*sides)}

    def _loss(self, left: Tensor, right: Tensor, *predictions: Tensor) -> Tensor:
        match self.loss.name:
            case "simclr":
                return infonce(left, right, self.loss.temperature)
            case "vicreg":
                return vicreg(left, right)
            case "spectral":
                return spectral(left, right)
            case "simsiam":
                return simsiam(left, right, *predictions)

    def evaluate(self, device: torch.device) -> tuple[dict[str, float], dict[str, Array]]:
        return (self.monitor.measure(self.model, device) if self.monitor else {}), {}


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden, bias=False),
        nn.BatchNorm1d(hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, outputs, bias=False),
    )
