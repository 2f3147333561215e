"""The plain way to use class names: the nearest one, or the nearest mean of a name and labels."""

from typing import ClassVar, Literal

import numpy as np
from scipy import special

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.encoders.base import Encoder
from pretextlab.encoders.class_names import features_and_closeness, require_class_names
from pretextlab.heads.base import Examples, Head
from pretextlab.heads.matrices import class_sums
from pretextlab.neighbours.search import unit_rows
from pretextlab.parts.sizes import Sizes
from pretextlab.store.state import State

# What sentence encoders multiply their cosines by in training.
SHARPNESS = 20.0


class NearestNameHead(Head):
    """The class whose mean has the highest cosine, where its name counts as one more label.

    It needs the encoder `class_names`, without `by`. It is the baseline for the head of that name.
    """

    takes_numbers: ClassVar[bool] = False
    takes_tags: ClassVar[bool] = False
    keeps_rows: ClassVar[bool] = True

    kind: Literal["nearest_name"] = "nearest_name"

    def check(self, encoder: Encoder) -> None:
        require_class_names(self.kind, encoder)

    def memory(self, sizes: Sizes) -> float:
        return 3 * sizes.rows * sizes.inputs[0].row_bytes

    def fit(self, examples: Examples) -> State:
        count, labels = examples.n_classes or 0, examples.labels.astype(np.int64)
        rows, closeness = features_and_closeness(examples.features, count)
        sums = class_sums(unit_rows(rows), labels, count)
        with_name = np.bincount(labels, closeness[np.arange(len(labels)), labels], count)
        squared = 1 + 2 * with_name + np.ravel((sums * sums).sum(axis=1))
        return State(arrays={"sums": sums, "lengths": np.sqrt(squared.clip(1e-12))})

    def predict(self, state: State, features: Matrix) -> Array:
        rows, closeness = features_and_closeness(features, len(state.arrays["lengths"]))
        products = closeness + dense(unit_rows(rows) @ state.arrays["sums"].T)
        return np.asarray(special.softmax(SHARPNESS * products / state.arrays["lengths"], axis=1))
