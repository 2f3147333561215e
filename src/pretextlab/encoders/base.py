"""An encoder is fitted on rows, and maps rows to features."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import pyarrow as pa
from pydantic import BeforeValidator, JsonValue, SerializeAsAny

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.trained_network import TrainedNetwork
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.parts.base import Part
from pretextlab.parts.registry import resolve
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.seeds import sample_rows
from pretextlab.sources.dataset import Dataset
from pretextlab.store.state import State

# Rows -> (n, d) in float32, dense or CSR. A row's features do not depend on its batch.
Transform: TypeAlias = Callable[[pa.Table], Matrix]
# What a part's `restore` returns: an encoder's `Transform`, a view's `FittedView` or a pairing's
# `Pairs`. Which one it is depends on the spec, so each part names the type of its own inputs.
RestoredPart: TypeAlias = Any
Role = Literal["baseline", "control", "learned"]
BATCH_ROWS = 2048
# The context in which pydantic writes a part's settings into a saved model.
FOR_A_MODEL = "model"


@dataclass(frozen=True)
class Training:
    """The training rows that `fit` of an encoder or a view is given.

    The labels are hidden, unless the part's `uses_labels` is true.

    Attributes:
        dataset: The stored rows. `dataset.info.inputs` maps each input column to its kind: text,
            number, category, image or vector.
        seed: The run's seed.
        inputs: The part's `inputs()` and then its `fit_inputs()`, fitted and restored. An encoder
            is a function from rows to features, and a view is a `FittedView`.
        checkpoints: A folder that outlives a killed run, and is removed once the result is stored.
        backend: Runs pieces of work side by side, on this machine or on the run's cluster.
        in_blocks: The blocks of a large set, and None for a small one. `blocks` serves both.
        reopen: Gives this same `Training` on any worker. Unlike the `Training`, it can be pickled.

    Example:
        >>> import tempfile
        >>> from pretextlab.sources.dataset import DatasetInfo, write_part
        >>> with tempfile.TemporaryDirectory() as name:
        ...     write_part(Path(name), "train", 0, pa.table({"age": [20.0, 30.0, 70.0]}))
        ...     DatasetInfo("table", {"age": "number"}, "three people").save(Path(name))
        ...     training = Training(Dataset(Path(name)), seed=0)
        ...     training.rows().to_pydict(), len(training.rows(limit=2))
        ({'age': [20.0, 30.0, 70.0]}, 2)
    """

    dataset: Dataset
    seed: int
    inputs: Sequence[RestoredPart] = ()
    checkpoints: Path = Path()
    backend: Backend = LOCAL
    in_blocks: "Blocks[Training] | None" = None
    reopen: "Callable[[], Training] | None" = None

    @property
    def blocks(self) -> "Blocks[Training]":
        """All the rows, as a `Training` for each block of them. A small set is one block."""
        return self.in_blocks or Blocks.whole(self, self.backend)

    def rows(self, limit: int | None = None) -> pa.Table:
        """Read the training rows.

        Args:
            limit: Read a random sample of at most so many. By default all are read.

        Returns:
            A table in which a text, number or category keeps its column's name. Images are in the
            column `pixels`, each as height x width x channels bytes.
        """
        return self.dataset.take("train", self._sample(limit))

    def features(self, position: int = 0, limit: int | None = None) -> Matrix:
        """Encode the training rows with one of the `inputs`.

        Args:
            position: Which of the `inputs`. It must be an encoder.
            limit: Encode a random sample of at most so many rows. By default all are encoded.

        Returns:
            The features, (n, d), dense or CSR.
        """
        if self.in_blocks and limit and limit > BATCH_ROWS:
            return self.in_blocks.sample(lambda block, size: block.features(position, size), limit)
        pieces = self.dataset.pieces("train", self._sample(limit))
        return stacked([in_batches(self.inputs[position], rows) for rows in pieces])

    def _sample(self, limit: int | None) -> Array:
        count = self.dataset.count("train")
        return sample_rows(count, limit or count, self.seed, "training rows")


class FittedOnRows(Part):
    """The base of encoders, views and pairings: parts that are fitted on the training rows.

    One may feed another, so they form a tree.
    """

    step: ClassVar[str]
    """The name of the step that fits it."""

    def inputs(self) -> Sequence["FittedOnRows"]:
        """The parts whose output it transforms. They are fitted first, and exported with it."""
        return ()

    def fit_inputs(self) -> Sequence["FittedOnRows"]:
        """The parts that only its `fit` needs. They are fitted first, and are not exported."""
        return ()

    @property
    def uses_labels(self) -> bool:
        """Whether it is built from the training labels. If not, they are hidden from `fit`."""
        return any(part.uses_labels for part in (*self.inputs(), *self.fit_inputs()))

    @property
    def reads_labels(self) -> bool:
        """Whether `fit` sees the training labels. It may only be to report a score."""
        return self.uses_labels

    @property
    def exportable(self) -> bool:
        """Whether it applies to rows that the run has not seen."""
        return all(part.exportable for part in self.inputs())

    @property
    def keeps_rows(self) -> bool:
        """Whether training rows can be read back from a model that holds it."""
        return any(part.keeps_rows for part in self.inputs())

    @property
    def scored_epochs(self) -> Sequence[int]:
        """The earlier epochs of its training that get curves of their own, in rising order."""
        return ()

    def state_at_epoch(self, state: State, epoch: int | None) -> State:
        """From what `fit` returned, the state at one of `scored_epochs`, or for None at the end."""
        return state

    @property
    def holds_network(self) -> bool:
        """Whether it has `restore_network`, for the head `finetune` and for `torch_module`."""
        return False

    def restore_network(self, state: State, inputs: Sequence[RestoredPart]) -> TrainedNetwork:
        """Like `restore`, but it gives the network itself."""
        raise NotImplementedError

    def as_fine_tuned(self, *, augment: bool) -> Self:
        """The part that applies the weights of a fine-tuning, with or without augmentation."""
        return self

    def check_before_run(self, sizes: Sizes) -> None:
        """Raise InputError if it cannot be fitted on such data. It is asked before any part is."""

    def content_for(self, training: Callable[[], Training]) -> JsonValue:
        """Like `content`, for what can only be told from the data. Call `training` to get it."""
        return None

    def without_fit_settings(self) -> Self:
        """The same part, with the settings that `restore` does not read at their defaults.

        Two parts that are equal then, and have equal states, share all results that follow.
        """
        return self

    @abstractmethod
    def fit(self, training: Training) -> State:
        """Learn from the training rows.

        Args:
            training: The rows, the run's seed, and the part's inputs, which are fitted already.

        Returns:
            All that `restore` needs. Nothing else is kept.
        """

    @abstractmethod
    def restore(self, state: State, inputs: Sequence[RestoredPart]) -> RestoredPart:
        """Build what applies the part, from the state that `fit` returned."""


class Encoder(FittedOnRows):
    """The base of a part that maps rows to features.

    Derive from it, declare the settings as annotated attributes, and write `fit` and `restore`.
    Write `output_width` and `memory` too, if runs are to be planned with its real needs.

    Attributes:
        kind: The name that a spec gives it, such as `my_parts:Centred`. It is set for you.
        role: What a method that uses it counts as, unless the method says so itself: `learned`,
            `baseline` or `control`. This and the attributes below are set on the class.
        costly: Whether encoding is slow. The features of all rows are then computed once and
            stored, for everything that it feeds.
        stores_features: False if the labelled rows' features are quicker to make than to read.

    Example:
        >>> import numpy as np
        >>> class Centred(Encoder):
        ...     column: str
        ...
        ...     def fit(self, training):
        ...         return State({"mean": float(np.mean(training.rows()[self.column]))})
        ...
        ...     def restore(self, state, inputs):
        ...         mean = state.settings["mean"]
        ...         return lambda rows: rows[self.column].to_numpy()[:, None] - mean
        ...
        ...     def output_width(self, sizes):
        ...         return 1
        ...
        ...     def memory(self, sizes):
        ...         return sizes.rows * sizes.row_bytes

        A run fits and restores it like this:

        >>> import tempfile
        >>> from pretextlab.sources.dataset import DatasetInfo, write_part
        >>> encoder = Centred(column="age")
        >>> with tempfile.TemporaryDirectory() as name:
        ...     write_part(Path(name), "train", 0, pa.table({"age": [20.0, 30.0, 70.0]}))
        ...     DatasetInfo("table", {"age": "number"}, "three people").save(Path(name))
        ...     state = encoder.fit(Training(Dataset(Path(name)), seed=0))
        >>> encoder.restore(state, [])(pa.table({"age": [50.0, 35.0]})).tolist()
        [[10.0], [-5.0]]
    """

    family = "encoder"
    step = "fit_encoder"
    role: ClassVar[Role] = "learned"
    costly: ClassVar[bool] = False
    stores_features: ClassVar[bool] = True

    kind: str = ""

    @property
    def default_role(self) -> Role:
        """Its `role`. Override this where the role depends on the settings."""
        return self.role

    @abstractmethod
    def restore(self, state: State, inputs: Sequence[RestoredPart]) -> Transform:
        """Build the function that encodes rows.

        Args:
            state: The settings and arrays that `fit` returned.
            inputs: The parts that `inputs()` names, restored. By default there are none.

        Returns:
            A function from a pyarrow Table of n rows to their features, (n, d), dense or CSR and
            best in float32. A row's features must not depend on the other rows of the table.
        """

    def output_width(self, sizes: Sizes) -> Width | int | None:
        """Estimate how many features it will give, before it is fitted.

        Args:
            sizes: The sizes of the data and of the encoder's inputs.

        Returns:
            The number of columns, or a `Width` for sparse features. The default, None, means
            unknown: the steps that follow are then planned for 512 columns.
        """
        return None

    def forwarded_inputs(self) -> Sequence[int]:
        """The positions in `inputs()` of the encoders whose features it only scales or projects.

        A psi among those counts as part of this encoder's features, and so is diagnosed.
        """
        return ()


def outermost_parts(
    part: FittedOnRows, is_wanted: Callable[[FittedOnRows], object], *, fit_inputs: bool = True
) -> Iterator[FittedOnRows]:
    """Yield `part` if it is wanted, and otherwise the outermost wanted parts that feed it."""
    if is_wanted(part):
        yield part
        return
    for one in (*part.inputs(), *(part.fit_inputs() if fit_inputs else ())):
        yield from outermost_parts(one, is_wanted, fit_inputs=fit_inputs)


def _resolve_encoder(given: object) -> Part:
    """A list of encoders is short for `side_by_side`."""
    settings = {"kind": "side_by_side", "of": given} if isinstance(given, list) else given
    return resolve("encoder", settings)


AnyEncoder = Annotated[SerializeAsAny[Encoder], BeforeValidator(_resolve_encoder)]


def memory_to_read(sizes: Sizes) -> MemoryNeed:
    """The `memory` of a part whose fit only reads rows: a block of them, or a batch of images."""
    rows = BATCH_ROWS if sizes.image_shape else sizes.rows_at_once
    return MemoryNeed(4 * rows * sizes.row_bytes)


def memory_to_encode(sizes: Sizes, width: Width) -> MemoryNeed:
    """The `memory` of a `costly` encoder: its model, and the features of a block of rows."""
    return MemoryNeed(3e8 + 3 * sizes.rows_at_once * width.row_bytes)


def in_batches(transform: Transform, rows: pa.Table) -> Matrix:
    """Encode one row or more, (n, d), a batch at a time, so that temporary arrays stay small."""
    return stacked(list(map(transform, batches_of(rows))))


def batches_of(rows: pa.Table) -> list[pa.Table]:
    """Slices of at most BATCH_ROWS rows. A small table is returned as it is."""
    if len(rows) <= BATCH_ROWS:
        return [rows]
    return [rows.slice(start, BATCH_ROWS) for start in range(0, len(rows), BATCH_ROWS)]
