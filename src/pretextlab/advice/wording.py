"""Advice in plain words, and as the object that `advise --json` prints."""

from dataclasses import asdict
from typing import Any

from pretextlab.advice.ranking import Advice, Gain, Ranked
from pretextlab.sources.dataset import Dataset

FORMAT = 1
FEW_LABELS = 100


def amount(value: float, metric: str) -> str:
    """Accuracy in points, and errors in the label's units."""
    return f"{100 * value:+.1f}" if metric == "accuracy" else f"{value:+.3g}"


def conclusion(advice: Advice) -> str:
    best, metric = advice.ranked[0], advice.metric
    name = _described(best)

    def score(value: float) -> str:
        return f"{value:.1%} accuracy" if metric == "accuracy" else f"an MAE of {value:.3g}"

    def gain(found: Gain) -> str:
        low, high = (amount(edge, metric) for edge in found.interval)
        unit = " points" * (metric == "accuracy")
        return f"{amount(found.value, metric)}{unit} ({low} to {high})"

    evidence = (
        f"With {best.gain.budget} labels it gave {score(best.gain.score)}, against "
        f"{score(advice.whole)} for the whole input: a gain of {gain(best.gain)}."
    )
    if later := advice.with_more_labels:
        evidence += f" With {later.budget} labels the gain was {gain(later)}."
    if advice.sure and advice.sure is not best:
        surer = f"{_described(advice.sure)}: {gain(advice.sure.gain)}"
        evidence += f" A smaller but surer gain came from {surer}."
    if advice.verdict == "helps":
        return f"Run {name}. {evidence}"
    if advice.verdict == "unclear":
        return f"The pilot cannot tell whether a pretext helps. The best bet is {name}. {evidence}"
    if not best.beats_guessing:
        evidence += f" It did not clearly beat a constant guess, with {score(advice.guessing)}."
    if advice.labels_used < FEW_LABELS:
        evidence += f" With only {advice.labels_used} labels, the pilot may miss a real gain."
    return f"No pretext is likely to help. The best was {name}. {evidence}"


def _described(entry: Ranked) -> str:
    return f"{entry.candidate.name} with the {entry.candidate.learner} learner"


def accounting(advice: Advice) -> str:
    return (
        f"The pilot used {advice.labels_used:,} of the {advice.labels_available:,} training labels "
        f"and no test label. It learned each psi on {advice.pretext_rows:,} other rows, without "
        "their labels."
    )


def summary(advice: Advice, dataset: Dataset) -> dict[str, Any]:
    train, test = dataset.count("train"), dataset.count("test")
    later = advice.with_more_labels
    return {
        "format": FORMAT,
        "verdict": advice.verdict,
        "conclusion": conclusion(advice),
        "data": {
            "title": dataset.info.title,
            "modality": dataset.info.modality,
            "rows": train + test,
            "labelled": advice.labels_available + test,
            "train": train,
            "test": test,
            "notes": dataset.info.notes,
            "warnings": dataset.info.warnings,
        },
        "labels_used": advice.labels_used,
        "pretext_rows": advice.pretext_rows,
        "metric": advice.metric,
        "budget": advice.ranked[0].gain.budget,
        "whole": advice.whole,
        "guessing": advice.guessing,
        "with_more_labels": later and {"budget": later.budget, **_gain(later)},
        "candidates": [_candidate(entry) for entry in advice.ranked],
    }


def _gain(gain: Gain) -> dict[str, Any]:
    return {
        "score": gain.score,
        "gain": gain.value,
        "gain_stderr": gain.stderr,
        "gain_interval": gain.interval,
    }


def _candidate(entry: Ranked) -> dict[str, Any]:
    candidate = entry.candidate
    return {
        "name": candidate.name,
        "learner": candidate.learner,
        "views": [view.model_dump(mode="json") for view in candidate.pretexts.values()],
        **_gain(entry.gain),
        "chance_best": entry.chance_best,
        "beats_guessing": entry.beats_guessing,
        **asdict(entry.theory),
    }


def table_rows(found: dict[str, Any]) -> list[list[str]]:
    """A header and one row a candidate, from what `summary` returns."""

    def estimate(candidate: dict[str, Any], key: str) -> str:
        if candidate[key] is None:
            return "unknown"
        low, high = candidate[f"{key}_interval"]
        return f"{candidate[key]:.2g} ({low:.2g} to {high:.2g})"

    def gain(candidate: dict[str, Any]) -> str:
        low, high = (amount(edge, found["metric"]) for edge in candidate["gain_interval"])
        return f"{amount(candidate['gain'], found['metric'])} ({low} to {high})"

    unit = "points" if found["metric"] == "accuracy" else "MAE"
    return [
        ["Pretext", "Learner", f"Gain in {unit}", "eps_CI^2", "beta"],
        *(
            [c["name"], c["learner"], gain(c), estimate(c, "eps_ci_squared"), estimate(c, "beta")]
            for c in found["candidates"]
        ),
    ]
