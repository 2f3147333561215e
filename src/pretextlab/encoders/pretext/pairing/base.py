"""A pairing says which training row gives X2 for each X1."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Protocol, Self, runtime_checkable

from pydantic import BeforeValidator, Field, SerializeAsAny

from pretextlab.arrays import Array
from pretextlab.encoders.base import FittedOnRows
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.pretext.views.base import View
from pretextlab.parts.base import Part
from pretextlab.parts.registry import resolve
from pretextlab.store.state import State


class Pairs(Protocol):
    def indices(self) -> tuple[Array, Array]:
        """Rows that give X1 and rows that give X2, both (pairs,)."""


@runtime_checkable
class AveragedPairs(Pairs, Protocol):
    """Pairs whose mean partner is known, so that a least-squares learner need draw none."""

    def targets(self, X2: Array) -> Array:
        """What to predict for each training row, from X2 of all of them: both (n, d2)."""


@dataclass(frozen=True)
class ListedPairs:
    left: Array
    right: Array

    def indices(self) -> tuple[Array, Array]:
        return self.left, self.right


class Pairing(FittedOnRows):
    family = "pairing"
    tag = "given"
    step = "pair"
    within_blocks: ClassVar[bool] = False
    """Whether each block of a large set is paired by itself."""

    given: str = ""
    pairs: int = Field(default=1_000_000, ge=2, le=2_000_000_000)
    """How many pairs are drawn."""

    def for_views(self, views: View) -> Self:
        """With any setting filled in whose default depends on the pretext's views."""
        return self

    @abstractmethod
    def restore(self, state: State, inputs: Sequence[Any]) -> Pairs | None:
        """None pairs each row with itself."""

    def restore_blocks(self, blocks: Blocks[tuple[Array, Any]]) -> Pairs:
        """The pairs of all rows, from each block's positions and its own restored pairs."""
        raise NotImplementedError


def _pairing(given: Any) -> Part:
    return resolve("pairing", {"given": "none"} | given if isinstance(given, dict) else given)


AnyPairing = Annotated[SerializeAsAny[Pairing], BeforeValidator(_pairing)]
