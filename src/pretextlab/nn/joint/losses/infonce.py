"""SimCLR's InfoNCE loss, NT-Xent (Chen et al. 2020, equation 1)."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize


def infonce(left: Tensor, right: Tensor, temperature: float) -> Tensor:
    """Each of the 2n embeddings must pick its partner among the others, by cosine."""
    both = normalize(torch.cat([left, right]))
    itself = torch.eye(len(both), dtype=torch.bool, device=both.device)
    logits = (both @ both.T / temperature).masked_fill(itself, -torch.inf)
    return cross_entropy(logits, torch.arange(len(both), device=both.device).roll(len(left)))
