"""Settings of the learners that work through kernels or canonical directions."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from pretextlab.spec.base import Part

Alphas = Annotated[list[PositiveFloat], Field(min_length=1)]
ALPHAS = [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]


class Rbf(Part):
    """Ridge on Nystroem features of a Gaussian kernel."""

    kind: Literal["rbf"] = "rbf"
    landmarks: int = Field(1000, ge=1)
    """Training rows that the features are built on."""
    bandwidth: PositiveFloat = 0.7
    """The kernel's width, in median distances between rows."""
    alphas: Alphas = ALPHAS
    """Penalties on the summed squared error. The largest near the best held-out loss is taken."""
    max_rows: int = Field(20_000, ge=10)
    """A larger training set is sampled down to this many rows."""


class KernelRidge(Part):
    """Exact ridge with a Gaussian kernel. Its time grows as the cube of the rows."""

    kind: Literal["kernel_ridge"] = "kernel_ridge"
    bandwidth: PositiveFloat = 0.7
    """The kernel's width, in median distances between rows."""
    alphas: Alphas = ALPHAS
    """Penalties on the summed squared error. The largest near the best held-out loss is taken."""
    max_rows: int = Field(4000, ge=10)
    """A larger training set is sampled down to this many rows."""


class Ace(Part):
    """Alternating conditional expectations: nonlinear CCA, or CCA with linear features."""

    kind: Literal["ace"] = "ace"
    features: Literal["linear", "rbf"] = "rbf"
    """The functions of each view to search among."""
    rank: int = Field(32, ge=1)
    """The most dimensions that psi may have."""
    directions: int = Field(1000, ge=1)
    """The most features of each view: kernel landmarks, or leading linear directions."""
    bandwidth: PositiveFloat = 1.0
    """The kernel's width, in median distances between rows."""
    shrinkage: float = Field(0.001, ge=0)
    """Added to the variance of every direction, as a share of the view's total variance."""
    max_rows: int = Field(20_000, ge=10)
    """A larger training set is sampled down to this many rows."""
