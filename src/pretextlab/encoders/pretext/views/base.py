"""A view splits a row into X1 and X2."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
import pyarrow as pa
from pydantic import SerializeAsAny
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Encoder, FittedOnRows
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.parts.registry import any_of
from pretextlab.sources.dataset import ColumnKind, Dataset
from pretextlab.store.state import State

# Text, or an image of shape (height, width, channels) in uint8.
Sample: TypeAlias = str | Array


class FittedView(ABC):
    """Turns rows of a dataset into float32 matrices. It reads input columns only."""

    @abstractmethod
    def split(self, rows: pa.Table) -> tuple[Matrix, Array]:
        """X1 (n, d1) and X2 (n, d2) of the pretext. A row's result does not depend on its batch."""

    def visible(self, rows: pa.Table) -> Matrix:
        """What psi is applied to downstream, (n, d1)."""
        return self.split(rows)[0]

    def whole(self, rows: pa.Table) -> Matrix:
        """Plain features of the whole input, (n, d): what a user would use with no pretext."""
        x1, x2 = self.split(rows)
        return sparse.hstack([x1, x2], "csr") if sparse.issparse(x1) else np.hstack([x1, x2])

    def samples(self, rows: pa.Table) -> list[tuple[Sample, Sample]]:
        """X1 and X2 of each row, as a person would look at them. By default none is shown."""
        return []


class View(FittedOnRows):
    """Derive from this, with settings as annotated attributes, and write `fit` and `restore`."""

    family = "view"
    step = "fit_view"

    kind: str = ""

    @abstractmethod
    def restore(self, state: State, inputs: Sequence[Any]) -> FittedView: ...

    def similarity_features(self) -> Encoder:
        """The features in which a row's neighbours are sought, unless the pairing names others."""
        with importing:
            from pretextlab.encoders.view import ViewFeatures

        return ViewFeatures(views=self, use="whole")

    def require_input(self, dataset: Dataset, *kinds: ColumnKind) -> None:
        if set(kinds).isdisjoint(dataset.info.inputs.values()):
            raise InputError(
                f"views.kind {self.kind!r} needs {' or '.join(kinds)} input, and "
                f"{dataset.info.title} has none. `pretextlab init` prints a spec that suits it."
            )


AnyView = Annotated[SerializeAsAny[View], any_of("view")]


class EncoderOnViews(Encoder):
    """An encoder whose one input is a view."""

    views: AnyView
    """How an input is split into X1 and X2."""

    def inputs(self) -> Sequence[View]:
        return [self.views]
