"""A learner estimates psi = E[X2 | X1]."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Self

from pydantic import SerializeAsAny

from pretextlab.encoders.base import Transform
from pretextlab.encoders.pretext.learners.task import PretextTask
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.encoders.trained_network import TrainedNetwork
from pretextlab.parts.base import Part
from pretextlab.parts.registry import any_of
from pretextlab.parts.sizes import Sizes, Width
from pretextlab.store.state import State

__all__ = ["FEWER_ROWS", "AnyLearner", "Learner", "PretextTask", "bytes_per_example"]

FEWER_ROWS = "lower learner.max_rows"


class Learner(Part):
    """The base class of a way to learn psi, the regression of X2 on X1.

    Derive from it, declare settings as annotated attributes, and write `fit` and `restore`.
    A spec names it under `learner`. Only the `State` that `fit` returns is stored, so `restore`
    must build psi from that state alone.

    Attributes:
        kind: The name of a built-in learner in a spec. Yours needs none.
        takes_pairs: Set it to False on the class if X1 and X2 must come from the same row.

    Example:
        >>> import numpy as np
        >>> from pretextlab import Learner, State
        >>> class LeastSquares(Learner):
        ...     cutoff: float = 1e-6
        ...
        ...     def fit(self, task):
        ...         x1, x2, counts = task.examples()
        ...         roots = np.sqrt(counts)[:, None]
        ...         weights = np.linalg.lstsq(roots * x1, roots * x2, self.cutoff)[0]
        ...         return State(arrays={"weights": weights})
        ...
        ...     def restore(self, state, view):
        ...         return lambda rows: view.visible(rows) @ state.arrays["weights"]

        A run gives it a `PretextTask` and a `FittedView`. Stand-ins are enough to try it:

        >>> from types import SimpleNamespace
        >>> x1 = np.array([[1.0], [2.0], [3.0]])
        >>> state = LeastSquares().fit(SimpleNamespace(examples=lambda: (x1, 2 * x1, np.ones(3))))
        >>> psi = LeastSquares().restore(state, SimpleNamespace(visible=np.asarray))
        >>> psi([[10.0]]).round(3)
        array([[20.]])
    """

    family = "learner"
    takes_pairs: ClassVar[bool] = True
    holds_network: ClassVar[bool] = False

    kind: str = ""

    @property
    def trains(self) -> bool:
        """Whether it learns from the data. If False, its method counts as an untrained control."""
        return True

    @property
    def keeps_rows(self) -> bool:
        """Whether training rows can be read from its state, and so from an exported model."""
        return False

    def output_width(self, sizes: Sizes) -> Width | int | None:
        """Estimate how many dimensions psi will have, before it is fitted.

        Args:
            sizes: The sizes of the data. `sizes.inputs` are the widths of X1 and X2.

        Returns:
            The number of columns, a `Width`, or None if it is unknown. By default the width of
            X2, which psi predicts.
        """
        return sizes.inputs[1]

    @abstractmethod
    def fit(self, task: PretextTask) -> State:
        """Learn psi.

        Args:
            task: The training rows, with their view and their pairs. `task.examples()` gives
                them as matrices.

        Returns:
            All that `restore` needs. Its `facts` may hold `pretext_loss`, the held-out mean of
            |X2 - prediction|^2, which the diagnostics use.
        """

    @abstractmethod
    def restore(self, state: State, view: FittedView) -> Transform:
        """Build psi from what `fit` returned.

        Args:
            state: The result of `fit`, perhaps read from disk in another process.
            view: The fitted view. `view.visible(rows)` is X1 of new rows, (n, d1).

        Returns:
            A function from n rows, a `pyarrow.Table`, to psi of each, (n, d) in float32.
        """

    def restore_network(self, state: State, view: FittedView) -> TrainedNetwork:
        """For a built-in learner that `holds_network`: like `restore`, but it gives the network."""
        raise NotImplementedError

    def as_fine_tuned(self) -> Self:
        """The learner that applies the weights of a fine-tuning."""
        return self


AnyLearner = Annotated[SerializeAsAny[Learner], any_of("learner")]


def bytes_per_example(sizes: Sizes) -> float:
    """Estimate the memory of one row's X1 and X2, with the copies that averaging pairs makes."""
    x1, x2 = sizes.inputs
    return 2 * x1.row_bytes + 3 * x2.row_bytes
