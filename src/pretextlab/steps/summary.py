"""Everything that an experiment found, as one JSON-ready object."""

from typing import Any, TypedDict

from pretextlab.errors import InputError
from pretextlab.evaluation.conclusion import conclude
from pretextlab.evaluation.curves import curve_points
from pretextlab.evaluation.efficiency import label_efficiency, paired_differences
from pretextlab.sources.dataset import LABEL, SECOND_LABEL, DatasetInfo
from pretextlab.spec.experiment import Experiment
from pretextlab.steps.site import Site
from pretextlab.store.store import Ref


class Outcome(TypedDict):
    """The entries of one method. A combined psi has several views, psis and diagnoses."""

    labels: Ref
    views: list[Ref]
    psis: list[Ref]
    features: Ref | None
    scores: Ref
    diagnoses: list[Ref]


def summarise(
    site: Site, spec: Experiment, data: Ref, outcomes: dict[str, Outcome], second: Outcome | None
) -> dict[str, Any]:
    """`second` is the outcome of `spec.label_comparison` for the second label."""
    summary = _without_scores(site, spec, data, outcomes)
    labels = next(iter(outcomes.values()))["labels"].facts
    summary["data"] |= {"labelled": labels["train"], "classes": labels["classes"]}
    if (limit := spec.evaluation.max_rows) in (labels["train"], labels["test"]):
        summary["notes"].append(f"The curves use at most {limit} labelled rows of each split.")
    scores = {name: outcome["scores"].facts["scores"] for name, outcome in outcomes.items()}
    curves = [
        point
        for name, own in scores.items()
        for point in curve_points(name, spec.methods[name].uses_labels, own)
    ]
    differences = paired_differences(scores)
    summary |= {
        "conclusion": conclude(curves, differences, _baseline(spec)),
        "curves": curves,
        "differences": differences,
        "efficiency": label_efficiency(scores, spec.evaluation.target),
        "diagnostics": _per_pretext(spec, outcomes, "diagnoses"),
    }
    if second and spec.label_comparison:
        info = site.dataset(data).info
        both = {LABEL: outcomes[spec.label_comparison], SECOND_LABEL: second}
        summary["label_comparison"] = [
            _compared(spec.label_comparison, info, column, outcome)
            for column, outcome in both.items()
        ]
    return summary


def summarise_unlabelled(
    site: Site, spec: Experiment, data: Ref, outcomes: dict[str, Outcome]
) -> dict[str, Any]:
    if not outcomes:
        raise InputError(
            "The data has no labels and the spec learns no psi, so there is nothing to do. "
            "Name the labels with source.label, or add a psi to methods."
        )
    conclusion = (
        "The data has no labels, so psi was learned and exported, but not scored. "
        "Name labels with source.label to measure how many it saves."
    )
    empty: dict[str, Any] = {"curves": [], "differences": [], "efficiency": [], "diagnostics": []}
    return _without_scores(site, spec, data, outcomes) | {"conclusion": conclusion} | empty


def _without_scores(
    site: Site, spec: Experiment, data: Ref, outcomes: dict[str, Outcome]
) -> dict[str, Any]:
    info = site.dataset(data).info
    pretexts = _per_pretext(spec, outcomes, "psis")
    warnings = [f"{row['features']}: {text}" for row in pretexts for text in row.pop("warnings")]
    return {
        "name": spec.name,
        "data": {
            "train": data.facts["train"],
            "test": data.facts["test"],
            "features": next(iter(outcomes.values()))["views"][0].facts["d1"],
            "labelled": 0,
            "classes": None,
            "title": info.title,
            "digest": data.digest,
        },
        "note": spec.note,
        "notes": list(info.notes),
        "warnings": list(dict.fromkeys([*info.warnings, *warnings])),
        "pretexts": pretexts,
    }


def _baseline(spec: Experiment) -> str | None:
    """What a user would otherwise use: the whole input if it was scored, else X1."""
    by_use = {method.use: name for name, method in reversed(spec.methods.items())}
    return by_use.get("whole") or by_use.get("x1")


def _per_pretext(spec: Experiment, outcomes: dict[str, Any], key: str) -> list[dict[str, Any]]:
    return [
        {
            "features": name,
            "part": part,
            "views": spec.methods[name].views[part].kind,
            "uses_labels": spec.methods[name].uses_labels,
            **ref.facts,
        }
        for name, outcome in outcomes.items()
        for part, ref in enumerate(outcome[key])
    ]


def _compared(name: str, info: DatasetInfo, column: str, outcome: Outcome) -> dict[str, Any]:
    """The MSE curve with the label scaled to unit variance, which scales a linear probe's too."""
    variance = outcome["labels"].facts["variance"]
    errors = outcome["scores"].facts["scores"]["mse"]
    scaled = {budget: [error / variance for error in own] for budget, own in errors.items()}
    return {
        "label": info.label_names.get(column, column),
        "curves": curve_points(name, False, {"mse": scaled}),
        "diagnosis": outcome["diagnoses"][0].facts if outcome["diagnoses"] else None,
    }
