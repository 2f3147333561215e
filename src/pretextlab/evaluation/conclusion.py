"""The result of an experiment in plain sentences, first for the labels that the user has."""

from collections.abc import Sequence

from pretextlab.evaluation.comparison import CONSTANT, MethodComparison
from pretextlab.evaluation.gains import Gain
from pretextlab.evaluation.metrics import METRICS

VERDICTS = {"ahead": "clearly better", "unclear": "no clear difference", "behind": "clearly worse"}


def conclude(contest: MethodComparison, gains: Sequence[Gain]) -> list[str]:
    """Paragraphs, of which the first is the answer."""
    free, built = ([g for g in gains if g.uses_labels == uses] for uses in (False, True))
    paragraphs = _claims(contest, free, "without labels") if free else []
    if built:
        claims = _claims(contest, built, "from pairs built with labels")
        fewest = min(gain.n_labels for gain in built)
        caveat = (
            "Such a pretext uses all the training labels, so this tests the theory and does not "
            f"show that {fewest} labels suffice."
        )
        paragraphs.append(" ".join([*claims, caveat]))
    return [*(paragraphs or [_only_baselines(contest)]), *_stopped_early(contest, gains)]


def _claims(contest: MethodComparison, gains: list[Gain], how: str) -> list[str]:
    """The best method at the headline budget, and then what fewer labels change."""
    metric = contest.scorer.main
    budgets = {gain.n_labels for gain in gains}
    most = contest.headline if contest.headline in budgets else max(budgets)
    best = _best([gain for gain in gains if gain.n_labels == most])
    rivals = sum(gain.n_labels == most for gain in gains)
    among = f"the best of {rivals} methods learned" if rivals > 1 else "learned"
    answer = (
        f"With {_labels(contest, most)}, {best.features}, {among} {how}, has {metric.title} "
        f"{_against(contest, best)}: {VERDICTS[best.verdict]} ({_gap(best)})."
    )
    fewer = [gain for gain in gains if gain.n_labels < most]
    if not fewer:
        return [answer]
    ahead = [gain for gain in fewer if gain.verdict == "ahead"]
    if not ahead:
        who = "none of them is" if rivals > 1 else "it is not"
        return [answer, f"With fewer labels {who} clearly better than the strongest baseline."]
    first = _best([gain for gain in ahead if gain.n_labels == min(g.n_labels for g in ahead)])
    own = [gain for gain in fewer if gain.features == first.features]
    sentence = (
        f"With fewer labels, {first.features} is clearly better at {_budgets(own, 'ahead')}: with "
        f"{_labels(contest, first.n_labels)} it has {_scores(first)} ({_gap(first)})."
    )
    behind = _budgets(own, "behind")
    return [answer, sentence + f" It is clearly worse at {behind}." * bool(behind)]


def _only_baselines(contest: MethodComparison) -> str:
    metric, n_labels = contest.scorer.main, contest.headline
    names = contest.named("baseline", n_labels) or list(contest.at(n_labels))
    best = contest.best(names, metric.name, n_labels)
    own, guess = (metric.shown(contest.mean(n, metric.name, n_labels)) for n in (best, CONSTANT))
    return (
        f"With {_labels(contest, n_labels)}, {best} has the best {metric.title}, {own} against "
        f"{guess} for {CONSTANT}. The spec has no learned method to compare with it."
    )


def _stopped_early(contest: MethodComparison, gains: Sequence[Gain]) -> list[str]:
    """A sentence for each method that lacks the headline budget, as a costly network may."""
    metric, sentences = contest.scorer.main, []
    for name, method in contest.methods.items():
        if method.role == "control" or contest.headline in method.curve:
            continue
        last = max(method.curve)
        there = [gain for gain in gains if gain.n_labels == last]
        own = next((gain for gain in there if gain.features == name), None)
        start = f"{name} was scored up to {_labels(contest, last)}, where it has {metric.title}"
        if own:
            sentences.append(f"{start} {_against(contest, own)}: {VERDICTS[own.verdict]}.")
        elif there:
            rival = _best([gain for gain in there if not gain.uses_labels] or there)
            score = metric.shown(contest.mean(name, metric.name, last))
            sentences.append(
                f"{start} {score} against {metric.shown(rival.score)} for {rival.features}."
            )
    return [" ".join(sentences)] if sentences else []


def _best(gains: list[Gain]) -> Gain:
    return max(gains, key=lambda gain: METRICS[gain.metric].direction * gain.difference)


def _labels(contest: MethodComparison, n_labels: int) -> str:
    labels = contest.scorer.labels
    if n_labels == len(labels.train):
        return f"all {n_labels} labels" + " (cross-validated)" * labels.cross_validated
    per_class = next(iter(contest.at(n_labels).values())).budget.per_class
    if per_class:
        return f"{per_class} label{'s' * (per_class > 1)} a class ({n_labels} in all)"
    return f"{n_labels} labels"


def _scores(gain: Gain) -> str:
    shown = METRICS[gain.metric].shown
    return f"{shown(gain.score)} against {shown(gain.baseline)} for {gain.against}"


def _against(contest: MethodComparison, gain: Gain) -> str:
    if gain.against != CONSTANT:
        return f"{_scores(gain)}, the strongest baseline"
    has_others = contest.named("baseline", gain.n_labels)
    return f"{_scores(gain)}, {'which no baseline beats' if has_others else 'the only baseline'}"


def _gap(gain: Gain) -> str:
    metric = METRICS[gain.metric]
    gap = metric.shown_gap(gain.difference) + " points" * metric.is_share
    if gain.interval is None:
        return f"{gap}; too few rows or groups were scored for an interval"
    low, high = map(metric.shown_gap, gain.interval)
    return f"{gap}, 95% interval {low} to {high}"


def _budgets(gains: list[Gain], verdict: str) -> str:
    counts = [str(gain.n_labels) for gain in gains if gain.verdict == verdict]
    return " and ".join(filter(None, [", ".join(counts[:-1]), *counts[-1:]]))
