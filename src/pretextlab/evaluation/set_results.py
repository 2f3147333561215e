"""The runs of one data set with several seeds, reduced to a result for each method and budget."""

from collections.abc import Sequence

import numpy as np

from pretextlab.evaluation.comparison import CONSTANT, MethodComparison
from pretextlab.evaluation.standings import Pooled, SetScore, named_budgets, over_seeds

CONSTANT_NAME = "constant guess"


def results_of(name: str, kind: str, by_seed: Sequence[MethodComparison]) -> list[SetScore]:
    """The results of the set `name`. Each of `by_seed` has the same methods and metric."""
    named = [named_budgets(comparison) for comparison in by_seed]
    return [
        result
        for budget in named[0]
        if all(budget in own for own in named)
        for result in _at_budget(
            name,
            kind,
            budget,
            [(one, own[budget]) for one, own in zip(by_seed, named, strict=True)],
        )
    ]


def _at_budget(
    name: str, kind: str, budget: str, runs: list[tuple[MethodComparison, int]]
) -> list[SetScore]:
    """`runs` holds each seed's comparison, and its number of labels at this budget."""
    first, n_labels = runs[0]
    metric, baselines = first.scorer.main, first.baselines(n_labels)
    learned = first.named("learned", n_labels)
    methods = [CONSTANT, *baselines[:-1], *first.named("control", n_labels), *learned]

    def signed_mean(method: str) -> float:
        return metric.direction * float(np.mean([c.mean(method, metric.name, n) for c, n in runs]))

    def score(method: str) -> Pooled:
        return over_seeds(
            [
                comparison.scorer.jackknife.scores(
                    metric, [comparison.replicates(method, metric.name, n)]
                )[0]
                for comparison, n in runs
            ],
            metric.name,
        )

    strongest = max(baselines, key=signed_mean)
    others = [method for method in methods if method not in (strongest, *learned)]
    differences = _joint_differences(runs, [(method, strongest) for method in others])
    if learned:
        # The strongest baseline was picked on the same rows, and that counts too.
        best = max(learned, key=signed_mean)
        weighed = [(best, method) for method in baselines if method != strongest]
        differences |= _joint_differences(
            runs, [(method, strongest) for method in learned] + weighed
        )
    return [
        SetScore(
            set=name,
            kind=kind,
            budget=budget,
            n_labels=n_labels,
            method=_shown(method),
            role="baseline" if method == CONSTANT else first.methods[method].role,
            uses_labels=method != CONSTANT and first.methods[method].uses_labels,
            metric=metric.name,
            seeds=len(runs),
            score=score(method),
            baseline=_shown(strongest),
            difference=differences.get((method, strongest)),
        )
        for method in methods
    ]


def _joint_differences(
    runs: list[tuple[MethodComparison, int]], pairs: list[tuple[str, str]]
) -> dict[tuple[str, str], Pooled]:
    """The first of each pair minus the second, with intervals that hold together."""
    if not pairs:
        return {}
    estimates = []
    for comparison, n_labels in runs:
        metric = comparison.scorer.main
        replicates = [
            (
                comparison.replicates(one, metric.name, n_labels),
                comparison.replicates(other, metric.name, n_labels),
            )
            for one, other in pairs
        ]
        estimates.append(comparison.scorer.jackknife.differences(metric, replicates))
    return {pair: over_seeds([own[at] for own in estimates]) for at, pair in enumerate(pairs)}


def _shown(method: str) -> str:
    return CONSTANT_NAME if method == CONSTANT else method
