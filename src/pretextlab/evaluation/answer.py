"""A result in two sentences: where self-supervision clearly helps, and where that ends.

The intervals behind the verdicts hold together over the learned methods (see `gains`), so the
method that gains most may be named. A pretext that was built from the training labels saves no
labels. It is the subject only where no method is free of labels, and is then called what it is.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pretextlab.evaluation.comparison import CONSTANT, CurvePoint
from pretextlab.evaluation.gains import Gain
from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.evaluation.standings import SetGain, budget_order

NOTHING_LEARNED = (
    "No learned method was scored, so there is no gain to state. The table compares the others."
)
MAX_NAMED_SETS = 3


@dataclass(frozen=True)
class BudgetNames:
    """Puts numbers of labels into words."""

    per_class: Mapping[int, int | None]
    """The budgets that were tried, rising. Each has its labels a class, if it was given so."""
    labelled: int
    """The number of all the labels."""

    def one(self, n_labels: int) -> str:
        return " ".join(self._count_and_unit(n_labels))

    def with_labels(self, budgets: Collection[int], *, open_end: bool = False) -> str:
        """Such as "with 10 to 50 and 500 labels", or with `open_end` "from 500 labels on"."""
        tried = list(self.per_class)
        if open_end and len(budgets) > 1 and sorted(budgets) == tried[-len(budgets) :]:
            return f"from {self.one(min(budgets))} on"
        ranges: list[list[int]] = []
        for previous, n_labels in zip([None, *tried], tried, strict=False):
            if n_labels in budgets and previous in budgets:
                ranges[-1].append(n_labels)
            elif n_labels in budgets:
                ranges.append([n_labels])
        spans: list[list[int]] = []
        for one in ranges:
            spans += [[one[0], one[-1]]] if len(one) > 2 else [[n_labels] for n_labels in one]
        named = [n_labels for span in spans for n_labels in span]
        words = {n_labels: self.one(n_labels) for n_labels in named}
        # Neighbours that share a unit name it once, after the last of them.
        for n_labels, following in pairwise(named):
            if self._is_per_class(n_labels) == self._is_per_class(following):
                words[n_labels] = self._count_and_unit(n_labels)[0]
        return f"with {listed(' to '.join(words[n] for n in span) for span in spans)}"

    def _is_per_class(self, n_labels: int) -> bool:
        return bool(self.per_class[n_labels]) and n_labels != self.labelled

    def _count_and_unit(self, n_labels: int) -> tuple[str, str]:
        if n_labels == self.labelled:
            return f"all {n_labels:,}", "labels"
        if per_class := self.per_class[n_labels]:
            return f"{per_class:,}", "label a class" if per_class == 1 else "labels a class"
        return f"{n_labels:,}", "labels"


def answer(gains: Sequence[Gain], curves: Sequence[CurvePoint], labelled: int) -> str:
    """The answer for one data set, which has `labelled` labels and at least one gain."""
    own = [gain for gain in gains if not gain.uses_labels] or gains
    per_class = {point.n_labels: point.per_class for point in curves}
    budgets = sorted({gain.n_labels for gain in own})
    names = BudgetNames({n_labels: per_class[n_labels] for n_labels in budgets}, labelled)
    has_baseline = any(point.role == "baseline" for point in curves)
    if winners := _winners(own):
        first = _where_it_helps(winners, own, names, has_baseline)
        return _sentences(first, _where_it_ends(winners, own, names))
    count, rival = _count_methods(own), _rival(own, has_baseline)
    if count == 1:
        claim = f"{own[0].features} ({_origin(own)}) does not clearly beat {rival}"
    else:
        claim = f"none of the {count} methods {_origin(own, several=True)} clearly beats {rival}"
    first = f"{names.with_labels(budgets)}, {claim} in {METRICS[own[0].metric].title}"
    return _sentences(first, _how_far_behind(own, gains, names))


def answer_over_sets(gains: Sequence[SetGain]) -> str:
    """The answer for several data sets. It names no method, since each set may have its own."""
    if not gains:
        return NOTHING_LEARNED
    own = [gain for gain in gains if not gain.uses_labels] or gains
    subject = f"a method {_origin(own)}"
    sets = list(dict.fromkeys(gain.set for gain in own))  # Others may have only baselines.
    best: dict[str, dict[str, SetGain]] = {}  # by budget and set
    for gain in sorted(own, key=lambda gain: (budget_order(gain.budget), gain.verdict, gain.gain)):
        best.setdefault(gain.budget, {})[gain.set] = gain

    def having(verdict: int, budget: str) -> list[SetGain]:
        return [gain for gain in best[budget].values() if gain.verdict == verdict]

    def where(verdict: int, budget: str) -> str:
        found = having(verdict, budget)
        on = found[0].set if len(sets) == 1 else f"{len(found)} of {len(best[budget])} sets"
        return f"on {on} with {budget}"

    budgets = list(best)
    worst = max(budgets, key=lambda budget: (len(having(-1, budget)), budget_order(budget)))
    worse = f"every such method is clearly worse {where(-1, worst)}" if having(-1, worst) else ""
    helped = [budget for budget in budgets if having(1, budget)]
    if not helped:
        on = f"on {sets[0]}" if len(sets) == 1 else f"on any of {len(sets)} sets"
        first = f"no method {_origin(own)} clearly beats the strongest baseline {on}"
        return _sentences(first, worse or "nor is the best of them clearly worse")
    named = list(dict.fromkeys([helped[0], helped[-1]]))
    first = f"{subject} clearly beats the strongest baseline {listed(where(1, b) for b in named)}"
    wins = [gain for budget in named for gain in having(1, budget)]
    if all(METRICS[gain.metric].is_share for gain in wins):
        first += f", by {_span(METRICS[wins[0].metric], [gain.gain for gain in wins])} points"
    without = [name for name in sets if not any(g.set == name and g.verdict > 0 for g in own)]
    if later := budgets[budgets.index(helped[-1]) + 1 :]:
        labels = f"with {later[0]}" if len(later) == 1 else f"from {later[0]} on"
        second = f"the gain ends there: {labels} no set shows a clear one"
    elif len(without) > MAX_NAMED_SETS:
        second = f"there is no clear gain on {len(without)} of the {len(sets)} sets"
    elif without:
        second = f"there is no clear gain on {listed(without)}"
    else:
        second = f"the gain has not ended with {helped[-1]}, the most that were tried"
    return _sentences(first, f"{second}, and {worse}" if worse else second)


def difference_with_interval(gain: Gain) -> str:
    """Such as "+3.1 points, 95% interval +1.0 to +5.2"."""
    metric = METRICS[gain.metric]
    gap = metric.shown_gap(gain.difference) + (" points" if metric.is_share else "")
    if gain.interval is None:
        return f"{gap}; too few rows or groups were scored for an interval"
    low, high = map(metric.shown_gap, gain.interval)
    return f"{gap}, 95% interval {low} to {high}"


def improvement(gain: Gain) -> float:
    """Its difference from the baseline, signed so that positive is better."""
    return METRICS[gain.metric].direction * gain.difference


def _winners(gains: Sequence[Gain]) -> dict[str, list[Gain]]:
    """Methods that together cover every budget with a clear gain, and their gains there.

    The method that gains most comes first, and each later one has only budgets that are left.
    """
    winners: dict[str, list[Gain]] = {}
    left = [gain for gain in gains if gain.verdict == "ahead"]
    while left:
        by_method: dict[str, list[Gain]] = {}
        for gain in left:
            by_method.setdefault(gain.features, []).append(gain)
        best = max(by_method.values(), key=lambda own: sum(map(improvement, own)))
        winners[best[0].features] = best
        left = [gain for gain in left if gain.n_labels not in _budgets(best)]
    return winners


def _where_it_helps(
    winners: Mapping[str, list[Gain]], gains: Sequence[Gain], names: BudgetNames, has_baseline: bool
) -> str:
    clear = [gain for own in winners.values() for gain in own]
    count, rival, amount = _count_methods(gains), _rival(clear, has_baseline), _amount(clear)
    several = _origin(gains, several=True)
    if len(winners) > 1:
        each = [f"{name} {names.with_labels(_budgets(own))}" for name, own in winners.items()]
        return f"methods {several} clearly beat {rival}, by {amount}: {listed(each)}"
    origin = f"one of {count} methods {several}" if count > 1 else _origin(gains)
    if len(clear) == 1 and clear[0].interval:
        amount += f" (95% interval {_span(METRICS[clear[0].metric], clear[0].interval)})"
    budgets = names.with_labels(_budgets(clear))
    return f"{budgets}, {clear[0].features} ({origin}) clearly beats {rival}, by {amount}"


def _where_it_ends(
    winners: Mapping[str, list[Gain]], gains: Sequence[Gain], names: BudgetNames
) -> str:
    """It follows the method that has the clear gain with the most labels."""
    if len(names.per_class) == 1:
        return "no other number of labels was tried"
    helped = _budgets(gain for own in winners.values() for gain in own)
    last = max(helped)
    method = next(name for name, own in winners.items() if last in _budgets(own))
    others = [gain for gain in gains if gain.features == method and gain.n_labels not in helped]
    behind = [gain for gain in others if gain.verdict == "behind"]
    later = [n_labels for n_labels in names.per_class if n_labels > last]
    if not any(gain.n_labels > last for gain in others):
        later = []  # Others were scored with more labels, but that says nothing of this method.
    clauses = []
    if unclear := [n_labels for n_labels in later if n_labels not in _budgets(behind)]:
        clauses.append(f"{names.with_labels(unclear, open_end=True)} there is no clear gain")
    if behind:
        budgets = names.with_labels(_budgets(behind), open_end=True)
        amount = _amount(behind, name_metric=False)
        clauses.append(f"{budgets} {method} is clearly worse, by {amount}")
    if later:
        return f"the gain ends there: {', and '.join(clauses)}"
    most = "" if last == names.labelled else ", the most that it was scored with"
    return ", but ".join([f"the gain still holds with {names.one(last)}{most}", *clauses])


def _how_far_behind(own: Sequence[Gain], every: Sequence[Gain], names: BudgetNames) -> str:
    """The second sentence where none of `own` is clearly ahead. Others of `every` may be."""
    clauses, is_alone = [], _count_methods(own) == 1
    not_behind = [gain for gain in own if gain.verdict != "behind"]
    if behind := [n_labels for n_labels in names.per_class if n_labels not in _budgets(not_behind)]:
        nearest = [max((g for g in own if g.n_labels == n), key=improvement) for n in behind]
        budgets = names.with_labels(behind, open_end=len(behind) < len(names.per_class))
        who = "it" if is_alone else "even the best of them"
        clauses.append(
            f"{budgets} {who} is clearly worse, by {_amount(nearest, name_metric=False)}"
        )
    if with_labels := _winners(every):
        clauses.append(
            f"a pretext that used all the training labels, such as that of "
            f"{next(iter(with_labels))}, does give a clear gain"
        )
    if clauses:
        return "; ".join(clauses)
    best = max(not_behind, key=improvement)
    whose = "its best difference is" if is_alone else f"the best difference is {best.features}'s,"
    return f"{whose} with {names.one(best.n_labels)}: {difference_with_interval(best)}"


def _origin(gains: Sequence[Gain | SetGain], *, several: bool = False) -> str:
    if not gains[0].uses_labels:
        return "learned without labels"
    return f"whose {'pretexts' if several else 'pretext'} used all the training labels"


def _rival(gains: Sequence[Gain], has_baseline: bool) -> str:
    if not has_baseline:
        return f"the only baseline ({CONSTANT})"
    name, *others = {gain.against for gain in gains}
    return "the strongest baseline" if others else f"the strongest baseline ({name})"


def _amount(gains: Sequence[Gain], *, name_metric: bool = True) -> str:
    """The size of the differences, such as "2.5 to 10.4 points of accuracy" or "0.31 in MAE"."""
    metric = METRICS[gains[0].metric]
    span = _span(metric, [gain.difference for gain in gains])
    if metric.is_share:
        return f"{span} points of {metric.title}" if name_metric else f"{span} points"
    return f"{span} in {metric.title}" if name_metric else span


def _span(metric: Metric, differences: Iterable[float]) -> str:
    """The smallest and the largest of `differences`, which have the same sign, without it."""
    sizes = sorted(map(abs, differences))
    return " to ".join(dict.fromkeys(metric.shown_gap(end, "") for end in (sizes[0], sizes[-1])))


def _budgets(gains: Iterable[Gain]) -> set[int]:
    return {gain.n_labels for gain in gains}


def _count_methods(gains: Sequence[Gain]) -> int:
    return len({gain.features for gain in gains})


def listed(parts: Iterable[str]) -> str:
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last


def _sentences(*sentences: str) -> str:
    """Each starts with a word of ours, never with a name, and so may be capitalised."""
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)
