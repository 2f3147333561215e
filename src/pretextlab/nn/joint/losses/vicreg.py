"""VICReg (Bardes et al. 2022)."""

from torch import Tensor

INVARIANCE, VARIANCE, COVARIANCE = 25.0, 25.0, 1.0
EPSILON = 1e-4


def vicreg(left: Tensor, right: Tensor) -> Tensor:
    """Partners agree, while each dimension keeps its variance and differs from the others.

    The squared distance is a mean over dimensions, as in the paper's Algorithm 1.
    """
    return INVARIANCE * (left - right).square().mean() + _regulariser(left) + _regulariser(right)


def _regulariser(embeddings: Tensor) -> Tensor:
    """The variance term and the covariance term of one side."""
    rows, width = embeddings.shape
    centred = embeddings - embeddings.mean(0)
    covariance = centred.T @ centred / (rows - 1)
    variances = covariance.diagonal()
    shortfall = (1 - (variances + EPSILON).sqrt()).relu().mean()
    off_diagonal = (covariance - variances.diag()).square().sum() / width
    return VARIANCE * shortfall + COVARIANCE * off_diagonal
