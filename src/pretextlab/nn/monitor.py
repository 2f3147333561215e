"""Checks after each epoch whether the features of some training rows are of any use."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import entr
from torch import Tensor

from pretextlab.arrays import Array
from pretextlab.nn.inference import apply

NEIGHBOURS = 5
COLLAPSED_RANK = 2.0
COLLAPSE = (
    "The features have collapsed: their effective rank is {:.1f}, so nearly all rows look alike. "
    "Lower `learning_rate`, weaken the augmentation, or try `objective: simclr`."
)
log = logging.getLogger(__name__)


@dataclass
class Monitor:
    """Measures the effective rank on `rows`, and a nearest-neighbour score if there are labels."""

    rows: Array
    labelled: Array | None = None
    """Other rows, with `labels`: class codes as integers, numbers as floats, or tags (n, tags)."""
    labels: Array | None = None
    warned: bool = False

    def measure(self, encode: Callable[[Tensor], Tensor], device: torch.device) -> dict[str, float]:
        """The figures for `encode`, which maps stored rows to features (n, d)."""
        features = apply(encode, self.rows, device)
        rank = effective_rank(features)
        # A handful of rows or of features cannot show a much higher rank.
        collapsed = rank < COLLAPSED_RANK and min(features.shape) >= 4 * COLLAPSED_RANK
        if collapsed and not self.warned:
            log.warning(COLLAPSE.format(rank))
            self.warned = True
        found = {"effective_rank": rank, "collapsed": float(collapsed)}
        if self.labelled is None or self.labels is None:
            return found
        return found | neighbour_score(apply(encode, self.labelled, device), self.labels)


def effective_rank(features: Array) -> float:
    """RankMe (Garrido et al. 2023): e to the entropy of the singular values of (n, d)."""
    if not np.isfinite(features).all() or not features.any():
        return 0.0
    values = np.linalg.svd(features, compute_uv=False)
    return float(np.exp(entr(values / values.sum()).sum()))


def neighbour_score(features: Array, labels: Array) -> dict[str, float]:
    """Accuracy, mean error or micro F1 when each of n >= 2 rows is predicted from those near it.

    Nearness is the cosine between the centred `features` (n, d).
    """
    centred = features - features.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    distances = -unit @ unit.T
    np.fill_diagonal(distances, np.inf)
    near = labels[distances.argsort(axis=1)[:, : min(NEIGHBOURS, len(labels) - 1)]]
    if labels.ndim == 2:
        chosen = near.mean(axis=1) >= 0.5
        sizes = max(chosen.sum() + labels.sum(), 1)
        return {"neighbour_micro_f1": float(2 * (chosen & labels).sum() / sizes)}
    if labels.dtype.kind == "f":
        return {"neighbour_mae": float(np.abs(near.mean(axis=1) - labels).mean())}
    # Of classes with equal votes, that of the nearest row wins.
    winners = (near[:, :, None] == near[:, None, :]).sum(axis=2).argmax(axis=1)
    return {"neighbour_accuracy": float((near[np.arange(len(near)), winners] == labels).mean())}
