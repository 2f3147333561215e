"""DINO (Caron et al. 2021)."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.special import entr

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.objectives.base import Heads, Loss, Network, Objective, Widths
from pretextlab.encoders.networks.objectives.minibatch import Minibatch
from pretextlab.nn.projector import Projector
from pretextlab.nn.teacher import Teacher
from pretextlab.nn.trainable import cosine_decay

CENTRE_MOMENTUM = 0.9
# Standardised scores get this deviation, about that of cosines in 100 dimensions.
DEVIATION = 0.1
# A local crop keeps such a share of a view's area.
LOCAL_AREA = (0.25, 0.6)


class Prototypes(nn.Module):
    """Scores (n, count): the cosines between embeddings (n, width) and learnt directions."""

    def __init__(self, width: int, count: int, standardise: bool) -> None:
        super().__init__()
        self.directions = nn.Parameter(torch.empty(count, width).uniform_(-1, 1) / width**0.5)
        self.norm = nn.BatchNorm1d(count, affine=False) if standardise else None

    def forward(self, embeddings: Tensor) -> Tensor:
        cosines = normalize(embeddings) @ normalize(self.directions).T
        return DEVIATION * self.norm(cosines) if self.norm else cosines


class Dino(Objective):
    """Each view predicts how a moving average of the network assigns the others to prototypes."""

    kind: Literal["dino"] = "dino"
    projector: Widths = (512, 128)
    """The widths of the projector's layers. The last one's output meets the prototypes."""
    prototypes: int = Field(256, ge=2)
    """How many there are. The paper has 65,536."""
    standardise: bool = True
    """Pass each prototype's cosines through a batch norm. The paper does not, but with its centre
    alone a short training ends with few prototypes in use."""
    temperature: PositiveFloat = 0.1
    """What the student's scores are divided by."""
    teacher_temperature: PositiveFloat = 0.04
    """The same for the teacher. It must be lower, or all assignments become uniform."""
    momentum: float = Field(0.9, ge=0, le=1)
    """The share of the teacher that a step keeps at first. It rises to 1. The paper has 0.996."""
    local_crops: NonNegativeInt = 2
    """Images: the number of further, smaller views, which only the student sees."""
    local_side: float = Field(0.5, gt=0, le=1)
    """Images: their side, as a share of `size`."""

    def build(self, backbone: FeatureNet) -> Heads:
        width, projector = self.projector[-1], Projector(backbone.width, *self.projector)
        prototypes = Prototypes(width, self.prototypes, self.standardise)
        return {
            "projector": projector.append(nn.BatchNorm1d(width, affine=False)),
            "prototypes": prototypes,
            "teacher": Teacher(backbone, projector, prototypes),
            "centre": torch.zeros(self.prototypes),
        }

    def views(self, batch: Minibatch) -> Sequence[Tensor]:
        count = self.local_crops if batch.has_images else 0
        local = [batch.crop(batch.view(), self.local_side, LOCAL_AREA) for _ in range(count)]
        return batch.view(), batch.partner_view(), *local

    def embed(self, net: Network, *views: Tensor) -> Sequence[Tensor]:
        """The teacher's scores (n, 2, prototypes), and the student's (n, views, prototypes)."""
        large = torch.cat(views[:2])
        sizes = [large, torch.cat(views[2:])] if views[2:] else [large]
        student = net.prototypes(net.projector(torch.cat([net.backbone(one) for one in sizes])))
        return [torch.stack(one.split(len(views[0])), 1) for one in (net.teacher(large), student)]

    def loss(self, net: Network, teacher: Tensor, student: Tensor) -> Loss:
        teacher = teacher.detach()
        targets = ((teacher - net.centre) / self.teacher_temperature).softmax(2)
        net.centre = net.centre.lerp(teacher.mean((0, 1)), 1 - CENTRE_MOMENTUM)
        # (2, views): the cross-entropy between each view of the teacher and each of the student.
        table = -(targets @ (student / self.temperature).log_softmax(2).mT).mean(0)
        return {
            "loss": (table.sum() - table.diagonal().sum()) / (table.numel() - 2),
            # Collapse shows as a row that is spread over all prototypes, or a batch that uses one.
            "prototypes_per_row": entr(targets).sum(2).mean().exp(),
            "prototypes_per_batch": entr(targets.mean((0, 1))).sum().exp(),
        }

    def after_step(self, net: Network, progress: float) -> None:
        net.teacher.follow(1 - (1 - self.momentum) * cosine_decay(progress))
