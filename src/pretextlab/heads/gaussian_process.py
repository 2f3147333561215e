"""A Gaussian process that learns which columns matter, and from which no row can be read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from pretextlab.arrays import Array, Matrix, dense, stacked
from pretextlab.heads.base import Examples
from pretextlab.heads.matern import most_probable_kernel
from pretextlab.heads.matrices import batches
from pretextlab.heads.ridge import RidgeHead
from pretextlab.heads.shallow import ShallowHead, Targets
from pretextlab.parts.sizes import Sizes
from pretextlab.seeds import generator, sample_rows
from pretextlab.store.state import State

# The kernel is fitted on so many labels at most, since its time grows with their cube.
KERNEL_ROWS = 300
UNLABELLED_ROWS = 1000
MOST_COLUMNS = 1000
# Beyond about so many deviations, a column counts by its logarithm.
TAIL = 1.5


class GaussianProcessHead(ShallowHead):
    """The mean of a Gaussian process whose kernel has a scale for each column.

    It is stored as ridge weights on random Fourier features, in place of the labelled rows.
    """

    sees_unlabelled = True
    keeps_rows = False

    kind: Literal["gaussian_process"] = "gaussian_process"
    components: int = Field(default=2048, ge=2, multiple_of=2)
    """How many random features stand in for the kernel."""

    def memory(self, sizes: Sizes) -> float:
        columns = min(sizes.inputs[0].columns, MOST_COLUMNS)
        width = self.components + columns
        side = min(sizes.rows, width)
        # The basis in both precisions, and its decomposition as for ridge.
        basis = 12 * sizes.rows * width + 8 * side * (3 * side + sizes.rows)
        return super().memory(sizes) + basis + 8 * columns * (UNLABELLED_ROWS + self.components)

    def _fit(self, examples: Examples, targets: Targets) -> State:
        features, seed = examples.features, examples.seed
        some = sample_rows(features.shape[0], KERNEL_ROWS, seed, "kernel rows")
        wanted = dense(targets.matrix()[some]).astype(np.float64)
        wanted -= wanted.mean(axis=0)
        wanted /= wanted.std() or 1
        columns = _telling_columns(features[some], wanted)
        sample = features[some][:, columns]
        if (others := examples.unlabelled) is not None:
            drawn = sample_rows(others.shape[0], UNLABELLED_ROWS, seed, "scaled rows")
            sample = stacked([sample, others[drawn][:, columns]])
        arrays = {"columns": columns, **_scaling(dense(sample).astype(np.float64))}
        rows = _scaled(arrays, features[some])
        kernel = most_probable_kernel(rows - rows.mean(axis=0), wanted)
        frequencies = kernel.frequencies(self.components // 2, generator(seed, "frequencies"))
        arrays |= {
            "frequencies": frequencies.astype(np.float32),
            "slopes": np.sqrt(kernel.linear) * kernel.scales,
            "amplitude": np.sqrt([2 * kernel.curved / self.components]),
        }
        width = self.components + len(columns)
        basis = np.empty((features.shape[0], width), np.float32)
        for batch in batches(len(basis), width):
            basis[batch] = _basis(arrays, features[batch])
        linear = RidgeHead(alpha=kernel.noise)._fit(replace(examples, features=basis), targets)
        return State(linear.settings | {"width": width}, linear.arrays | arrays)

    def _predict(self, state: State, features: Matrix) -> Array:
        return RidgeHead()._predict(state, _basis(state.arrays, features))

    def _probabilities(self, state: State, scores: Array) -> Array:
        return RidgeHead()._probabilities(state, scores)


def _telling_columns(features: Matrix, targets: Array) -> Array:
    """All columns, or the MOST_COLUMNS that vary most with the centred `targets`."""
    strength = np.square(features.T @ targets).sum(axis=1)
    return np.sort(np.argsort(-strength, kind="stable")[:MOST_COLUMNS])


def _scaling(sample: Array) -> dict[str, Array]:
    """Each column's `centre` and `unit`: its deviation, or the step between its only two values.

    In deviations, a rare category would lie further from the rest than any number can.
    """
    low, high = sample.min(axis=0), sample.max(axis=0)
    is_flag = ((sample == low) | (sample == high)).all(axis=0)
    unit = np.where(is_flag, high - low, sample.std(axis=0))
    return {"centre": sample.mean(axis=0), "unit": np.where(unit > 0, unit, np.inf)}


def _scaled(arrays: Mapping[str, Array], features: Matrix) -> Array:
    """(n, columns). Long tails are drawn in, or their few rows would decide the scales."""
    standard = (dense(features[:, arrays["columns"]]) - arrays["centre"]) / arrays["unit"]
    return np.asarray(TAIL * np.arcsinh(standard / TAIL))


def _basis(arrays: Mapping[str, Array], features: Matrix) -> Array:
    """(n, components + columns), whose inner products approximate the kernel."""
    rows = _scaled(arrays, features)
    phases = (rows @ arrays["frequencies"]).astype(np.float32)
    waves = arrays["amplitude"] * np.hstack([np.cos(phases), np.sin(phases)])
    return np.hstack([waves, rows * arrays["slopes"]])
