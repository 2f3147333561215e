"""BYOL (Grill et al. 2020)."""

from collections.abc import Mapping, Sequence
from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor
from torch.nn.functional import normalize

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.objectives.base import Heads, Loss, Network, Objective, Widths
from pretextlab.nn.projector import Projector
from pretextlab.nn.teacher import Teacher
from pretextlab.nn.trainable import cosine_decay


class Byol(Objective):
    """Each side predicts the embedding that a moving average of the network gives the other."""

    kind: Literal["byol"] = "byol"
    projector: Widths = (512, 128)
    """The widths of the projector's layers. The first is also the predictor's."""
    projector_rate: NonNegativeFloat = 0.03
    """The projector's learning rate, as a multiple of the backbone's. At 1, a short training
    with AdamW ends with few directions in use."""
    predictor_rate: PositiveFloat = 10.0
    """The same for the predictor, which must keep up with the embeddings."""
    momentum: float = Field(0.9, ge=0, le=1)
    """The share of the teacher that a step keeps at first. It rises to 1. The paper has 0.996."""

    def build(self, backbone: FeatureNet) -> Heads:
        width, projector = self.projector[-1], Projector(backbone.width, *self.projector)
        return {
            "projector": projector,
            "predictor": Projector(width, self.projector[0], width),
            "teacher": Teacher(backbone, projector),
        }

    def embed(self, net: Network, *views: Tensor) -> Sequence[Tensor]:
        both = torch.cat(views)
        predictions = net.predictor(net.projector(net.backbone(both)))
        return *net.teacher(both).chunk(2), *predictions.chunk(2)

    def loss(
        self, net: Network, left: Tensor, right: Tensor, from_left: Tensor, from_right: Tensor
    ) -> Loss:
        targets = normalize(torch.cat([right, left])).detach()
        errors = normalize(torch.cat([from_left, from_right])) - targets
        # The spread is near 1 for targets all over the sphere, and 0 when they have collapsed.
        return {"loss": errors.square().sum() / len(left), "spread": targets.var(0).sum()}

    def after_step(self, net: Network, progress: float) -> None:
        net.teacher.follow(1 - (1 - self.momentum) * cosine_decay(progress))

    def rate_factors(self) -> Mapping[str, float]:
        return {"projector": self.projector_rate, "predictor": self.predictor_rate}
