"""What a learner is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.sources.dataset import Dataset
from pretextlab.state import State
from pretextlab.views.base import View


@dataclass(frozen=True)
class Pretext:
    """Predict X2 from X1 on the training rows of `dataset`."""

    dataset: Dataset
    view: View
    seed: int
    checkpoints: Path
    """A folder that outlives a killed run, and is removed once the result is stored."""
    pairs: tuple[Array, Array] | None = None
    """Rows that give X1 and rows that give X2, both (pairs,). None pairs each row with itself."""
    client: Callable[[], Any] | None = None
    """Returns the run's Dask client, starting it if need be. None means work in this process."""


class Psi(Protocol):
    def embed(self, view: View, rows: pa.Table) -> Array:
        """psi of each row, (n, d) in float32."""

    def state(self) -> State: ...


@dataclass(frozen=True)
class Learned:
    psi: Psi
    facts: dict[str, float | str] = field(default_factory=dict)
    """Logged with the run: `pretext_loss` (held-out mean of |X2 - prediction|^2), `alpha`, ..."""
    warnings: list[str] = field(default_factory=list)
