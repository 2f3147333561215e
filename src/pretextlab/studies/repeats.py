"""Independent repeats of a study, here or on Dask, and the table of their means."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pretextlab.arrays import Array
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL


class Measurement(NamedTuple):
    model: str
    sweep: str
    value: float
    quantity: str
    """Features, whose excess risk is meant, or a quantity of the theory."""


class Curve(NamedTuple):
    values: Array
    means: Array
    stderrs: Array

    def slope(self) -> float | None:
        """Of the least-squares line on log-log axes."""
        if (self.means <= 0).any():
            return None
        return float(np.polyfit(np.log(self.values), np.log(self.means), 1)[0])


@dataclass(frozen=True)
class Results:
    samples: dict[Measurement, Array]  # each (repeats,)

    def curve(self, model: str, sweep: str, quantity: str) -> Curve:
        points = sorted(
            p for p in self.samples if (p.model, p.sweep, p.quantity) == (model, sweep, quantity)
        )
        means, stderrs = np.array([self._summary(point) for point in points]).T
        return Curve(np.array([point.value for point in points]), means, stderrs)

    def learning_curve(self, model: str, quantity: str, name: str) -> list[dict[str, Any]]:
        """Risk against n2, in the form of a run's summary."""
        shared = {"features": name, "uses_labels": False, "metric": "excess_risk"}
        return [
            {**shared, "n_labels": int(n2), "mean": float(mean), "stderr": float(stderr)}
            for n2, mean, stderr in zip(*self.curve(model, "n2", quantity), strict=True)
        ]

    def write_csv(self, path: Path) -> None:
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([*Measurement._fields, "mean", "stderr"])
            writer.writerows([*point, *self._summary(point)] for point in sorted(self.samples))

    def _summary(self, point: Measurement) -> tuple[float, float]:
        sample = self.samples[point]
        return float(sample.mean()), float(sample.std(ddof=1) / np.sqrt(len(sample)))


def run_repeats(
    one: Callable[[int], dict[Measurement, float]], repeats: int, backend: Backend = LOCAL
) -> Results:
    """Call `one` with the number of each repeat, side by side."""
    outcomes = list(backend.map(one, range(repeats), "Repeats"))
    return Results({point: np.array([each[point] for each in outcomes]) for point in outcomes[0]})
