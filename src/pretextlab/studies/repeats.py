"""Independent repeats of a study, here or on Dask, and the table of their means."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from pretextlab.arrays import Array
from pretextlab.progress import advance


class Point(NamedTuple):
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
    samples: dict[Point, Array]  # each (repeats,)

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
            writer.writerow([*Point._fields, "mean", "stderr"])
            writer.writerows([*point, *self._summary(point)] for point in sorted(self.samples))

    def _summary(self, point: Point) -> tuple[float, float]:
        sample = self.samples[point]
        return float(sample.mean()), float(sample.std(ddof=1) / np.sqrt(len(sample)))


def run_repeats(one: Callable[[int], dict[Point, float]], repeats: int, client: Any) -> Results:
    """Call `one` for each repeat, on the workers of a Dask client if there is one."""
    outcomes = []
    # The matrices are small: threads pay across repeats, and only get in the way inside one.
    with threadpool_limits(1):
        futures = client.map(one, range(repeats), pure=False) if client else []
        try:
            for repeat in range(repeats):
                outcomes.append(futures[repeat].result() if client else one(repeat))
                advance("Repeats", repeat + 1, repeats)
        finally:
            if client:
                client.cancel(futures)
    return Results({point: np.array([each[point] for each in outcomes]) for point in outcomes[0]})
