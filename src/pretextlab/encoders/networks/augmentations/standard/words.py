"""Word dropout."""

import torch
from torch import Tensor, nn

from pretextlab.nn.trainable import RandomNumbers


class WordDropout(nn.Module):
    """Takes terms (n, 2, length): each one's number and its weight, which is 0 for padding.

    A term loses its weight with chance `rate`. A text that would lose them all stays whole.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, terms: Tensor, draws: RandomNumbers) -> Tensor:
        numbers, weights = terms.unbind(1)
        kept = weights * (draws.uniform(*weights.shape) >= self.rate)
        return torch.stack([numbers, torch.where(kept.any(1, keepdim=True), kept, weights)], dim=1)
