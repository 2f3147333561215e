"""The details of an experiment's result in sentences. They follow its `answer` in the report."""

from collections.abc import Sequence

from pretextlab.evaluation.answer import difference_with_interval, improvement, listed
from pretextlab.evaluation.comparison import CONSTANT, CurvePoint, MethodComparison
from pretextlab.evaluation.gains import Gain
from pretextlab.evaluation.metrics import METRICS
from pretextlab.evaluation.standings import labels_a_class

VERDICTS = {"ahead": "clearly better", "unclear": "no clear difference", "behind": "clearly worse"}


def conclude(comparison: MethodComparison, gains: Sequence[Gain]) -> list[str]:
    """Paragraphs, first for the most labels and then for fewer, with the scores and the intervals.

    Where no method is learned, the first paragraph is two sentences that compare the others.
    """
    free, built = ([g for g in gains if g.uses_labels == uses] for uses in (False, True))
    paragraphs = _claims(comparison, free, "without labels") if free else []
    if built:
        claims = _claims(comparison, built, "from pairs built with labels")
        fewest = min(gain.n_labels for gain in built)
        caveat = (
            "Such a pretext uses all the training labels, so this tests the theory and does not "
            f"show that {fewest} labels suffice."
        )
        paragraphs.append(" ".join([*claims, caveat]))
    return [*(paragraphs or [_only_baselines(comparison)]), *_stopped_early(comparison, gains)]


def best_and_baseline(best: CurvePoint, others: Sequence[CurvePoint]) -> str:
    """A clause on a sweep's choice, beside the strongest baseline among `others`."""
    metric = METRICS[best.metric]
    built = ", from a pretext that used all the training labels," if best.uses_labels else ""
    text = f"{best.features}{built} has {metric.title} {metric.shown(best.mean)}"
    baselines = [point for point in others if point.role == "baseline"]
    if best in baselines or not baselines:
        return text
    rival = max(baselines, key=lambda point: metric.direction * point.mean)
    return f"{text} against {metric.shown(rival.mean)} for {rival.features}, the strongest baseline"


def _claims(comparison: MethodComparison, gains: list[Gain], how: str) -> list[str]:
    """A sentence on the best method at the most labels, and one on what fewer labels change."""
    metric = comparison.scorer.main
    budgets = {gain.n_labels for gain in gains}
    most = comparison.headline if comparison.headline in budgets else max(budgets)
    best = _best([gain for gain in gains if gain.n_labels == most])
    rivals = sum(gain.n_labels == most for gain in gains)
    among = f"the best of {rivals} methods learned" if rivals > 1 else "learned"
    at_most_labels = (
        f"With {_labels(comparison, most)}, {best.features}, {among} {how}, has {metric.title} "
        f"{_against(comparison, best)}: {VERDICTS[best.verdict]} "
        f"({difference_with_interval(best)})."
    )
    fewer = [gain for gain in gains if gain.n_labels < most]
    if not fewer:
        return [at_most_labels]
    ahead = [gain for gain in fewer if gain.verdict == "ahead"]
    if not ahead:
        who = "none of them is" if rivals > 1 else "it is not"
        return [
            at_most_labels,
            f"With fewer labels {who} clearly better than the strongest baseline.",
        ]
    first = _best([gain for gain in ahead if gain.n_labels == min(g.n_labels for g in ahead)])
    own = [gain for gain in fewer if gain.features == first.features]
    sentence = (
        f"With fewer labels, {first.features} is clearly better at {_budgets(own, 'ahead')}: with "
        f"{_labels(comparison, first.n_labels)} it has {_scores(first)} "
        f"({difference_with_interval(first)})."
    )
    if any(gain.verdict == "behind" for gain in own):
        sentence += f" It is clearly worse at {_budgets(own, 'behind')}."
    return [at_most_labels, sentence]


def _only_baselines(comparison: MethodComparison) -> str:
    metric, n_labels = comparison.scorer.main, comparison.headline
    names = comparison.named("baseline", n_labels) or list(comparison.at(n_labels))
    best = comparison.best(names, metric.name, n_labels)
    own, guess = (metric.shown(comparison.mean(n, metric.name, n_labels)) for n in (best, CONSTANT))
    return (
        f"With {_labels(comparison, n_labels)}, {best} has the best {metric.title}, {own} against "
        f"{guess} for {CONSTANT}. The spec has no learned method to compare with it."
    )


def _stopped_early(comparison: MethodComparison, gains: Sequence[Gain]) -> list[str]:
    """A sentence for each method that stops short of the most labels, as a costly network may."""
    metric, sentences = comparison.scorer.main, []
    for name, method in comparison.methods.items():
        if method.role == "control" or comparison.headline in method.curve:
            continue
        last = max(method.curve)
        there = [gain for gain in gains if gain.n_labels == last]
        own = next((gain for gain in there if gain.features == name), None)
        start = f"{name} was scored up to {_labels(comparison, last)}, where it has {metric.title}"
        if own:
            sentences.append(f"{start} {_against(comparison, own)}: {VERDICTS[own.verdict]}.")
        elif there:
            rival = _best([gain for gain in there if not gain.uses_labels] or there)
            score = metric.shown(comparison.mean(name, metric.name, last))
            sentences.append(
                f"{start} {score} against {metric.shown(rival.score)} for {rival.features}."
            )
    return [" ".join(sentences)] if sentences else []


def _best(gains: list[Gain]) -> Gain:
    return max(gains, key=improvement)


def _labels(comparison: MethodComparison, n_labels: int) -> str:
    labels = comparison.scorer.labels
    if n_labels == len(labels.train):
        return f"all {n_labels} labels" + (" (cross-validated)" if labels.cross_validated else "")
    per_class = next(iter(comparison.at(n_labels).values())).budget.per_class
    if per_class:
        return f"{labels_a_class(per_class)} ({n_labels} in all)"
    return f"{n_labels} labels"


def _scores(gain: Gain) -> str:
    shown = METRICS[gain.metric].shown
    return f"{shown(gain.score)} against {shown(gain.baseline)} for {gain.against}"


def _against(comparison: MethodComparison, gain: Gain) -> str:
    if gain.against != CONSTANT:
        return f"{_scores(gain)}, the strongest baseline"
    has_others = comparison.named("baseline", gain.n_labels)
    return f"{_scores(gain)}, {'which no baseline beats' if has_others else 'the only baseline'}"


def _budgets(gains: list[Gain], verdict: str) -> str:
    return listed(str(gain.n_labels) for gain in gains if gain.verdict == verdict)
