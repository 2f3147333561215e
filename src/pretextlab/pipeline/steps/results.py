"""What the steps return. Each points into the store, and is small enough to send to a worker."""

from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from pretextlab.encoders.base import Encoder, FittedOnRows
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.store.store import Ref

P = TypeVar("P", bound=FittedOnRows, covariant=True)


@dataclass(frozen=True)
class Stored:
    ref: Ref

    @property
    def digest(self) -> str:
        """Stands for it in the store keys of later steps."""
        return self.ref.digest


@dataclass(frozen=True)
class Data(Stored):
    title: str
    train: int
    test: int
    has_labels: bool
    train_inputs: str
    """A digest of the training rows without their labels."""
    test_inputs: str


@dataclass(frozen=True)
class LabelledRows(Stored):
    train: int
    test: int
    classes: int | None
    variance: float
    column: str
    metric: str
    """The name of the main metric."""


@dataclass(frozen=True)
class BlockLayout:
    """How the training rows are dealt into blocks."""

    data: Data
    count: int
    seed: int


@dataclass(frozen=True)
class Fitted(Stored, Generic[P]):
    """A part, its state, and the fitted parts that it is applied through."""

    part: P
    inputs: tuple["Fitted[FittedOnRows]", ...]
    identity: str
    """A digest of the state, and of the settings, code and inputs that it is restored with."""
    warnings: tuple[str, ...] = ()
    """From fitting it, and everything that it was fitted through."""
    encoded: Ref | None = None
    """A costly encoder's features of all rows."""
    fit_inputs: tuple["Fitted[FittedOnRows]", ...] = ()
    """The fitted parts that only fitting it needed, such as a pretext's pairing."""
    layout: BlockLayout | None = None
    """Of a pairing that is fitted within each block, and has no state for the whole set."""

    @property
    def digest(self) -> str:
        return self.identity

    def pretexts(self) -> list["Fitted[Pretext]"]:
        """Those whose psi is among its features."""
        if isinstance(self.part, Pretext):
            return [cast("Fitted[Pretext]", self)]
        blocks = self.part.blocks() if isinstance(self.part, Encoder) else ()
        return [found for position in blocks for found in self.inputs[position].pretexts()]


@dataclass(frozen=True)
class Features(Stored):
    """An encoder's features of the labelled rows."""

    encoder: Fitted[Encoder]
    width: int


@dataclass(frozen=True)
class Scored(Stored):
    """One method's `Curve`: its scores on every draw of labels."""


@dataclass(frozen=True)
class Diagnosis(Stored):
    """The terms of the bound for one pretext."""


@dataclass(frozen=True)
class Figures(Stored):
    names: list[str]


@dataclass(frozen=True)
class Outcome:
    """All that was found for one method. Without labels it has an encoder and features only."""

    encoder: Fitted[Encoder]
    features: Features | None = None
    labels: LabelledRows | None = None
    scores: Scored | None = None
    diagnoses: tuple[Diagnosis, ...] = ()
