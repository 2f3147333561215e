"""SimSiam (Chen and He 2021, equation 4)."""

from torch import Tensor
from torch.nn.functional import cosine_similarity


def simsiam(left: Tensor, right: Tensor, from_left: Tensor, from_right: Tensor) -> Tensor:
    """Each side's prediction points at the other's embedding, which is held constant."""
    agreement = cosine_similarity(from_left, right.detach())
    return -(agreement + cosine_similarity(from_right, left.detach())).mean() / 2
