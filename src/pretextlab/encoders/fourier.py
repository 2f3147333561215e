"""Random Fourier features (Rahimi and Recht 2007)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat

from pretextlab.arrays import Array
from pretextlab.encoders.base import AnyEncoder, Encoder, Role, Training, Transform, memory_to_read
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.ridge.nystroem import BANDWIDTH_ROWS, fit_kernel
from pretextlab.seeds import generator
from pretextlab.store.state import State


class Fourier(Encoder):
    """Random features whose inner products approximate a Gaussian kernel.

    As X2 of a narrow table, they give psi more to predict than the table's few columns.
    """

    kind: Literal["fourier"] = "fourier"
    of: AnyEncoder
    """The encoder in whose features distances are measured."""
    components: int = Field(default=256, ge=2, multiple_of=2)
    """How many features: a cosine and a sine for each random frequency."""
    bandwidth: PositiveFloat = 0.7
    """The kernel's width, in median distances between rows."""

    def inputs(self) -> Sequence[Encoder]:
        return [self.of]

    @property
    def default_role(self) -> Role:
        return self.of.default_role

    def output_width(self, sizes: Sizes) -> int:
        return self.components

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        X, rng = training.features(0, BANDWIDTH_ROWS), generator(training.seed, "fourier")
        gamma = fit_kernel(X, 1, rng, self.bandwidth).gamma
        frequencies = rng.normal(0, np.sqrt(2 * gamma), (X.shape[1], self.components // 2))
        return State(arrays={"frequencies": frequencies.astype(np.float32)}, facts={"gamma": gamma})

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        scale = np.float32(np.sqrt(2 / self.components))

        def transform(rows: pa.Table) -> Array:
            phases = inputs[0](rows) @ state.arrays["frequencies"]
            return np.hstack([scale * np.cos(phases), scale * np.sin(phases)], dtype=np.float32)

        return transform
