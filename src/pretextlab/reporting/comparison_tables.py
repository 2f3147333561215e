"""The report's tables of gains, differences, labels needed, other metrics and classes."""

from dataclasses import replace

from pretextlab.evaluation.comparison import CONSTANT
from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.reporting.tables import (
    Rows,
    Summary,
    TextTable,
    by_budget,
    distinct_curves,
    marked,
    metrics_of,
)

MAX_CLASSES = 30
CLEAR = {"ahead": " ▲", "unclear": "", "behind": " ▼"}


def gain_table(summary: Summary) -> TextTable:
    metric = METRICS[summary["metric"]]
    cells = {"strongest baseline": {row["n_labels"]: row["against"] for row in summary["gains"]}}
    for row in summary["gains"]:
        cell = _gap(metric, row["difference"], row["interval"]) + CLEAR[row["verdict"]]
        cells.setdefault(marked(row), {})[row["n_labels"]] = cell
    caption = (
        "▲ clearly better, ▼ clearly worse. The 95% intervals include the scored rows and the "
        "draws of labels, and allow for naming the best of these methods."
    )
    title = f"Difference from the strongest baseline in {_unit(metric)}"
    return by_budget(summary, title, "", cells, caption)


def difference_table(summary: Summary) -> TextTable:
    metric = METRICS[summary["metric"]]
    learned = {row["features"] for row in summary["curves"] if row["role"] == "learned"}
    cells: dict[str, dict[int, str]] = {}
    for row in summary["differences"]:
        # Every pair of many learned methods would drown the comparison with the baselines.
        if row["metric"] == metric.name and (row["against"] not in learned or len(learned) <= 2):
            own = cells.setdefault(f"{row['features']} - {row['against']}", {})
            own[row["n_labels"]] = _gap(metric, row["difference"], row["interval"])
    caption = "Each 95% interval stands alone, so among many some will miss."
    return by_budget(summary, f"Paired differences in {_unit(metric)}", "methods", cells, caption)


def efficiency_table(summary: Summary) -> TextTable:
    metric = METRICS[summary["metric"]]
    needs = [row for row in summary["efficiency"] if row["metric"] == metric.name]
    title = f"Labels needed for {metric.title} {metric.shown(needs[0]['target'])}"
    if needs[0]["trivial"]:
        caption = f"That is not clearly better than {CONSTANT}, so no label is counted as saved."
        return TextTable(title, [], [], caption)
    names = {row["features"]: marked(row) for row in summary["curves"]}
    ahead = {row["features"] for row in summary["gains"] if row["verdict"] == "ahead"}
    rows = []
    for row in needs:
        needed = f"{'at most ' * row['at_most']}{row['labels_needed'] or 'not reached'}"
        saved = "" if row["labels_saved"] is None else str(row["labels_saved"])
        if (row["labels_saved"] or 0) > 0 and row["features"] not in ahead:
            saved = "no clear gain"
        rows.append([names[row["features"]], needed, saved])
    against = f"saved against {needs[0]['against'] or 'a baseline'}"
    return TextTable(title, ["method", "labels needed", against], rows)


def metric_table(summary: Summary) -> TextTable:
    """Every metric at the budget of the answer."""
    names, n_labels = metrics_of(summary), summary["n_labels"]
    cells: dict[str, list[str]] = {}
    for name in names:
        for method, points in distinct_curves(summary["curves"], name).items():
            for row in points:
                if row["n_labels"] == n_labels:
                    cells.setdefault(method, []).append(METRICS[name].shown(row["mean"]))
    cells[CONSTANT] = [METRICS[name].shown(summary["constant"][name]) for name in names]
    header = ["method", *(METRICS[name].title for name in names)]
    rows = [[method, *own] for method, own in cells.items()]
    return TextTable(f"Every metric, with {n_labels} labels", header, rows)


def class_table(summary: Summary) -> TextTable:
    """The counts, and the recall of the strongest baseline and of the best learned method."""
    classes, methods = summary["classes"], _leaders(summary)
    total = sum(row["train"] for row in classes)
    counts = ["train"] if summary["data"]["cross_validated"] else ["train", "test"]
    shown = sorted(classes, key=lambda row: -row["train"]) if classes[MAX_CLASSES:] else classes
    rows = [
        [
            row["name"],
            f"{row['train'] / total:.1%}",
            *(str(row[count]) for count in counts),
            *(f"{row['recall'][name]:.1%}" if row["recall"] else "" for name in methods),
        ]
        for row in shown
    ]
    header = ["class", "share", *["labels", "test rows"][: len(counts)], *methods.values()]
    title = f"Labels of each class, and its recall with {summary['n_labels']} labels"
    table = TextTable(title, header, rows, "Recall is the share of a class's rows that are found.")
    if len(rows) <= MAX_CLASSES:
        return table
    half = MAX_CLASSES // 2
    gap = [f"{len(rows) - 2 * half} more, in summary.json", *[""] * (len(header) - 1)]
    return replace(table, rows=[*rows[:half], gap, *rows[-half:]])


def leaders(curves: Rows, n_labels: int) -> Rows:
    """Among one metric's points at `n_labels`: the strongest baseline and the best learned one.

    A method that was built from the training labels leads only where there is no other.
    """
    sign = METRICS[curves[0]["metric"]].direction
    there = [row for row in curves if row["n_labels"] == n_labels]
    ranked = sorted(there, key=lambda row: (row["uses_labels"], -sign * row["mean"]))
    firsts = ([row for row in ranked if row["role"] == role] for role in ("baseline", "learned"))
    return [rows[0] for rows in firsts if rows]


def _leaders(summary: Summary) -> dict[str, str]:
    main = [row for row in summary["curves"] if row["metric"] == summary["metric"]]
    return {row["features"]: marked(row) for row in leaders(main, summary["n_labels"])}


def _unit(metric: Metric) -> str:
    return metric.title + " (points)" * metric.is_share


def _gap(metric: Metric, difference: float, interval: list[float] | None) -> str:
    margin = f" ± {metric.shown_gap(interval[1] - difference, '')}" if interval else ""
    return metric.shown_gap(difference) + margin
