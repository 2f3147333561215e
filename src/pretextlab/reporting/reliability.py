"""A fit's `Reliability` in words and tables: which predictions to keep, and what to label next."""

from pretextlab.evaluation.reliability import ClassScore, Reliability, Threshold
from pretextlab.reporting.summary import Section
from pretextlab.reporting.tables import TextTable

# So many classes and pairs are named in the overview. The report has them all.
NAMED = 3


def what_to_trust(found: Reliability) -> list[str]:
    """The sentences of the overview."""
    sentences = [_threshold_text(one) for one in found.thresholds if one.confidence is not None]
    if unknown := [one for one in found.thresholds if one.confidence is None]:
        sentences.append(
            "These labels show no confidence above which predictions are right "
            f"{unknown[0].target:.0%} of the time."
        )
    paragraphs = [" ".join(sentences)]
    if missed := [one for one in _worst_first(found) if one.recall is not None and one.recall < 1]:
        each = (
            f"{one.name} (recall {_percent(one.recall)}, precision {_percent(one.precision)})"
            for one in missed[:NAMED]
        )
        paragraphs.append(f"Most often missed: {', '.join(each)}.")
    if found.confusions:
        each = (f"{it.label} as {it.predicted} ({it.rows})" for it in found.confusions[:NAMED])
        paragraphs.append(f"Most often confused, in rows: {', '.join(each)}.")
    return paragraphs


def reliability_section(found: Reliability) -> Section:
    classes = TextTable(
        "Each class or tag, the most often missed first",
        ["name", "labels held out", "recall", "precision"],
        [
            [str(one.name), f"{one.labels:,}", _percent(one.recall), _percent(one.precision)]
            for one in _worst_first(found)
        ],
        "Recall is the share of its rows that are found, and precision the share of its "
        "predictions that are right. With few labels both are rough.",
    )
    pairs = TextTable(
        "The classes that are confused most often",
        ["label", "predicted as", "rows"],
        [[str(it.label), str(it.predicted), f"{it.rows:,}"] for it in found.confusions],
        "Label more rows of these classes, check their labels, or merge them.",
    )
    return Section(
        "Where the model errs",
        "Each label was predicted by a fit that did not see it.",
        [table for table in (classes, pairs) if table.rows],
    )


def _threshold_text(one: Threshold) -> str:
    return (
        f"At a confidence of {one.confidence:.3f} or more, predictions are right at least "
        f"{one.target:.0%} of the time; {one.share:.0%} of the rows reach it."
    )


def _worst_first(found: Reliability) -> list[ClassScore]:
    return sorted(found.classes, key=lambda one: (one.recall is None, one.recall, -one.labels))


def _percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.0%}"
