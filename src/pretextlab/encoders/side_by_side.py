"""The features of several encoders, side by side."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat, model_validator
from scipy import sparse

from pretextlab.arrays import Matrix
from pretextlab.encoders.base import AnyEncoder, Encoder, Role, Training, Transform
from pretextlab.seeds import sample_rows
from pretextlab.store.state import State

SCALE_ROWS = 2048


class SideBySide(Encoder):
    """Several encoders, each scaled to the same variance. A list of encoders is short for it."""

    kind: Literal["side_by_side"] = "side_by_side"
    of: list[AnyEncoder] = Field(min_length=1)
    """The encoders."""
    weights: list[PositiveFloat] | None = None
    """Each one's standard deviation after scaling. By default 1."""

    @model_validator(mode="after")
    def _one_weight_each(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.of):
            raise ValueError(f"there are {len(self.of)} encoders. Give as many weights")
        return self

    def inputs(self) -> Sequence[Encoder]:
        return self.of

    def blocks(self) -> Sequence[int]:
        return range(len(self.of))

    @property
    def default_role(self) -> Role:
        roles = {encoder.default_role for encoder in self.of}
        return "learned" if "learned" in roles else "control" if "control" in roles else "baseline"

    def fit(self, training: Training) -> State:
        dataset = training.dataset
        rows = dataset.take("train", sample_rows(dataset.count("train"), SCALE_ROWS, 0, "scales"))
        spreads = np.array([_spread(transform(rows)) for transform in training.inputs])
        return State({"scales": ((self.weights or 1) / np.where(spreads > 0, spreads, 1)).tolist()})

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        scales = np.array(state.settings["scales"], np.float32)

        def transform(rows: pa.Table) -> Matrix:
            blocks = [one(rows) * scale for one, scale in zip(inputs, scales, strict=True)]
            if any(map(sparse.issparse, blocks)):
                return sparse.hstack(list(map(sparse.csr_array, blocks)), "csr")
            return np.hstack(blocks)

        return transform


def _spread(features: Matrix) -> float:
    """The root of the summed variances of the columns."""
    if not sparse.issparse(features):
        return float(np.sqrt(features.var(axis=0).sum()))
    mean_square = features.multiply(features).sum() / features.shape[0]
    return float(np.sqrt(max(mean_square - np.square(features.mean(axis=0)).sum(), 0)))
