"""Advice in plain words, and as the object that `advise --json` prints."""

from dataclasses import asdict
from typing import Any

from pretextlab.evaluation.comparison import CONSTANT
from pretextlab.evaluation.metrics import METRICS
from pretextlab.pipeline.advice.candidates import WHOLE
from pretextlab.pipeline.advice.gains import PilotGain
from pretextlab.pipeline.advice.ranking import Ranked, Ranking
from pretextlab.reporting.tables import TextTable
from pretextlab.sources.dataset import Dataset

FORMAT = 1
FEW_LABELS = 100
SHOWN = 10


def conclusion(ranking: Ranking) -> str:
    best, metric = ranking.ranked[0], ranking.metric
    name, gain = best.candidate.title, best.gain

    def described(found: PilotGain) -> str:
        low, high = map(metric.shown_gap, found.interval)
        return f"{metric.shown_gap(found.value)}{' points' * metric.is_share} ({low} to {high})"

    evidence = (
        f"With {gain.budget} labels its {metric.title} was {metric.shown(gain.score)}, against "
        f"{metric.shown(gain.baseline)} for the strongest baseline, {gain.against}: a gain of "
        f"{described(gain)}."
    )
    if later := ranking.with_more_labels:
        evidence += (
            f" With {later.budget} labels the gain was {described(later)}, over {later.against}."
        )
    if ranking.sure and ranking.sure is not best:
        surer = f"{ranking.sure.candidate.title}: {described(ranking.sure.gain)}"
        evidence += f" A smaller but surer gain came from {surer}."
    if ranking.verdict == "helps":
        return f"Run {name}. {evidence}"
    if ranking.verdict == "unclear":
        return f"The pilot cannot tell whether a pretext helps. The best bet is {name}. {evidence}"
    if not best.beats_guessing and gain.against != CONSTANT:
        guessed = metric.shown(ranking.baselines[CONSTANT])
        evidence += f" It did not clearly beat a constant guess, with {guessed}."
    if ranking.labels_used < FEW_LABELS:
        evidence += f" With only {ranking.labels_used} labels, the pilot may miss a real gain."
    return f"No pretext is likely to help. The best was {name}. {evidence}"


def accounting(ranking: Ranking) -> str:
    return (
        f"The pilot used {ranking.labels_used:,} of the {ranking.labels_available:,} training "
        f"labels and no test label. It learned each psi on up to {ranking.pretext_rows:,} other "
        "rows, without their labels."
    )


def summary(ranking: Ranking, dataset: Dataset) -> dict[str, Any]:
    train, test = dataset.count("train"), dataset.count("test")
    later = ranking.with_more_labels
    return {
        "format": FORMAT,
        "verdict": ranking.verdict,
        "conclusion": conclusion(ranking),
        "data": {
            "title": dataset.info.title,
            "modality": dataset.info.modality,
            "rows": train + test,
            "labelled": ranking.labels_available + test,
            "train": train,
            "test": test,
            "notes": dataset.info.notes,
            "warnings": [*dataset.info.warnings, *ranking.warnings],
        },
        "labels_used": ranking.labels_used,
        "pretext_rows": ranking.pretext_rows,
        "metric": ranking.metric.name,
        "budget": ranking.ranked[0].gain.budget,
        "baselines": [{"name": name, "score": score} for name, score in ranking.baselines.items()],
        "whole": ranking.baselines[WHOLE],
        "guessing": ranking.baselines[CONSTANT],
        "with_more_labels": later and {"budget": later.budget, **_gain(later)},
        "candidates": [_candidate(entry) for entry in ranking.ranked],
        "accounting": accounting(ranking),
    }


def _gain(gain: PilotGain) -> dict[str, Any]:
    return {
        "score": gain.score,
        "against": gain.against,
        "gain": gain.value,
        "gain_stderr": gain.stderr,
        "gain_interval": gain.interval,
    }


def _candidate(entry: Ranked) -> dict[str, Any]:
    candidate = entry.candidate
    return {
        "name": candidate.name,
        "learner": candidate.learner,
        "views": [pretext.views.model_dump(mode="json") for pretext in candidate.pretexts],
        "method": candidate.keys,
        **_gain(entry.gain),
        "chance_best": entry.chance_best,
        "beats_guessing": entry.beats_guessing,
        **asdict(entry.bound_terms),
    }


def tables_of(found: dict[str, Any], limit: int | None = SHOWN) -> tuple[TextTable, TextTable]:
    """The best candidates and the baselines, from what `summary` returns."""
    metric, candidates = METRICS[found["metric"]], found["candidates"]

    def row(candidate: dict[str, Any]) -> list[str]:
        low, high = map(metric.shown_gap, candidate["gain_interval"])
        gain = f"{metric.shown_gap(candidate['gain'])} ({low} to {high})"
        theory = (_estimate(candidate, key) for key in ("eps_ci_squared", "beta"))
        return [candidate["name"], candidate["learner"], gain, *theory]

    unit = "points" if metric.is_share else metric.title
    rows = [row(candidate) for candidate in candidates[:limit]]
    return (
        TextTable(
            f"Against {found['baselines'][0]['name']}, with {found['budget']} labels",
            ["Pretext", "Learner", f"Gain in {unit}", "eps_CI^2", "beta"],
            rows,
            f"The best {len(rows)} of {len(candidates)}." * (len(rows) < len(candidates)),
        ),
        TextTable(
            "Baselines",
            ["Baseline", metric.title],
            [[one["name"], metric.shown(one["score"])] for one in found["baselines"]],
            "",
        ),
    )


def _estimate(candidate: dict[str, Any], key: str) -> str:
    if candidate[key] is None:
        return "unknown"
    low, high = candidate[f"{key}_interval"]
    return f"{candidate[key]:.2g} ({low:.2g} to {high:.2g})"
