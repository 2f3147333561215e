"""What every fitted view offers."""

from typing import Protocol, TypeAlias

import pyarrow as pa

from pretextlab.arrays import Array, Matrix
from pretextlab.state import State

# Text, or an image of shape (height, width, channels) in uint8.
Sample: TypeAlias = str | Array


class View(Protocol):
    """Turns rows of a dataset into float32 matrices. It reads input columns only."""

    def split(self, rows: pa.Table) -> tuple[Matrix, Array]:
        """X1 (n, d1) and X2 (n, d2) of the pretext. A row's result does not depend on its batch."""

    def visible(self, rows: pa.Table) -> Matrix:
        """What psi is applied to downstream, (n, d1). Also the `raw` baseline."""

    def whole(self, rows: pa.Table) -> Matrix:
        """Plain features of the whole input, (n, d): what a user would use with no pretext."""

    def samples(self, rows: pa.Table) -> list[tuple[Sample, Sample]]:
        """X1 and X2 of each row, as a person would look at them."""

    def state(self) -> State: ...
