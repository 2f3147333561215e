"""The spectral contrastive loss (HaoChen et al. 2021)."""

from torch import Tensor

SQUARED_RADIUS = 10.0


def spectral(left: Tensor, right: Tensor) -> Tensor:
    """-2 E[f(x)'f(x+)] + E[(f(x)'f(x-))^2], with f kept within a ball."""
    products = _in_ball(left) @ _in_ball(right).T
    positives, rows = products.diagonal(), len(products)
    negatives = (products - positives.diag()).square().sum() / (rows * (rows - 1))
    return negatives - 2 * positives.mean()


def _in_ball(embeddings: Tensor) -> Tensor:
    excess = embeddings.square().sum(1, keepdim=True) / SQUARED_RADIUS
    return embeddings * excess.clamp(min=1).rsqrt()
