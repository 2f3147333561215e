"""Each learned method against the strongest baseline, at every budget."""

from dataclasses import dataclass
from typing import Literal

from pretextlab.evaluation.comparison import Interval, MethodComparison

Verdict = Literal["ahead", "unclear", "behind"]
VERDICTS: dict[int, Verdict] = {1: "ahead", 0: "unclear", -1: "behind"}


@dataclass(frozen=True)
class Gain:
    """The learned method `features` against the strongest baseline, `against`, at one budget."""

    features: str
    uses_labels: bool
    against: str
    metric: str
    n_labels: int
    score: float
    """Like `baseline`, the mean over the draws that both have."""
    baseline: float
    difference: float
    interval: Interval
    verdict: Verdict


def gains(comparison: MethodComparison) -> list[Gain]:
    """Return the gain of each learned method at each budget.

    The intervals allow for the number of comparisons: those at the headline budget hold
    simultaneously, and so do those at all other budgets. Methods that were built from the training
    labels are treated in the same way, apart from the others.
    """
    others = [n_labels for n_labels in comparison.budgets if n_labels != comparison.headline]
    found = [
        gain
        for uses_labels in (False, True)
        for budgets in ([comparison.headline], others)
        for gain in _simultaneous_gains(comparison, uses_labels, budgets)
    ]
    order = list(comparison.methods)
    return sorted(found, key=lambda gain: (order.index(gain.features), gain.n_labels))


def _simultaneous_gains(
    comparison: MethodComparison, uses_labels: bool, budgets: list[int]
) -> list[Gain]:
    metric, replicates = comparison.scorer.main, comparison.replicates
    reported, unreported = [], []
    for n_labels in budgets:
        learned = comparison.named("learned", n_labels)
        learned = [name for name in learned if comparison.methods[name].uses_labels == uses_labels]
        if learned:
            baselines = comparison.baselines(n_labels)
            strongest = comparison.best(baselines, metric.name, n_labels)
            best = comparison.best(learned, metric.name, n_labels)
            reported += [(name, strongest, n_labels) for name in learned]
            # The strongest baseline was picked on the same rows, so the others count as well.
            unreported += [(best, name, n_labels) for name in baselines if name != strongest]
    pairs = [
        (replicates(name, metric.name, at), replicates(other, metric.name, at))
        for name, other, at in reported + unreported
    ]
    estimates = comparison.scorer.jackknife.differences(metric, pairs)
    return [
        Gain(
            name,
            uses_labels,
            against,
            metric.name,
            n_labels,
            float(own[: len(other), 0].mean()),
            float(other[: len(own), 0].mean()),
            estimate.value,
            estimate.interval,
            VERDICTS[metric.direction * estimate.sign()],
        )
        for (name, against, n_labels), (own, other), estimate in zip(
            reported, pairs, estimates, strict=False
        )
    ]
