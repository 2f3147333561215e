"""The features of several encoders, side by side."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat, model_validator
from scipy import sparse

from pretextlab.arrays import Matrix
from pretextlab.encoders.base import AnyEncoder, Encoder, Role, Training, Transform, memory_to_read
from pretextlab.encoders.moments import total_variance
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.seeds import sample_rows
from pretextlab.store.state import State

# The variances are measured on a sample of so many rows.
SCALE_ROWS = 2048


def require_one_weight_each(encoders: Sequence[Encoder], weights: Sequence[float] | None) -> None:
    if weights is not None and len(weights) != len(encoders):
        raise ValueError(f"there are {len(encoders)} encoders. Give as many weights")


class SideBySide(Encoder):
    """Several encoders, each scaled to the same variance. A list of encoders is short for it."""

    kind: Literal["side_by_side"] = "side_by_side"
    of: list[AnyEncoder] = Field(min_length=1)
    """The encoders."""
    weights: list[PositiveFloat] | None = None
    """For each encoder, the root of its features' total variance after scaling. By default 1."""

    @model_validator(mode="after")
    def _one_weight_each(self) -> Self:
        require_one_weight_each(self.of, self.weights)
        return self

    def inputs(self) -> Sequence[Encoder]:
        return self.of

    def forwarded_inputs(self) -> Sequence[int]:
        return range(len(self.of))

    @property
    def default_role(self) -> Role:
        roles = {encoder.default_role for encoder in self.of}
        return "learned" if "learned" in roles else "control" if "control" in roles else "baseline"

    def output_width(self, sizes: Sizes) -> Width:
        return sum(sizes.inputs, Width(0))

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        dataset = training.dataset
        rows = dataset.take("train", sample_rows(dataset.count("train"), SCALE_ROWS, 0, "scales"))
        deviations = np.sqrt([total_variance(transform(rows)) for transform in training.inputs])
        scales = (self.weights or 1) / np.where(deviations > 0, deviations, 1)
        return State({"scales": scales.tolist()})

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        scales = np.array(state.settings["scales"], np.float32)

        def transform(rows: pa.Table) -> Matrix:
            scaled = [one(rows) * scale for one, scale in zip(inputs, scales, strict=True)]
            if any(map(sparse.issparse, scaled)):
                return sparse.hstack(list(map(sparse.csr_array, scaled)), "csr")
            return np.hstack(scaled)

        return transform
