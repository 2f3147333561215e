"""An encoder is fitted on rows, and maps rows to features."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import local
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import pyarrow as pa
from pydantic import BeforeValidator, SerializeAsAny

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.encoders.blocks import Blocks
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


@dataclass(frozen=True)
class Training:
    """What a part is fitted on. Labels are hidden from it, unless it says that it uses them."""

    dataset: Dataset
    seed: int
    inputs: Sequence[Any] = ()
    """The part's `inputs` and then its `fit_inputs`, restored. An encoder is a `Transform`."""
    checkpoints: Path = Path()
    """A folder that outlives a killed run, and is removed once the result is stored."""
    backend: Backend = LOCAL
    in_blocks: "Blocks[Training] | None" = None

    @property
    def blocks(self) -> "Blocks[Training]":
        """All the rows, as a `Training` for each block of them. A small set is one block."""
        return self.in_blocks or Blocks.whole(self, self.backend)

    def rows(self, limit: int | None = None) -> pa.Table:
        """The training rows, or a sample of `limit` of them."""
        return self.dataset.take("train", self._sample(limit))

    def features(self, position: int = 0, limit: int | None = None) -> Matrix:
        """Those rows through one of the `inputs`, (n, d)."""
        if self.in_blocks and limit and limit > BATCH_ROWS:
            return self.in_blocks.sample(lambda block, size: block.features(position, size), limit)
        pieces = self.dataset.pieces("train", self._sample(limit))
        return stacked([in_batches(self.inputs[position], rows) for rows in pieces])

    def _sample(self, limit: int | None) -> Array:
        count = self.dataset.count("train")
        return sample_rows(count, limit or count, self.seed, "training rows")


class FittedOnRows(Part):
    """What encoders, views and pairings have in common: one may feed another."""

    step: ClassVar[str]
    """The name of the task that fits it."""

    def inputs(self) -> Sequence["FittedOnRows"]:
        """The parts that it is applied through. They are fitted first, and exported with it."""
        return ()

    def fit_inputs(self) -> Sequence["FittedOnRows"]:
        """The parts that only `fit` needs."""
        return ()

    @property
    def uses_labels(self) -> bool:
        """Whether it is built from the training labels."""
        return any(part.uses_labels for part in (*self.inputs(), *self.fit_inputs()))

    @property
    def exportable(self) -> bool:
        """Whether it applies to rows that the run has not seen."""
        return all(part.exportable for part in self.inputs())

    @property
    def keeps_rows(self) -> bool:
        """Whether training rows can be read from a model that holds it."""
        return any(part.keeps_rows for part in self.inputs())

    @abstractmethod
    def fit(self, training: Training) -> State: ...

    @abstractmethod
    def restore(self, state: State, inputs: Sequence[Any]) -> Any: ...


class Encoder(FittedOnRows):
    """Derive from this, with settings as annotated attributes, and write `fit` and `restore`."""

    family = "encoder"
    step = "fit_encoder"
    role: ClassVar[Role] = "learned"
    """Of a method that uses it and names no role."""
    costly: ClassVar[bool] = False
    """Whether the features of all rows are worth storing, for everything that it feeds."""
    stored_by_block: ClassVar[bool] = False
    """The same for a large set alone, whose blocks are each read many times."""
    stores_features: ClassVar[bool] = True
    """False where the labelled rows' features are quicker to make than to read."""

    kind: str = ""

    @property
    def default_role(self) -> Role:
        return self.role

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
        """The positions in `inputs()` of the encoders whose features it only scales or rotates.

        A psi among those counts as part of this encoder's features, and so is diagnosed.
        """
        return self.blocks()

    def blocks(self) -> Sequence[int]:
        return ()

    @abstractmethod
    def restore(self, state: State, inputs: Sequence[Any]) -> Transform: ...


def _encoder(given: Any) -> Part:
    listed = {"kind": "side_by_side", "of": given} if isinstance(given, list) else given
    return resolve("encoder", listed)


AnyEncoder = Annotated[SerializeAsAny[Encoder], BeforeValidator(_encoder)]


def memory_to_read(sizes: Sizes) -> MemoryNeed:
    """The `memory` of a part whose fit only reads rows: a block of them, or a batch of images."""
    return MemoryNeed(
        4 * (BATCH_ROWS if sizes.image_shape else sizes.rows_at_once) * sizes.row_bytes
    )


def in_batches(transform: Transform, rows: pa.Table) -> Matrix:
    """(n, d), for one row or more. What an encoder builds on the way stays the size of a batch."""
    return stacked(list(map(transform, batches_of(rows))))


def batches_of(rows: pa.Table) -> list[pa.Table]:
    if len(rows) <= BATCH_ROWS:
        return [rows]
    return [rows.slice(start, BATCH_ROWS) for start in range(0, len(rows), BATCH_ROWS)]


def caching_last_batch(transform: Transform) -> Transform:
    """So that an encoder which feeds several others encodes each batch once."""
    last = local()

    def once(rows: pa.Table) -> Matrix:
        if getattr(last, "rows", None) is not rows:
            last.features, last.rows = transform(rows), rows
        return last.features

    return once
