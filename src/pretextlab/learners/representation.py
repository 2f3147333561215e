"""One or several pretexts' psi, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.learners.base import Psi
from pretextlab.views.base import View

BATCH_ROWS = 2048


@dataclass(frozen=True)
class Representation:
    parts: Sequence[tuple[View, Psi]]
    scales: Sequence[float]

    @classmethod
    def balanced(cls, parts: Sequence[tuple[View, Psi]], rows: pa.Table) -> "Representation":
        """Scale several parts to the same variance on `rows`, since each has its own units."""
        if len(parts) == 1:
            return cls(parts, [1.0])
        spreads = [float(psi.embed(view, rows).var(axis=0).sum()) ** 0.5 for view, psi in parts]
        return cls(parts, [1 / spread if spread > 0 else 1.0 for spread in spreads])

    def blocks(self, rows: pa.Table) -> list[Array]:
        """Each part's psi, (n, d_part) in float32."""
        return [
            psi.embed(view, rows) * np.float32(scale)
            for (view, psi), scale in zip(self.parts, self.scales, strict=True)
        ]

    def embed(self, rows: pa.Table) -> Array:
        """(n, sum of d_part), for one row or more. Views are built a batch at a time."""
        starts = range(0, len(rows), BATCH_ROWS)
        return np.vstack([np.hstack(self.blocks(rows.slice(at, BATCH_ROWS))) for at in starts])
