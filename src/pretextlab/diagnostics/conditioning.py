"""What is conditioned on: classes, numbers or both, and the residuals that they leave."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pretextlab.arrays import Array
from pretextlab.errors import InputError

MAX_GUESSED_CLASSES = 20
MIN_CLASS_ROWS = 4
MIN_FREE_ROWS = 20
RELIABLE_CLASS_ROWS = 10
RELIABLE_ROWS = 100


@dataclass(frozen=True)
class Variable:
    """A label or a latent: class codes (n,), or numbers (n, k)."""

    values: Array
    classes: bool

    @classmethod
    def read(cls, name: str, given: ArrayLike, rows: int, classes: bool | None) -> "Variable":
        """Check a user's values, called `name` in errors. With None, `classes` is guessed."""
        values = np.asarray(given)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim not in (1, 2) or len(values) != rows:
            raise InputError(f"{name} has shape {values.shape}. Give it {rows} rows, as X1 has.")
        if _has_missing(values):
            raise InputError(f"{name} has missing or infinite values. Pass the labelled rows only.")
        if classes is None:
            classes = _looks_like_classes(values)
        if classes:
            if values.ndim == 2:
                raise InputError(f"{name} has several columns. Give classes as one column.")
            values = values.astype(str) if values.dtype == object else values
            return cls(np.unique(values, return_inverse=True)[1], True)
        try:
            return cls(values.astype(np.float64).reshape(rows, -1), False)
        except ValueError:
            raise InputError(f"{name} does not hold numbers. Give it as classes.") from None

    def take(self, rows: Array) -> "Variable":
        return Variable(self.values[rows], self.classes)

    def varies(self) -> bool:
        return bool((self.values != self.values[:1]).any())

    def matrix(self) -> Array:
        """(n, k): one-hot classes, or the numbers."""
        if not self.classes:
            return self.values
        return np.asarray(self.values[:, None] == np.unique(self.values), dtype=np.float64)


def strata_of(variables: Sequence[Variable]) -> Array:
    """A code (n,) from 0 for each combination of classes that occurs."""
    codes = np.zeros(len(variables[0].values), dtype=np.int64)
    for variable in variables:
        if variable.classes:
            combined = codes * (variable.values.max(initial=0) + 1) + variable.values
            codes = np.unique(combined, return_inverse=True)[1]
    return codes


def usable_rows(label: Variable, given: Sequence[Variable]) -> tuple[Array, list[str]]:
    """The positions of the rows whose class is large enough to centre, and flags about the rest.

    If too few rows are left to measure anything, there are no positions.
    """
    none = np.empty(0, dtype=np.int64)
    if not label.varies():
        return none, ["The label has a single value. Give rows with at least two."]
    strata = strata_of(given)
    sizes = np.bincount(strata)
    kept = np.flatnonzero(sizes[strata] >= MIN_CLASS_ROWS)
    large = sizes[sizes >= MIN_CLASS_ROWS]
    small = f"{len(sizes) - len(large)} of {len(sizes)} classes have under {MIN_CLASS_ROWS} rows"
    if len(sizes) > 1 and (2 * len(kept) < len(strata) or not label.take(kept).varies()):
        return none, [f"Too few rows per class: {small}. Label more rows, or merge classes."]
    needed = MIN_FREE_ROWS + len(large) + sum(v.values.shape[1] for v in given if not v.classes)
    if len(kept) < needed:
        return none, [f"Too few rows: {len(kept)} are usable and {needed} are needed. Label more."]
    flags = [f"{small}, and were left out."] if len(large) < len(sizes) else []
    if len(kept) < RELIABLE_ROWS or np.median(large) < RELIABLE_CLASS_ROWS:
        flags.append(f"With few rows ({len(kept)}), or few per class, the interval is rough.")
    return kept, flags


class Conditioning:
    """Regresses classes and numbers out of a matrix, without forming their one-hot design.

    Attributes:
        strata: (n,), the code of each row's combination of classes.
        sizes: The number of rows in each stratum.
        leverage: (n,), the diagonal of the regression's hat matrix.
        rank: The number of directions that are regressed out, besides the mean.
        freedom: The residuals' degrees of freedom.
    """

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.strata = strata_of(variables)
        self.sizes = np.bincount(self.strata)
        rows = len(self.strata)
        self._members = sparse.csr_array((np.ones(rows), (self.strata, np.arange(rows))))
        numbers = np.hstack([np.empty((rows, 0)), *(v.values for v in variables if not v.classes)])
        numbers = numbers[:, np.ptp(numbers, axis=0) > 0]
        numbers = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
        vectors, values, _ = np.linalg.svd(
            numbers - self._means(numbers)[self.strata], full_matrices=False
        )
        self._slopes = vectors[:, values > 1e-7 * np.sqrt(rows)]
        self.leverage: Array = 1 / self.sizes[self.strata] + (self._slopes**2).sum(axis=1)
        self.rank = len(self.sizes) + self._slopes.shape[1] - 1
        self.freedom = rows - self.rank - 1

    def residuals(self, X: Array) -> Array:
        """What is left of X (n, d) after the regression, in the same shape and precision."""
        residuals = self._means(X)[self.strata]
        np.subtract(X, residuals, out=residuals)
        if self._slopes.size:
            slopes = self._slopes.astype(X.dtype)
            residuals -= slopes @ (slopes.T @ residuals)
        return np.asarray(residuals)

    def covariance(self, X: Array) -> Array:
        """The covariance (d, rank) of X with a whitened basis of the conditioning variables."""
        shares = self.sizes / len(X)
        contrasts = np.linalg.qr(np.sqrt(shares)[:, None], mode="complete")[0][:, 1:]
        means = self._means(X).astype(np.float64)
        between = ((means - shares @ means).T * np.sqrt(shares)) @ contrasts
        return np.hstack([between, X.T @ self._slopes / np.sqrt(len(X))])

    def _means(self, X: Array) -> Array:
        return np.asarray(self._members.astype(X.dtype) @ X / self.sizes[:, None], dtype=X.dtype)


def _has_missing(values: Array) -> bool:
    if values.dtype == object:
        # Null markers are None, or differ from themselves (NaN), or refuse to say (pandas' NA).
        return any(value is None or str(value == value) != "True" for value in values.flat)
    return values.dtype.kind == "f" and not np.isfinite(values).all()


def _looks_like_classes(values: Array) -> bool:
    if values.ndim == 2:
        return False
    if values.dtype.kind != "f":
        return True
    distinct = np.unique(values)
    return len(distinct) <= MAX_GUESSED_CLASSES and bool((distinct % 1 == 0).all())
