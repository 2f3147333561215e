"""Views that are other encoders' features of the whole row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense, stacked
from pretextlab.encoders.base import (
    AnyEncoder,
    Encoder,
    Training,
    Transform,
    batches_of,
    in_batches,
    memory_to_read,
)
from pretextlab.encoders.pretext.views.base import FittedView, View
from pretextlab.errors import InputError
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.store.state import State

MAX_TARGETS = 4096


@dataclass(frozen=True)
class FittedFeatureViews(FittedView):
    """Applies one encoder for X1 and another for X2. Without `x2`, both are the same."""

    x1: Transform
    x2: Transform | None

    def split(self, rows: pa.Table) -> tuple[Matrix, Array]:
        if self.x2 is None:
            x1 = x2 = self.visible(rows)
        else:
            # Both of one batch together, since they often share an encoder.
            both = [(self.x1(batch), self.x2(batch)) for batch in batches_of(rows)]
            x1, x2 = map(stacked, zip(*both, strict=True))
        return x1, dense(x2)

    def visible(self, rows: pa.Table) -> Matrix:
        return in_batches(self.x1, rows)

    def whole(self, rows: pa.Table) -> Matrix:
        return self.visible(rows)


class FeatureViews(View):
    """X1 and X2 are two encoders' features. It suits pairs, where X2 comes from another row."""

    kind: Literal["features"] = "features"
    x1: AnyEncoder
    """The features that psi is a function of."""
    x2: AnyEncoder | None = None
    """The features to predict. By default those of `x1`."""

    def inputs(self) -> Sequence[Encoder]:
        return [self.x1] if self.x2 is None else [self.x1, self.x2]

    def similarity_features(self) -> Encoder:
        return self.x1

    def output_width(self, sizes: Sizes) -> tuple[Width, int]:
        return sizes.inputs[0], sizes.inputs[-1].columns

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        targets = training.features(-1, limit=1)
        if sparse.issparse(targets) and targets.shape[1] > MAX_TARGETS:
            raise InputError(
                f"X2 would be {targets.shape[1]:,} sparse columns, which are too many to predict. "
                "Reduce them: set views.x2 to {kind: svd, of: ...}."
            )
        return State()

    def restore(self, state: State, inputs: Sequence[Transform]) -> FittedFeatureViews:
        return FittedFeatureViews(inputs[0], None if self.x2 is None else inputs[1])
