"""What a claim is tested on, and whether an interval bears it out.

A *curve* here gives the replicates (draws, 1 + blocks) at each number of labels. Those of a study
are (repeats, 1), at each value of a swept setting.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.intervals import Estimate, student_margin

Span: TypeAlias = tuple[float | None, float | None]
"""A range that includes its ends. None is an open end."""
Replicates: TypeAlias = Mapping[float, Array]
ClaimVerdict = Literal["holds", "fails", "undecided"]


class UntestableError(Exception):
    """The run lacks what a claim is about. The message follows the word "since"."""


def verdict(interval: tuple[float, float] | None, claimed: Span) -> ClaimVerdict:
    """It holds if the whole interval is inside what is claimed, and fails if all is outside."""
    if interval is None:
        return "undecided"
    (low, high), (least, most) = interval, _ends(claimed)
    if least < low and high < most:
        return "holds"
    return "fails" if high < least or low > most else "undecided"


def selected(curve: Replicates, span: Span) -> Replicates:
    least, most = _ends(span)
    if not (found := {at: curve[at] for at in curve if least <= at <= most}):
        raise UntestableError(f"there is no score between {least:g} and {most:g}")
    return found


def gaps(first: Replicates, second: Replicates) -> Replicates:
    """The first minus the second, draw by draw, wherever both were scored."""
    shared = [at for at in first if at in second]
    return {at: first[at][: len(second[at])] - second[at][: len(first[at])] for at in shared}


def mean_gap(at: Replicates, than_at: Replicates) -> Array:
    """The replicates of the mean of `at` minus the mean of `than_at`, which may be empty.

    Draws are matched by number, which keeps whatever they share. All labels give a single draw.
    """
    terms = [one / len(at) for one in at.values()] + [-x / len(than_at) for x in than_at.values()]
    draws = min((len(term) for term in terms if len(term) > 1), default=1)
    return np.asarray(sum(term[:draws] for term in terms))


def least_lead(leads: Sequence[Estimate], direction: int) -> Estimate:
    """The worst of several differences, from intervals that hold simultaneously."""
    worst = min if direction > 0 else max
    found = worst(leads, key=lambda one: one.value)
    intervals = [one.interval for one in leads if one.interval]
    if len(intervals) < len(leads):
        return Estimate(found.value, found.stderr, None)
    lows, highs = zip(*intervals, strict=True)
    return Estimate(found.value, found.stderr, (worst(lows), worst(highs)))


def unpaired_gap(first: Estimate, second: Estimate) -> Estimate:
    """Their margins are added, which is enough however the two are correlated."""
    interval = None
    if first.interval and second.interval:
        interval = (first.interval[0] - second.interval[1], first.interval[1] - second.interval[0])
    return Estimate(first.value - second.value, first.stderr + second.stderr, interval)


def means_of_repeats(family: Sequence[Array]) -> list[Estimate]:
    """Student's intervals for independent repeats, which hold simultaneously (Bonferroni)."""
    return [
        _student(one.mean(), one.std(ddof=1) / np.sqrt(len(one)), len(one), len(family))
        for one in family
    ]


def slope_of_repeats(curve: Replicates) -> Estimate:
    """The slope of the means on log-log axes, with the jackknife's interval over the repeats."""
    samples = np.hstack(list(curve.values()))  # (repeats, values)
    repeats, total = len(samples), samples.sum(axis=0)
    means = np.vstack([total / repeats, (total - samples) / (repeats - 1)])
    if len(curve) < 2 or min(curve) <= 0 or means.min() <= 0:
        raise UntestableError("a slope needs two or more values, with all numbers above 0")
    slopes = np.polyfit(np.log(list(curve)), np.log(means.T), 1)[0]
    return _student(slopes[0], slopes[1:].std() * np.sqrt(repeats - 1), repeats)


def _student(value: float, stderr: float, repeats: int, family: int = 1) -> Estimate:
    margin = student_margin(stderr, repeats, family)
    return Estimate(float(value), float(stderr), (float(value - margin), float(value + margin)))


def _ends(span: Span) -> tuple[float, float]:
    low, high = span
    return -np.inf if low is None else low, np.inf if high is None else high
