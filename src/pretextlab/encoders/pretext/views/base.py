"""A view splits a row into X1 and X2."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, TypeAlias

import numpy as np
import pyarrow as pa
from pydantic import SerializeAsAny
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Encoder, FittedOnRows, Training, Transform
from pretextlab.errors import InputError
from pretextlab.parts.registry import any_of
from pretextlab.parts.sizes import Sizes, Width
from pretextlab.sources.dataset import ColumnKind, Dataset
from pretextlab.store.state import State

# Text, or an image of shape (height, width, channels) in uint8.
Sample: TypeAlias = str | Array


class FittedView(ABC):
    """Turns rows of data into the two matrices of a pretext: X1, and X2, which X1 is to predict.

    A `View`'s `restore` returns one. Derive from it and write `split`; the other methods have
    defaults. Each method takes n rows as a `pyarrow.Table`, and must read only the input columns,
    since new rows have no others. A row's result must not depend on the rows beside it.

    Example:
        >>> import numpy as np
        >>> import pyarrow as pa
        >>> from pretextlab import FittedView
        >>> class PredictWeight(FittedView):
        ...     def split(self, rows):
        ...         x1 = np.column_stack([rows["age"], rows["height"]])
        ...         x2 = np.column_stack([rows["weight"]])
        ...         return x1.astype(np.float32), x2.astype(np.float32)
        >>> rows = pa.table({"age": [30, 8, 51], "height": [180, 128, 165], "weight": [80, 26, 61]})
        >>> view = PredictWeight()
        >>> [matrix.shape for matrix in view.split(rows)]
        [(3, 2), (3, 1)]
        >>> view.visible(rows).shape, view.whole(rows).shape
        ((3, 2), (3, 3))
    """

    @abstractmethod
    def split(self, rows: pa.Table) -> tuple[Matrix, Array]:
        """Make the two sides of the pretext, on which psi is learned.

        Args:
            rows: n rows of the data.

        Returns:
            X1 (n, d1), dense or CSR, and X2 (n, d2), dense. Both are in float32.
        """

    def visible(self, rows: pa.Table) -> Matrix:
        """Make what the learned psi is applied to. By default it is X1.

        A view that masks words or adds noise gives the complete, clean input here.

        Args:
            rows: n rows of the data.

        Returns:
            (n, d1) in float32, dense or CSR, with the columns of X1.
        """
        return self.split(rows)[0]

    def whole(self, rows: pa.Table) -> Matrix:
        """Make plain features of the whole input, for a baseline that has no pretext.

        Args:
            rows: n rows of the data.

        Returns:
            (n, d) in float32, dense or CSR. By default X1 and X2 side by side.
        """
        x1, x2 = self.split(rows)
        return sparse.hstack([x1, x2], "csr") if sparse.issparse(x1) else np.hstack([x1, x2])

    def samples(self, rows: pa.Table) -> list[tuple[Sample, Sample]]:
        """Show X1 and X2 to a person, in the run's report.

        Args:
            rows: A few rows of the data.

        Returns:
            For each row, X1 and X2 as two texts, or as two images (height, width, channels) in
            uint8. The default is an empty list, which shows nothing.
        """
        return []


class View(FittedOnRows):
    """The base class of a pretext task: a way to split each row into X1 and X2.

    Derive from it, declare settings as annotated attributes, and write `fit` and `restore`.
    A spec names it under `views`. `fit` learns what the split needs, such as a vocabulary or a
    mean, and `restore` turns that into the `FittedView` that does the splitting.

    Attributes:
        kind: The name of a built-in view in a spec. Yours needs none.

    Example:
        >>> import numpy as np
        >>> import pyarrow as pa
        >>> from pretextlab import FittedView, State, View
        >>> class Split(FittedView):
        ...     def __init__(self, shown, hidden):
        ...         self.shown, self.hidden = shown, hidden
        ...
        ...     def split(self, rows):
        ...         x1 = np.column_stack([rows[name] for name in self.shown])
        ...         return np.float32(x1), np.float32(np.column_stack([rows[self.hidden]]))
        >>> class HideColumn(View):
        ...     column: str
        ...
        ...     def fit(self, training):
        ...         names = training.dataset.info.inputs
        ...         return State({"shown": [name for name in names if name != self.column]})
        ...
        ...     def restore(self, state, inputs):
        ...         return Split(state.settings["shown"], self.column)
        >>> view = HideColumn(column="b").restore(State({"shown": ["a"]}), [])
        >>> view.split(pa.table({"a": [1.0], "b": [2.0]}))
        (array([[1.]], dtype=float32), array([[2.]], dtype=float32))
    """

    family = "view"
    step = "fit_view"

    kind: str = ""

    @abstractmethod
    def fit(self, training: Training) -> State:
        """Learn what the split needs from the training rows.

        Args:
            training: The training rows, without their labels, and the run's seed.

        Returns:
            All that `restore` needs. `State()` will do if nothing is learned.
        """

    @abstractmethod
    def restore(self, state: State, inputs: Sequence[Transform]) -> FittedView:
        """Build the view from what `fit` returned.

        Args:
            state: The result of `fit`, perhaps read from disk in another process.
            inputs: The encoders that `inputs()` lists, fitted. By default there are none.

        Returns:
            The object that splits rows into X1 (n, d1) and X2 (n, d2).
        """

    def output_width(self, sizes: Sizes) -> tuple[Width | int, Width | int] | None:
        """Estimate how wide X1 and X2 will be, before the view is fitted.

        Args:
            sizes: The sizes of the data and of the view's inputs.

        Returns:
            d1 and d2, each a number or, for sparse features, a `Width`. The default, None,
            means unknown.
        """
        return None

    def similarity_features(self) -> Encoder | None:
        """Name the features in which `pairing: neighbours` looks for a row's neighbours.

        Returns:
            An encoder. The default, None, stands for `FittedView.whole`.
        """
        return None

    def require_input(self, dataset: Dataset, *kinds: ColumnKind) -> None:
        """Raise an `InputError` for the user unless the data has an input of one of these kinds.

        Args:
            dataset: `training.dataset`.
            *kinds: Among "text", "number", "category", "image" and "vector".
        """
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
