"""Methods over several seeds and data sets: means, wins and mean ranks (Demsar 2006)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, mode

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.comparison import MethodComparison
from pretextlab.evaluation.curves import standard_error
from pretextlab.evaluation.gains import VERDICTS, Gain
from pretextlab.evaluation.intervals import LEVEL, Estimate, student_margin
from pretextlab.evaluation.metrics import METRICS
from pretextlab.execution.imports import importing

ALL_KINDS = "all"


@dataclass(frozen=True)
class Pooled:
    """A mean over seeds or sets, and its 95% interval if each of them had one."""

    value: float
    interval: tuple[float, float] | None

    def sign(self) -> int:
        """+1 or -1 where the whole interval is on that side of zero, else 0."""
        return Estimate(self.value, np.nan, self.interval).sign()


@dataclass(frozen=True)
class SetScore:
    """One method on one data set at one budget, over the seeds."""

    set: str
    kind: str
    """Its job, or else the kind of its data, such as text, table or image."""
    budget: str
    """From `budget_name`."""
    n_labels: int
    method: str
    role: str
    uses_labels: bool
    metric: str
    seeds: int
    score: Pooled
    baseline: str
    """The name of the strongest baseline on this set at this budget."""
    difference: Pooled | None
    """The score less that baseline's, on the same draws and test rows. None for the baseline."""

    @property
    def verdict(self) -> int:
        """+1 for a win and -1 for a loss, where the whole interval says so."""
        return self.difference.sign() * METRICS[self.metric].direction if self.difference else 0


@dataclass(frozen=True)
class SetGain:
    """A learned method against the strongest baseline, on one of several sets at one budget."""

    set: str
    budget: str
    """From `budget_name`."""
    uses_labels: bool
    metric: str
    gain: float
    """Positive is better, for every metric."""
    verdict: int
    """+1 where it is clearly better, -1 where it is clearly worse, and otherwise 0."""


@dataclass(frozen=True)
class Standing:
    """One method over the sets of one kind at one budget."""

    kind: str
    budget: str
    method: str
    role: str
    uses_labels: bool
    sets: int
    metric: str | None
    """None, like `score` and `difference`, unless the sets share a metric that has no unit."""
    score: Pooled | None
    difference: Pooled | None
    wins: int
    ties: int
    losses: int
    mean_rank: float
    """1 is best, among the methods that ran on all of these sets."""


def budget_name(n_labels: int, per_class: int | None, labelled: int) -> str:
    """A name that sets of different sizes share: "5 labels a class", "100 labels", "all labels"."""
    if per_class:
        return labels_a_class(per_class)
    return "all labels" if n_labels == labelled else f"{n_labels} labels"


def named_budgets(comparison: MethodComparison) -> dict[str, int]:
    """The numbers of labels, by their `budget_name`."""
    named = {}
    for n_labels in comparison.budgets:
        per_class = next(iter(comparison.at(n_labels).values())).budget.per_class
        named[budget_name(n_labels, per_class, len(comparison.scorer.labels.train))] = n_labels
    return named


def labels_a_class(count: int) -> str:
    return "1 label a class" if count == 1 else f"{count} labels a class"


def budget_order(budget: str) -> tuple[float, str]:
    """The key that sorts the names of `budget_name`, fewest labels first."""
    first = budget.split()[0]
    return (int(first) if first.isdigit() else np.inf, budget)


def over_seeds(estimates: Sequence[Estimate | Pooled], metric: str | None = None) -> Pooled:
    """The mean over seeds. They may share their test rows, so more never narrow the interval.

    With the `metric` of which they are scores, the interval stays within its possible values.
    """
    values, margins = np.array([one.value for one in estimates]), _margins(estimates).mean(axis=0)
    if len(values) > 1:
        # Banerjee's interval. Satterthwaite's is narrower, but with two seeds it misses too often.
        margins = np.hypot(margins, student_margin(standard_error(values), len(values)))
    found = _around(values.mean(), margins)
    if not (metric and found.interval):
        return found
    is_share, is_error = METRICS[metric].is_share, METRICS[metric].direction < 0
    low, high = np.clip(
        found.interval, 0 if is_share or is_error else None, np.inf if is_error else 1
    )
    return Pooled(found.value, (float(low), float(high)))


def gain_over_seeds(by_seed: Sequence[Gain], looks: int = 1) -> Gain:
    """One method's gain at one budget, against the strongest baseline of each seed.

    Args:
        looks: Among how many it was picked on the very rows that scored it. The interval is
            widened by Bonferroni's correction.
    """
    pooled = over_seeds([Pooled(gain.difference, gain.interval) for gain in by_seed])
    quantile, tail = NormalDist().inv_cdf, (1 - LEVEL) / 2
    found = _around(pooled.value, _margins([pooled])[0] * quantile(tail / looks) / quantile(tail))
    return replace(
        by_seed[0],
        against=mode(gain.against for gain in by_seed),
        score=float(np.mean([gain.score for gain in by_seed])),
        baseline=float(np.mean([gain.baseline for gain in by_seed])),
        difference=found.value,
        interval=found.interval,
        verdict=VERDICTS[METRICS[by_seed[0].metric].direction * found.sign()],
    )


def over_sets(estimates: Sequence[Pooled]) -> Pooled:
    """The mean of these sets, whose errors are independent. It says nothing of other sets."""
    margins = np.linalg.norm(_margins(estimates), axis=0) / len(estimates)
    return _around(float(np.mean([one.value for one in estimates])), margins)


def groups(results: Sequence[SetScore]) -> dict[tuple[str, str], list[SetScore]]:
    """The results by kind of data and budget. Methods of every set are also under ALL_KINDS."""
    found: dict[tuple[str, str], list[SetScore]] = {}
    kinds = list(dict.fromkeys(one.kind for one in results))
    for one in sorted(results, key=lambda one: (kinds.index(one.kind), budget_order(one.budget))):
        found.setdefault((one.kind, one.budget), []).append(one)
    for budget in sorted({one.budget for one in results}, key=budget_order):
        own = [one for one in results if one.budget == budget]
        methods = _on_every_set(own)
        shared = [one for one in own if one.method in methods]
        if len({one.kind for one in own}) > 1 and len({one.method for one in shared}) > 1:
            found[ALL_KINDS, budget] = shared
    return found


def standings(results: Sequence[SetScore]) -> list[Standing]:
    """Each method's mean, wins and mean rank, in each of the `groups`."""
    return [
        standing
        for (kind, budget), group in groups(results).items()
        for standing in _standings(kind, budget, group)
    ]


def critical_difference(methods: int, sets: int) -> float:
    """Mean ranks that lie further apart than this differ by Nemenyi's test."""
    with importing:
        from scipy.stats import studentized_range

    spread = studentized_range.ppf(LEVEL, methods, np.inf)
    return float(spread * np.sqrt(methods * (methods + 1) / (12 * sets)))


def _standings(kind: str, budget: str, group: list[SetScore]) -> list[Standing]:
    by_method = {
        name: [one for one in group if one.method == name] for name in _on_every_set(group)
    }
    # (methods, sets). Tied methods share their ranks.
    merits = np.array(
        [
            [METRICS[one.metric].direction * one.score.value for one in own]
            for own in by_method.values()
        ]
    ).round(12)
    ranks = 0.5 + ((merits > merits[:, None]) + (merits == merits[:, None]) / 2).sum(axis=1)
    name, *others = {one.metric for one in group}
    metric = name if not others and (METRICS[name].is_share or name in ("r2", "log_loss")) else None
    found = []
    for (method, own), own_ranks in zip(by_method.items(), ranks, strict=True):
        verdicts = [one.verdict for one in own]
        differences = [one.difference or Pooled(0.0, (0.0, 0.0)) for one in own]
        found.append(
            Standing(
                kind=kind,
                budget=budget,
                method=method,
                role=own[0].role,
                uses_labels=any(one.uses_labels for one in own),
                sets=len(own),
                metric=metric,
                score=over_sets([one.score for one in own]) if metric else None,
                difference=over_sets(differences) if metric else None,
                wins=verdicts.count(1),
                ties=verdicts.count(0),
                losses=verdicts.count(-1),
                mean_rank=float(own_ranks.mean()),
            )
        )
    return found


def _on_every_set(results: Sequence[SetScore]) -> list[str]:
    """The methods that ran on every set. A mean over fewer could not be compared with theirs."""
    sets, methods = {one.set for one in results}, [one.method for one in results]
    return [name for name in dict.fromkeys(methods) if methods.count(name) == len(sets)]


def _margins(estimates: Sequence[Estimate | Pooled]) -> Array:
    """(estimates, 2): how far each interval reaches down and up. NaN where there is none."""
    ends = np.array([one.interval or (np.nan, np.nan) for one in estimates])
    return np.asarray(np.abs(ends - np.array([[one.value] for one in estimates])))


def _around(value: float, margins: Array) -> Pooled:
    low, high = value - margins[0], value + margins[1]
    return Pooled(float(value), (float(low), float(high)) if np.isfinite(low + high) else None)
