"""NNCLR (Dwibedi et al. 2021)."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.objectives.base import Heads, Loss, Network, Objective, Widths
from pretextlab.nn.projector import Projector


class NnClr(Objective):
    """Each embedding's nearest neighbour among recent ones must pick its partner from the batch."""

    kind: Literal["nnclr"] = "nnclr"
    projector: Widths = (512, 128)
    """The widths of the projector's layers. The first is also the predictor's."""
    temperature: PositiveFloat = 0.1
    """What the cosines are divided by."""
    queue: PositiveInt = 4096
    """How many recent embeddings are searched. With fewer rows, a row may find its own."""

    def build(self, backbone: FeatureNet) -> Heads:
        width, projector = self.projector[-1], Projector(backbone.width, *self.projector)
        return {
            "projector": projector.append(nn.BatchNorm1d(width, affine=False)),
            "predictor": Projector(width, self.projector[0], width),
            "queue": torch.zeros(self.queue, width),
        }

    def embed(self, net: Network, *views: Tensor) -> Sequence[Tensor]:
        embeddings = net.projector(net.backbone(torch.cat(views)))
        return *embeddings.detach().chunk(2), *net.predictor(embeddings).chunk(2)

    def loss(
        self, net: Network, left: Tensor, right: Tensor, from_left: Tensor, from_right: Tensor
    ) -> Loss:
        own = normalize(torch.cat([left, right])).detach()
        neighbours = _nearest(own, net.queue)
        net.queue = torch.cat([own[: len(left)], net.queue])[: self.queue]
        predictions = normalize(torch.stack([from_right, from_left]), dim=2)
        logits = (neighbours.view_as(predictions) @ predictions.mT).flatten(0, 1) / self.temperature
        partners = torch.arange(len(left), device=left.device).repeat(2)
        return {
            "loss": cross_entropy(logits, partners),
            "partner_found": (logits.argmax(1) == partners).float().mean(),
            "neighbour_cosine": (own * neighbours).sum(1).mean(),
        }


def _nearest(embeddings: Tensor, queue: Tensor) -> Tensor:
    """Each one's nearest in `queue`, whose free places hold zeros. Itself, if all are free."""
    is_free = ~queue.any(1)
    nearest = (embeddings @ queue.T).masked_fill_(is_free, -torch.inf).argmax(1)
    return torch.where(is_free.all(), embeddings, queue[nearest])
