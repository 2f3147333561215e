"""A pairing says which training row gives X2 for each X1."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny

from pretextlab.arrays import Array
from pretextlab.encoders.base import FittedOnRows, RestoredPart, Transform
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.pretext.views.base import View
from pretextlab.parts.base import Part
from pretextlab.parts.registry import resolve
from pretextlab.store.state import State


class Pairs(Protocol):
    def indices(self) -> tuple[Array, Array]:
        """Return the rows that give X1 and the rows that give X2, both (pairs,)."""


@runtime_checkable
class AveragedPairs(Pairs, Protocol):
    """Pairs whose mean partner is known, so that a least-squares learner need draw none."""

    def targets(self, X2: Array) -> Array:
        """Return each training row's mean partner (n, d2), given X2 of all rows (n, d2)."""


@runtime_checkable
class DrawnPairs(Pairs, Protocol):
    """Pairs that are drawn at random, so that any row can be given a partner."""

    def starting_at(self, rows: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """Return those of `rows` that can have a partner, and one for each."""


@dataclass(frozen=True)
class ListedPairs:
    """Pairs that are already drawn: X1 of the rows `left`, with X2 of the rows `right`."""

    left: Array
    right: Array

    def indices(self) -> tuple[Array, Array]:
        return self.left, self.right


class Pairing(FittedOnRows):
    """The base class of a rule for choosing partners. A spec names one by `pairing.given`."""

    family = "pairing"
    tag = "given"
    step = "pair"
    within_blocks: ClassVar[bool] = False
    """Whether each block of a large set is paired by itself."""

    given: str = ""
    pairs: int = Field(default=1_000_000, ge=2, le=2_000_000_000)
    """How many pairs are drawn."""

    def for_views(self, views: View) -> Self:
        """Return this pairing with those defaults filled in that depend on the pretext's views."""
        return self

    @abstractmethod
    def restore(self, state: State, inputs: Sequence[Transform]) -> Pairs | None:
        """Build the pairs from what `fit` returned. None pairs each row with itself."""

    def restore_blocks(self, blocks: Blocks[tuple[Array, RestoredPart]]) -> Pairs:
        """With `within_blocks`, join the blocks' pairs. Each opens as its positions and pairs."""
        raise NotImplementedError


def _pairing(given: object) -> Part:
    return resolve("pairing", {"given": "none"} | given if isinstance(given, dict) else given)


AnyPairing = Annotated[SerializeAsAny[Pairing], BeforeValidator(_pairing)]
