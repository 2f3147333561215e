"""Another head, fitted on a power of a skewed target (Box and Cox 1964)."""

from dataclasses import asdict, dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import special

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Encoder
from pretextlab.evaluation.labels import Task
from pretextlab.heads.base import AnyHead, Examples, Head
from pretextlab.heads.ridge import RidgeHead
from pretextlab.heads.wrapping import WrappingHead
from pretextlab.store.state import State

LEAST_SKEW = 0.5
# From the logarithm to no change.
POWERS = np.linspace(0, 1, 11)
# If a label is 0, which has no logarithm, this share of their mean is added to all.
SHIFT = 0.1


@dataclass(frozen=True)
class PowerTransform:
    """The Box-Cox transform of `labels / unit + shift`."""

    power: float
    unit: float
    shift: float
    bend: float
    """Beyond this transformed value the way back is a straight line. On an exponential, one row
    with an extreme input would get an error that outweighs all others."""

    @classmethod
    def of(cls, labels: Array) -> Self | None:
        """That which makes `labels` (n,) most nearly normal, if they have a long right tail."""
        if labels.min() < 0 or labels.min() == labels.max():
            return None
        unit, shift = float(labels.mean()), SHIFT * (not labels.all())
        values = labels / unit + shift
        if np.mean(((values - values.mean()) / values.std()) ** 3) < LEAST_SKEW:
            return None
        deviations = np.array([special.boxcox(values, power).std() for power in POWERS])
        power = float(POWERS[np.argmax(POWERS * np.log(values).mean() - np.log(deviations))])
        # Rounded, so that it does not tell the greatest label.
        greatest = 2 ** (np.ceil(4 * np.log2(values.max())) / 4)
        return cls(power, unit, shift, float(special.boxcox(greatest, power)))

    def __call__(self, labels: Array) -> Array:
        return np.asarray(special.boxcox(labels / self.unit + self.shift, self.power))

    def inverse(self, values: Array) -> Array:
        """Labels of the same shape, none of them negative."""
        least = -1 / self.power if self.power else -np.inf
        curved = special.inv_boxcox(values.clip(least * (1 - 1e-12), self.bend), self.power)
        beyond = (values - self.bend).clip(0) * curved ** (1 - self.power)
        return np.asarray(self.unit * (curved + beyond - self.shift).clip(0))


class TransformedHead(WrappingHead):
    """Fits another head on the logarithm or a root of a skewed target, such as a price.

    Classes, tags, and numbers that are negative or not skewed reach it unchanged.
    """

    kind: Literal["transformed"] = "transformed"
    of: AnyHead = Field(default_factory=RidgeHead)
    """The head. By default `ridge`."""

    @model_validator(mode="after")
    def _takes_features(self) -> Self:
        if not isinstance(self.of, Head):
            raise ValueError(f"{self.of.kind} cannot be transformed. Use a head such as ridge")
        return self

    @property
    def sees_unlabelled(self) -> bool:  # type: ignore[override]
        return self._inner.sees_unlabelled

    @property
    def keeps_rows(self) -> bool:  # type: ignore[override]
        return self.of.keeps_rows

    def check(self, encoder: Encoder) -> None:
        self.of.check(encoder)

    def require_task(self, task: Task) -> None:
        self.of.require_task(task)

    def fit(self, examples: Examples) -> State:
        labels = examples.labels.astype(np.float64) if examples.n_classes is None else None
        if labels is None or not (transform := PowerTransform.of(labels)):
            return self._inner.fit(examples)
        state = self._inner.fit(replace(examples, labels=transform(labels)))
        # The way back gives a median, which lies below the mean (Snowdon 1991).
        fitted = transform.inverse(self._inner.predict(state, examples.features)).mean()
        factor = float(labels.mean() / fitted) if fitted else 1.0
        found = {"transform": asdict(transform), "factor": factor, "of": state.settings}
        return replace(state, settings={"transformed": found})

    def predict(self, state: State, features: Matrix) -> Array:
        if not (found := state.settings.get("transformed")):
            return self._inner.predict(state, features)
        values = self._inner.predict(replace(state, settings=found["of"]), features)
        transform = PowerTransform(**found["transform"])
        return np.asarray(found["factor"] * transform.inverse(np.asarray(values, np.float64)))

    def probabilities(self, state: State, scores: Array) -> Array:
        return self._inner.probabilities(state, scores)
