"""A benchmark's table, in a block for each kind of data and budget, and the answer in words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter

from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.evaluation.standings import (
    ALL_KINDS,
    Pooled,
    SetScore,
    Standing,
    critical_difference,
    groups,
    standings,
)
from pretextlab.reporting.tables import TextTable

FEWEST_SETS_TO_TEST = 5
KINDS = {"table": "tables", "image": "images", ALL_KINDS: "all sets"}
LEGEND = (
    "Margins are those of 95% intervals, which include the test rows, the draws of labels "
    "and the seeds. Under each set stands the paired difference from its strongest baseline; a win "
    "or a loss is one whose interval excludes 0. The interval of a mean is for these sets, not for "
    "others like them."
)
USES_LABELS = " * The pretext was built from all the training labels."


@dataclass(frozen=True)
class Line:
    label: str
    cells: list[str]
    best: frozenset[int] = frozenset()
    """Positions among `cells`."""
    is_difference: bool = False
    verdicts: tuple[int, ...] = ()


@dataclass(frozen=True)
class TableSection:
    title: str
    methods: list[str]
    sets: list[Line]
    totals: list[Line]
    caption: str


def blocks(results: Sequence[SetScore]) -> list[TableSection]:
    overall = standings(results)
    return [
        _block(kind, budget, group, [s for s in overall if (s.kind, s.budget) == (kind, budget)])
        for (kind, budget), group in groups(results).items()
    ]


def text_tables(rows: list[dict[str, Any]]) -> list[TextTable]:
    """From a summary's `results`. To fit a terminal, methods are rows and sets show only scores."""
    tables = []
    for block in blocks(TypeAdapter(list[SetScore]).validate_python(rows)):
        lines = block.sets
        if block.totals:
            scores = [line for line in lines if not line.is_difference]
            lines = [replace(one, cells=[c.partition(" ")[0] for c in one.cells]) for one in scores]
        lines = lines + block.totals
        columns = zip(block.methods, *(line.cells for line in lines), strict=True)
        header = ["", *(line.label for line in lines)]
        tables.append(TextTable(block.title, header, list(map(list, columns)), block.caption))
    return tables


def legend(results: Sequence[SetScore]) -> str:
    return LEGEND + USES_LABELS * any(one.uses_labels for one in results)


def marked(one: SetScore | Standing) -> str:
    return one.method + " *" * one.uses_labels


def group_title(kind: str, budget: str) -> str:
    return f"{KINDS.get(kind, kind).capitalize()}, {budget}"


def conclusion(results: Sequence[SetScore]) -> list[str]:
    """A sentence for each kind of data and budget, on the learned method that ranks best."""
    overall, sentences = standings(results), []
    for kind, budget in groups(results):
        own = [one for one in overall if (one.kind, one.budget) == (kind, budget)]
        if kind == ALL_KINDS or not own:
            continue
        learned = [one for one in own if one.role == "learned"]
        best = min(learned or own, key=lambda one: (one.uses_labels, one.mean_rank))
        counts = f"{best.wins} won, {best.ties} tied, {best.losses} lost"
        if not learned:
            said = f"has the best mean rank, {best.mean_rank:.1f}; no learned method ran"
        elif best.metric and best.difference:
            metric = METRICS[best.metric]
            gap = f"{_gap(metric, best.difference)}{' points of' * metric.is_share} {metric.title}"
            said = f"against each set's strongest baseline: {gap} ({counts})"
        else:
            said = f"against each set's strongest baseline: {counts}"
        caveat = ", built from all the training labels," * best.uses_labels
        sentences.append(f"{group_title(kind, budget)}: {best.method}{caveat} {said}.")
    return sentences


def _block(kind: str, budget: str, group: list[SetScore], overall: list[Standing]) -> TableSection:
    methods = {one.method: marked(one) for one in group}
    metrics = {one.metric for one in group}
    lines: list[Line] = []
    sets = list(dict.fromkeys(one.set for one in group))
    for name in sets if kind != ALL_KINDS else ():
        own = {one.method: one for one in group if one.set == name}
        lines += _set_lines([own.get(method) for method in methods], len(metrics) > 1)
    by_method = {one.method: one for one in overall}
    totals, caption = [], ""
    if len(sets) > 1 and overall:
        totals = _total_lines([by_method.get(method) for method in methods])
    if len(sets) >= FEWEST_SETS_TO_TEST and len(overall) > 2:
        apart = critical_difference(len(overall), len(sets))
        caption = f"Mean ranks more than {apart:.1f} apart differ by Nemenyi's test at 5%."
    measure = f": {METRICS[metrics.pop()].title}" if len(metrics) == 1 else ""
    return TableSection(
        group_title(kind, budget) + measure, [*methods.values()], lines, totals, caption
    )


def _set_lines(row: list[SetScore | None], name_metric: bool) -> list[Line]:
    first = next(filter(None, row))
    metric = METRICS[first.metric]
    scores = [one.score if one else None for one in row]
    return [
        _score_line(first.set + f" ({metric.title})" * name_metric, metric, scores),
        _difference_line(
            f"vs {first.baseline}", metric, [one.difference if one else None for one in row]
        ),
    ]


def _total_lines(row: list[Standing | None]) -> list[Line]:
    first, lines = next(filter(None, row)), []
    if first.metric:
        metric = METRICS[first.metric]
        lines = [
            _score_line("Mean", metric, [one.score if one else None for one in row]),
            _difference_line(
                "vs the strongest", metric, [one.difference if one else None for one in row]
            ),
        ]
    counts = [f"{one.wins}/{one.ties}/{one.losses}" if one else "" for one in row]
    ranks = [f"{one.mean_rank:.2f}" if one else "" for one in row]
    best = _best([-one.mean_rank if one else None for one in row])
    return [*lines, Line("Wins/ties/losses", counts), Line("Mean rank", ranks, best)]


def _score_line(label: str, metric: Metric, scores: list[Pooled | None]) -> Line:
    cells = [
        metric.shown(one.value).rstrip("%") + _margin(metric, one) if one else "" for one in scores
    ]
    return Line(
        label, cells, _best([metric.direction * one.value if one else None for one in scores])
    )


def _difference_line(label: str, metric: Metric, differences: list[Pooled | None]) -> Line:
    cells = [_gap(metric, one) if one else "" for one in differences]
    verdicts = tuple(metric.direction * one.sign() if one else 0 for one in differences)
    return Line(label, cells, is_difference=True, verdicts=verdicts)


def _best(merits: list[float | None]) -> frozenset[int]:
    top = max(merit for merit in merits if merit is not None)
    return frozenset(at for at, merit in enumerate(merits) if merit == top)


def _gap(metric: Metric, difference: Pooled) -> str:
    return metric.shown_gap(difference.value) + _margin(metric, difference)


def _margin(metric: Metric, estimate: Pooled) -> str:
    if estimate.interval is None:
        return ""
    down, up = (abs(end - estimate.value) for end in estimate.interval)
    if max(down, up) > 1.5 * min(down, up):
        return f" +{metric.shown_gap(up, '')}/-{metric.shown_gap(down, '')}"
    return f" ± {metric.shown_gap(max(down, up), '')}"
