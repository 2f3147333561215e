"""What the steps return. Each points into the store, and is small enough to send to a worker."""

from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from pretextlab.encoders.base import Encoder, FittedOnRows
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.store.store import Ref

P = TypeVar("P", bound=FittedOnRows, covariant=True)


@dataclass(frozen=True)
class Stored:
    """A result that lies in the store."""

    ref: Ref

    @property
    def digest(self) -> str:
        """A hash of its content, which stands for it in the store keys of later steps."""
        return self.ref.digest


@dataclass(frozen=True)
class Data(Stored):
    """A dataset, with its numbers of training and test rows."""

    title: str
    train: int
    test: int
    has_labels: bool
    train_inputs: str
    """A digest of the training rows without their labels."""
    test_inputs: str
    """The same for the test rows."""
    same_inputs: "Data | None" = None
    """Data with the same training inputs, whose fitted parts serve it unless they use labels."""
    same_labels: "Data | None" = None
    """Data with the same training labels too, all of whose fitted parts serve it."""


@dataclass(frozen=True)
class LabelledRows(Stored):
    """Stored `Labels`, with their numbers of training rows, test rows and classes."""

    train: int
    test: int
    classes: int | None
    """None when the labels are numbers."""


@dataclass(frozen=True)
class CurveLabels(LabelledRows):
    """The labelled rows of a run's learning curves."""

    variance: float
    """`Labels.variance`."""
    column: str
    """The dataset's column that holds them."""
    metric: str
    """The name of the main metric."""


@dataclass(frozen=True)
class BlockLayout:
    """What decides how a large set's training rows are split into `count` blocks."""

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
    """The warnings from fitting it and all its inputs."""
    encoded: Ref | None = None
    """A costly encoder's features of all rows."""
    fit_inputs: tuple["Fitted[FittedOnRows]", ...] = ()
    """The fitted parts that only fitting it needed, such as a pretext's pairing."""
    layout: BlockLayout | None = None
    """Set for a pairing that is fitted within each block, and has no state for the whole set."""
    costly: bool = False
    """Whether its features of all rows are stored, for everything that it feeds."""

    @property
    def digest(self) -> str:
        return self.identity

    def pretexts(self) -> list["Fitted[Pretext]"]:
        """Return the pretexts whose psi is among its features."""
        if isinstance(self.part, Pretext):
            return [cast("Fitted[Pretext]", self)]
        forwarded = self.part.forwarded_inputs() if isinstance(self.part, Encoder) else ()
        return [found for position in forwarded for found in self.inputs[position].pretexts()]


@dataclass(frozen=True)
class Features(Stored):
    """An encoder's features of the labelled rows."""

    encoder: Fitted[Encoder]
    width: int


@dataclass(frozen=True)
class Scored(Stored):
    """What a protocol kept of one method's fits: a learning curve, or out-of-fold outputs."""


@dataclass(frozen=True)
class Diagnosis(Stored):
    """The terms of the bound for one pretext."""


@dataclass(frozen=True)
class Figures(Stored):
    """A run's figures, with the names of their files."""

    names: list[str]


@dataclass(frozen=True)
class Outcome:
    """All that was found for one method. Without labels it has an encoder and features only."""

    encoder: Fitted[Encoder]
    features: Features | None = None
    labels: CurveLabels | None = None
    scores: Scored | None = None
    diagnoses: tuple[Diagnosis, ...] = ()
    tuned: Stored | None = None
    """For a fine-tuned method, the training whose network a run saves."""
