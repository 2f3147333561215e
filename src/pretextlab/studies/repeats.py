"""Runs independent repeats of a study side by side, and averages what they measure."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pretextlab.arrays import Array
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.studies.result import RiskPoint

REPEATS = "repeats.csv"


class Measurement(NamedTuple):
    """Names one number that each repeat measures."""

    model: str
    sweep: str
    """The setting that is varied: n1, n2, k or leak."""
    value: float
    """The value of that setting."""
    quantity: str
    """The features whose excess risk is measured, or a quantity of the theory such as beta."""


class SweepCurve(NamedTuple):
    """A quantity's mean and standard error at each value of a sweep, all of shape (points,)."""

    values: Array
    means: Array
    stderrs: Array

    def slope(self) -> float | None:
        """The slope of the least-squares line on log-log axes, or None if a mean is 0."""
        if (self.means <= 0).any():
            return None
        return float(np.polyfit(np.log(self.values), np.log(self.means), 1)[0])


@dataclass(frozen=True)
class Repeats:
    """Every measurement of a study, in every repeat."""

    samples: dict[Measurement, Array]  # each (repeats,)

    def along(self, model: str, sweep: str, quantity: str) -> dict[float, Array]:
        """The quantity's repeats at each value of the sweep, in rising order."""
        return {
            point.value: self.samples[point]
            for point in sorted(self.samples)
            if (point.model, point.sweep, point.quantity) == (model, sweep, quantity)
        }

    def curve(self, model: str, sweep: str, quantity: str) -> SweepCurve:
        samples = self.along(model, sweep, quantity)
        means, stderrs = np.array(list(map(_mean_and_stderr, samples.values()))).T
        return SweepCurve(np.array(list(samples)), means, stderrs)

    def learning_curve(self, model: str, quantity: str, name: str) -> list[RiskPoint]:
        """The risk of `quantity` against n2, under the `name` that the summary gives it."""
        return [
            RiskPoint(name, int(n2), float(mean), float(stderr))
            for n2, mean, stderr in zip(*self.curve(model, "n2", quantity), strict=True)
        ]

    def risks_at_fewest_labels(self, model: str) -> str:
        """A clause for the conclusion, which follows the word "with"."""
        raw, psi, pcr = (self.curve(model, "n2", name) for name in ("raw", "psi", "psi_pcr"))
        return (
            f"{raw.values[0]:g} labels, excess risk is {raw.means[0]:.2g} on X1, "
            f"{psi.means[0]:.2g} on psi and {pcr.means[0]:.2g} with PCR"
        )

    def write(self, folder: Path) -> None:
        """Write the means to risks.csv, and every repeat to repeats.csv."""
        points, count = sorted(self.samples), len(next(iter(self.samples.values())))
        means = [[*point, *_mean_and_stderr(self.samples[point])] for point in points]
        _write_csv(folder / "risks.csv", ["mean", "stderr"], means)
        each = [[*point, *self.samples[point].tolist()] for point in points]
        _write_csv(folder / REPEATS, range(count), each)

    @classmethod
    def read(cls, folder: Path) -> Self:
        with (folder / REPEATS).open(newline="") as file:
            _, *rows = csv.reader(file)
        return cls(
            {
                Measurement(model, sweep, float(value), quantity): np.array(sample, float)
                for model, sweep, value, quantity, *sample in rows
            }
        )


def _mean_and_stderr(sample: Array) -> tuple[float, float]:
    return float(sample.mean()), float(sample.std(ddof=1) / np.sqrt(len(sample)))


def _write_csv(path: Path, columns: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([[*Measurement._fields, *columns], *rows])


def run_repeats(
    one: Callable[[int], dict[Measurement, float]], repeats: int, backend: Backend = LOCAL
) -> Repeats:
    """Call `one` with the number of each repeat, side by side."""
    outcomes = list(backend.map(one, range(repeats), "Repeats"))
    return Repeats({point: np.array([each[point] for each in outcomes]) for point in outcomes[0]})
