"""What an encoder offers of its network: to be fine-tuned, or to be taken away."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Self, TypeAlias

import pyarrow as pa

from pretextlab.arrays import Array

if TYPE_CHECKING:
    from pretextlab.nn.supervised import Tunable

RowReader: TypeAlias = Callable[[pa.Table], Array]
RowAdapter: TypeAlias = Callable[[pa.Table], pa.Table]


@dataclass(frozen=True)
class TrainedNetwork:
    """A fitted encoder's network, and the way from a table of rows to it."""

    build: Callable[[], "Tunable"]
    """Makes a copy with the trained weights, on the CPU of any process."""
    read: RowReader
    """From n rows to the array (n, ...) that the copy's `prepare` and `features` take."""
    read_to_train: RowReader
    """The same, but it may shorten long rows."""
    reads_images: bool
    """Whether the readers need nothing but pixels, so that any process can run them."""

    def after(self, adapt: RowAdapter) -> Self:
        """The same network, for rows that must pass through `adapt` first."""
        read, to_train = (partial(_adapted, adapt, it) for it in (self.read, self.read_to_train))
        return replace(self, read=read, read_to_train=to_train)


def _adapted(adapt: RowAdapter, read: RowReader, rows: pa.Table) -> Array:
    return read(adapt(rows))
