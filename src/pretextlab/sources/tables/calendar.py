"""Chooses the calendar features that a column of dates becomes.

A date that rises from row to row, or that tells test rows from training rows, may be no more than
the time of the export. Its trend would teach the file's order, which new rows do not share. Such a
date gives only those cycles, such as the week, on which the labels clearly depend.
"""

from dataclasses import dataclass, replace

import numpy as np

from pretextlab.arrays import Array
from pretextlab.seeds import generator
from pretextlab.sources.columns.dates import DAY, CalendarFeature, calendar_feature

_FEWEST_ROWS = 10
_PERMUTATIONS = 400


@dataclass(frozen=True)
class DatedRows:
    """A sample of a table's rows that have a date, in the source's order. Each array is (n,)."""

    seconds: Array
    is_test: Array
    labels: Array
    """Codes of classes, numbers, or (n, tags) of 0 and 1, with NaN where a row has no label."""
    are_classes: bool


@dataclass(frozen=True)
class _Cycle:
    features: tuple[CalendarFeature, ...]
    days: float
    """Its length."""

    def phases(self, seconds: Array) -> list[Array]:
        """Ways to group times (n,) by where in the cycle they lie, each as small integers (n,)."""
        if self.features == ("day",):
            return [calendar_feature(seconds, "day") // 5]
        if self.days == 1:
            return [seconds % DAY // (DAY / 6)]
        return [calendar_feature(seconds, feature) for feature in self.features]


_CYCLES = (
    _Cycle(("month",), 365.25),
    _Cycle(("day",), 30.4),
    _Cycle(("weekday", "weekend"), 7),
    _Cycle(("hour sine", "hour cosine"), 1),
)


def calendar_features(rows: DatedRows, *, asked_for: bool) -> tuple[CalendarFeature, ...]:
    """The features worth having, if any. A column that was `asked_for` keeps all that vary."""
    seconds = rows.seconds[~rows.is_test]
    if asked_for or not _mirrors_order(rows):
        # Within one month, the day of the month only repeats the trend.
        cycles = [it for it in _CYCLES if it.features != ("day",) or _recurs(it, seconds)]
        wanted: list[CalendarFeature] = ["time"]
    else:
        cycles = [it for it in _CYCLES if _recurs(it, seconds) and _labels_depend_on(it, rows)]
        wanted = []
    wanted += [feature for cycle in cycles for feature in cycle.features]
    varying = tuple(it for it in wanted if len(np.unique(calendar_feature(seconds, it))) > 1)
    return varying or (("time",) if asked_for else ())


def rounded_span(seconds: Array) -> tuple[float, float] | None:
    """Limits just beyond these times (n,), which give away neither the first nor the last.

    Nearly all new rows are later than the training rows. If their `time` went on rising, they would
    be far from every training row, and methods that go by distance would ignore their other inputs.
    """
    if not len(seconds) or not np.ptp(seconds):
        return None
    step = 2 ** np.floor(np.log2(np.ptp(seconds) / 8))
    return float(seconds.min() // step * step), float((seconds.max() // step + 1) * step)


def _mirrors_order(rows: DatedRows) -> bool:
    trained, tested = rows.seconds[~rows.is_test], rows.seconds[rows.is_test]
    if len(trained) < _FEWEST_ROWS or not np.ptp(trained):
        return False
    if len(tested) >= _FEWEST_ROWS / 2:
        low, high = np.quantile(trained, [0.05, 0.95])
        if max(np.mean(tested >= high), np.mean(tested <= low)) > 0.95:
            return True
    steps = np.diff(trained)
    if (steps >= 0).all() or (steps <= 0).all():
        return True
    ranks = np.searchsorted(np.sort(trained), trained)
    return bool(abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > 0.9)


def _recurs(cycle: _Cycle, seconds: Array) -> bool:
    """Whether the times go through the cycle at least twice."""
    turns = seconds / (DAY * cycle.days)
    return len(np.unique(turns // 1)) > 2 and bool(np.ptp(turns) >= 1.9)


def _labels_depend_on(cycle: _Cycle, rows: DatedRows) -> bool:
    """By a permutation test of the chi-squared statistic, at a level of one in 400."""
    if rows.labels.ndim == 2:
        return any(_labels_depend_on(cycle, replace(rows, labels=tag)) for tag in rows.labels.T)
    known = ~rows.is_test & ~np.isnan(rows.labels)
    seconds, labels = rows.seconds[known], rows.labels[known]
    if len(labels) < _FEWEST_ROWS or not _recurs(cycle, seconds):
        return False
    steps = np.diff(labels[np.argsort(seconds, kind="stable")])
    if rows.are_classes:
        is_sorted = int(np.count_nonzero(steps)) < len(np.unique(labels))
    else:
        is_sorted = bool((steps >= 0).all() or (steps <= 0).all())
        labels = np.searchsorted(np.quantile(labels, [0.25, 0.5, 0.75]), labels)
    if is_sorted:  # The file was sorted by its label, and then dated.
        return False
    classes = np.unique(labels, return_inverse=True)[1]
    return any(_are_associated(phases, classes) for phases in cycle.phases(seconds))


def _are_associated(phases: Array, classes: Array) -> bool:
    phases = np.unique(phases, return_inverse=True)[1]
    expected = np.outer(np.bincount(phases), np.bincount(classes))

    def statistic(classes: Array) -> float:
        counts = np.bincount(phases * expected.shape[1] + classes, minlength=expected.size)
        return float(np.sum(np.square(counts) / expected.ravel()))

    found, random = statistic(classes) - 1e-9, generator(0, "calendar")
    return all(statistic(random.permutation(classes)) < found for _ in range(_PERMUTATIONS))
