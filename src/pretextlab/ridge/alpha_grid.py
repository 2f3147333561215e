"""The penalties that ridge tries by default, and the rule for a winner at either end of them."""

import numpy as np
from numpy.typing import ArrayLike

# 0.001 to 1,000,000 in half decades.
DEFAULT_ALPHAS = tuple(float(f"{10 ** (half / 2):.1g}") for half in range(-6, 13))


class AlphaAtEdgeWarning(UserWarning):
    """The best alpha is the smallest or the largest tried, so a better one may lie beyond."""


def alpha_at_edge(alpha: float, alphas: ArrayLike, setting: str = "alphas") -> str | None:
    """A warning for the user if `alpha` ends a grid of several. `setting` names that grid."""
    grid = np.unique(alphas)
    if len(grid) < 2 or grid[0] < alpha < grid[-1]:
        return None
    edge, beyond = ("smallest", "smaller") if alpha <= grid[0] else ("largest", "larger")
    return (
        f"The best alpha, {alpha:g}, is the {edge} that was tried, at the edge of the grid. "
        f"A {beyond} one may do better: widen {setting} to see."
    )
