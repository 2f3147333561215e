"""The runs of one data set with several seeds, reduced to a result for each method and budget."""

from collections.abc import Sequence

import numpy as np

from pretextlab.evaluation.comparison import CONSTANT, MethodComparison
from pretextlab.evaluation.standings import Pooled, SetScore, over_seeds

CONSTANT_NAME = "constant guess"


def results_of(name: str, kind: str, contests: Sequence[MethodComparison]) -> list[SetScore]:
    """`contests` holds the same methods under the same metric, one for each seed."""
    named = [_named_budgets(contest) for contest in contests]
    return [
        result
        for budget in named[0]
        if all(budget in own for own in named)
        for result in _at_budget(
            name,
            kind,
            budget,
            [(one, own[budget]) for one, own in zip(contests, named, strict=True)],
        )
    ]


def _named_budgets(contest: MethodComparison) -> dict[str, int]:
    """By names that sets and seeds share, although their numbers of labels differ."""
    named = {}
    for n_labels in contest.budgets:
        per_class = next(iter(contest.at(n_labels).values())).budget.per_class
        if per_class:
            named[f"{per_class} label{'s' * (per_class > 1)} a class"] = n_labels
        else:
            count = "all" if n_labels == len(contest.scorer.labels.train) else n_labels
            named[f"{count} labels"] = n_labels
    return named


def _at_budget(
    name: str, kind: str, budget: str, runs: list[tuple[MethodComparison, int]]
) -> list[SetScore]:
    first, n_labels = runs[0]
    metric, baselines = first.scorer.main, first.baselines(n_labels)
    learned = first.named("learned", n_labels)
    methods = [CONSTANT, *baselines[:-1], *first.named("control", n_labels), *learned]

    def merit(method: str) -> float:
        return metric.direction * float(np.mean([c.mean(method, metric.name, n) for c, n in runs]))

    def score(method: str) -> Pooled:
        return over_seeds(
            [
                contest.scorer.jackknife.scores(
                    metric, [contest.replicates(method, metric.name, n)]
                )[0]
                for contest, n in runs
            ]
        )

    strongest = max(baselines, key=merit)
    others = [method for method in methods if method not in (strongest, *learned)]
    differences = _together(runs, [(method, strongest) for method in others])
    if learned:
        # The strongest baseline was picked on the same rows, and that counts too.
        best = max(learned, key=merit)
        weighed = [(best, method) for method in baselines if method != strongest]
        differences |= _together(runs, [(method, strongest) for method in learned] + weighed)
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


def _together(
    runs: list[tuple[MethodComparison, int]], pairs: list[tuple[str, str]]
) -> dict[tuple[str, str], Pooled]:
    """The first of each pair minus the second, with intervals that hold together."""
    if not pairs:
        return {}
    by_seed = []
    for contest, n_labels in runs:
        metric = contest.scorer.main
        replicates = [
            (
                contest.replicates(one, metric.name, n_labels),
                contest.replicates(other, metric.name, n_labels),
            )
            for one, other in pairs
        ]
        by_seed.append(contest.scorer.jackknife.differences(metric, replicates))
    return {pair: over_seeds([own[at] for own in by_seed]) for at, pair in enumerate(pairs)}


def _shown(method: str) -> str:
    return CONSTANT_NAME if method == CONSTANT else method
