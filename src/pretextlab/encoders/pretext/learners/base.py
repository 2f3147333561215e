"""A learner estimates psi = E[X2 | X1]."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, ClassVar, Protocol

import pyarrow as pa
from pydantic import SerializeAsAny

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Transform
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.pretext.pairing.base import Pairs
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.execution.local import LOCAL
from pretextlab.parts.base import Part
from pretextlab.parts.registry import any_of
from pretextlab.ridge.collapse import collapse
from pretextlab.sources.dataset import Dataset
from pretextlab.store.state import State


@dataclass(frozen=True)
class PretextTask:
    """Predict X2 from X1 on the training rows of `dataset`."""

    dataset: Dataset
    view: FittedView
    seed: int
    checkpoints: Path
    """A folder that outlives a killed run, and is removed once the result is stored."""
    pairs: Pairs | None = None
    """None pairs each row with itself."""
    backend: Backend = LOCAL
    in_blocks: "Blocks[PretextTask] | None" = None

    @property
    def blocks(self) -> "Blocks[PretextTask]":
        """A task for each block of rows. It is one block if pairs join rows of different ones."""
        return self.in_blocks or Blocks.whole(self, self.backend)

    def examples(self) -> tuple[Matrix, Array, Array]:
        """X1 (n, d1), the mean X2 of each row's partners (n, d2), and how many it has (n,)."""
        with importing:
            from pretextlab.encoders.pretext.learners.pretext_sample import read_for_least_squares

        sample = read_for_least_squares(self, self.dataset.count("train"))
        pairs = collapse(sample.counts, sample.X2)
        return sample.X1, pairs.means, pairs.counts


class Learner(Part):
    """Derive from this, with settings as annotated attributes, and write `fit` and `restore`."""

    family = "learner"
    takes_pairs: ClassVar[bool] = True

    kind: str = ""

    @property
    def trains(self) -> bool:
        """False for an untrained control."""
        return True

    @property
    def keeps_rows(self) -> bool:
        """Whether training rows can be read from its state."""
        return False

    @abstractmethod
    def fit(self, task: PretextTask) -> State:
        """Its facts may hold `pretext_loss`, the held-out mean of |X2 - prediction|^2."""

    @abstractmethod
    def restore(self, state: State, view: FittedView) -> Transform: ...


AnyLearner = Annotated[SerializeAsAny[Learner], any_of("learner")]


class Psi(Protocol):
    def embed(self, view: FittedView, rows: pa.Table) -> Array:
        """psi of each row, (n, d) in float32."""

    def state(self) -> State: ...


@dataclass(frozen=True)
class Learned:
    """What the built-in learners' functions return."""

    psi: Psi
    facts: dict[str, float | str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def state(self) -> State:
        return replace(self.psi.state(), facts=self.facts, warnings=self.warnings)
