"""A fit's result in plain sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.pipeline.fit.checking import Check
from pretextlab.pipeline.fit.estimate import ExpectedScore, Score
from pretextlab.pipeline.fit.labelled import MAX_CROSS_VALIDATED, Labelled
from pretextlab.reporting.tables import TextTable
from pretextlab.sources.tables.names import listing

CHOSEN_ROWS = (
    "A score that is estimated from chosen rows is biased: typical rows are easier than most, and "
    "uncertain ones harder. For a fair one, also label the rows of `pretextlab suggest --random`, "
    "and give them to `pretextlab fit --check`."
)
_MORE_LABELS = {
    "likely": "More labels are likely to help.",
    "unclear": "These labels cannot show whether more would help.",
    "unlikely": "More labels are unlikely to help much.",
}


def conclusion(estimate: ExpectedScore, labels: int, check: Check | None) -> str:
    metric, sentences = METRICS[estimate.metric], []
    if estimate.value is None:
        sentences.append(
            f"No score can be estimated, since none of the {labels} labels can be held out."
        )
    else:
        sentences.append(
            f"From {labels:,} labels, expect {metric.title} {_shown(estimate, metric)}."
        )
    if estimate.baseline and estimate.gain and estimate.gain.value is not None:
        gain = metric.shown_gap(estimate.gain.value) + " points" * metric.is_share
        if estimate.gain.interval:
            gain += " ({} to {})".format(*map(metric.shown_gap, estimate.gain.interval))
        sentences.append(
            f"The strongest baseline, {estimate.baseline.name}, has "
            f"{_shown(estimate.baseline, metric)}: a gain of {gain}."
        )
    if check:
        sentences.append(
            f"On {check.rows:,} rows that were kept aside it has {_shown(check, metric)}."
        )
    return " ".join([*sentences, _MORE_LABELS[estimate.more_labels]])


def notes_on(labelled: Labelled) -> list[str]:
    notes = []
    if labelled.copies:
        notes.append(f"{labelled.copies:,} labelled rows repeat another, and count once with it.")
    if labelled.classes:
        sizes = np.bincount(labelled.values)
        if alone := [labelled.classes[code] for code in np.flatnonzero(sizes == 1)]:
            notes.append(
                f"Classes with one label are predicted, but cannot be scored: {listing(alone)}."
            )
    if len(labelled.rows) > MAX_CROSS_VALIDATED:
        notes.append(
            f"The methods were weighed and scored on {MAX_CROSS_VALIDATED:,} of the labels, "
            "so the estimate is on the low side. The model is fitted on all."
        )
    return notes


def method_table(summary: Mapping[str, Any]) -> TextTable:
    metric = METRICS[summary["estimate"]["metric"]]
    rows = [
        [
            one["name"],
            one["role"],
            f"{one['weight']:.0%}",
            _shown(Score(one["value"], one["interval"]), metric),
        ]
        for one in summary["methods"]
    ]
    header = ["method", "role", "weight", f"cross-validated {metric.title}"]
    return TextTable("The blend", header, rows, "Intervals are at 95%.")


def _shown(score: Score, metric: Metric) -> str:
    if score.value is None:
        return "unknown"
    ends = " ({} to {})".format(*map(metric.shown, score.interval)) if score.interval else ""
    return metric.shown(score.value) + ends
