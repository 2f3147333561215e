"""A benchmark's table, in a block for each kind of data and budget, and each block in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field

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
from pretextlab.reporting.curve_tables import USES_LABELS, starred
from pretextlab.reporting.tables import CellStyle, TextTable

FEWEST_SETS_TO_TEST = 5
KINDS = {"table": "tables", "image": "images", ALL_KINDS: "all sets"}
LEGEND = (
    "Margins are those of 95% intervals, which include the test rows, the draws of labels "
    "and the seeds. Under each set stands the paired difference from its strongest baseline; a win "
    "or a loss is one whose interval excludes 0. The interval of a mean is for these sets, not for "
    "others like them."
)


@dataclass(frozen=True)
class TableRow:
    label: str
    cells: list[str]
    """One for each method."""
    styles: dict[int, CellStyle] = field(default_factory=dict)
    """By position among `cells`."""
    is_difference: bool = False


@dataclass(frozen=True)
class TableBlock:
    """The results on one kind of data at one budget."""

    title: str
    methods: list[str]
    sets: list[TableRow]
    """For each set, its scores and then their differences from its strongest baseline."""
    totals: list[TableRow]
    caption: str

    def full_table(self) -> TextTable:
        """With a column for each method."""
        rows = self.sets + self.totals
        styles: dict[tuple[int, int], CellStyle] = {}
        for at, row in enumerate(rows):
            styles |= {(at, 1 + column): style for column, style in row.styles.items()}
            if row.is_difference:
                styles[at, 0] = "minor"
        if self.totals:
            styles[len(self.sets), 0] = "total"
        cells = [[row.label, *row.cells] for row in rows]
        return TextTable(self.title, ["Set", *self.methods], cells, self.caption, styles)

    def narrow_table(self) -> TextTable:
        """To fit a terminal: a row for each method, and of several sets only the bare scores."""
        rows = self.sets
        if self.totals:
            rows = [
                TableRow(row.label, [cell.partition(" ")[0] for cell in row.cells])
                for row in rows
                if not row.is_difference
            ]
        rows = rows + self.totals
        columns = zip(self.methods, *(row.cells for row in rows), strict=True)
        header = ["", *(row.label for row in rows)]
        return TextTable(self.title, header, list(map(list, columns)), self.caption)


def table_blocks(results: Sequence[SetScore]) -> list[TableBlock]:
    overall = standings(results)
    return [
        _block(kind, budget, group, [s for s in overall if (s.kind, s.budget) == (kind, budget)])
        for (kind, budget), group in groups(results).items()
    ]


def legend(results: Sequence[SetScore]) -> str:
    return f"{LEGEND} {USES_LABELS}" if any(one.uses_labels for one in results) else LEGEND


def method_name(result: SetScore | Standing) -> str:
    return starred(result.method, result.uses_labels)


def block_title(kind: str, budget: str) -> str:
    return f"{KINDS.get(kind, kind).capitalize()}, {budget}"


def block_sentences(results: Sequence[SetScore]) -> list[str]:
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
            unit = f"points of {metric.title}" if metric.is_share else metric.title
            gap = f"{_difference(metric, best.difference)} {unit}"
            said = f"against each set's strongest baseline: {gap} ({counts})"
        else:
            said = f"against each set's strongest baseline: {counts}"
        caveat = ", built from all the training labels," if best.uses_labels else ""
        sentences.append(f"{block_title(kind, budget)}: {best.method}{caveat} {said}.")
    return sentences


def _block(kind: str, budget: str, group: list[SetScore], overall: list[Standing]) -> TableBlock:
    methods = {one.method: method_name(one) for one in group}
    metrics = {one.metric for one in group}
    sets = list(dict.fromkeys(one.set for one in group))
    rows: list[TableRow] = []
    for name in sets if kind != ALL_KINDS else ():
        own = {one.method: one for one in group if one.set == name}
        rows += _set_rows([own.get(method) for method in methods], len(metrics) > 1)
    by_method = {one.method: one for one in overall}
    totals, caption = [], ""
    if len(sets) > 1 and overall:
        totals = _total_rows([by_method.get(method) for method in methods])
    if len(sets) >= FEWEST_SETS_TO_TEST and len(overall) > 2:
        apart = critical_difference(len(overall), len(sets))
        caption = f"Mean ranks more than {apart:.1f} apart differ by Nemenyi's test at 5%."
    measure = f": {METRICS[metrics.pop()].title}" if len(metrics) == 1 else ""
    title = block_title(kind, budget) + measure
    return TableBlock(title, list(methods.values()), rows, totals, caption)


def _set_rows(results: list[SetScore | None], name_metric: bool) -> list[TableRow]:
    """`results` has None for a method that this set lacks."""
    first = next(filter(None, results))
    metric = METRICS[first.metric]
    name = first.set.removeprefix(f"{first.kind}/")
    label = f"{name} ({metric.title})" if name_metric else name
    return _score_rows(label, f"vs {first.baseline}", metric, results)


def _total_rows(results: list[Standing | None]) -> list[TableRow]:
    first, rows = next(filter(None, results)), []
    if first.metric:
        rows = _score_rows("Mean", "vs the strongest", METRICS[first.metric], results)
    counts = [f"{one.wins}/{one.ties}/{one.losses}" if one else "" for one in results]
    ranks = [f"{one.mean_rank:.2f}" if one else "" for one in results]
    best = _highest([-one.mean_rank if one else None for one in results])
    return [*rows, TableRow("Wins/ties/losses", counts), TableRow("Mean rank", ranks, best)]


def _score_rows(
    label: str, against: str, metric: Metric, results: Sequence[SetScore | Standing | None]
) -> list[TableRow]:
    """The row of the scores, and the row of their differences from the strongest baseline."""
    scores = [one.score if one else None for one in results]
    differences = [one.difference if one else None for one in results]
    cells = [metric.shown(s.value).rstrip("%") + _margin(metric, s) if s else "" for s in scores]
    best = _highest([metric.direction * one.value if one else None for one in scores])
    verdicts: dict[int, CellStyle] = {
        at: "win" if one.sign() == metric.direction else "loss"
        for at, one in enumerate(differences)
        if one and one.sign()
    }
    gaps = [_difference(metric, one) if one else "" for one in differences]
    return [TableRow(label, cells, best), TableRow(against, gaps, verdicts, is_difference=True)]


def _highest(values: list[float | None]) -> dict[int, CellStyle]:
    top = max(value for value in values if value is not None)
    return {at: "best" for at, value in enumerate(values) if value == top}


def _difference(metric: Metric, difference: Pooled) -> str:
    return metric.shown_gap(difference.value) + _margin(metric, difference)


def _margin(metric: Metric, estimate: Pooled) -> str:
    if estimate.interval is None:
        return ""
    down, up = (abs(end - estimate.value) for end in estimate.interval)
    if max(down, up) > 1.5 * min(down, up):
        return f" +{metric.shown_gap(up, '')}/-{metric.shown_gap(down, '')}"
    return f" ± {metric.shown_gap(max(down, up), '')}"
