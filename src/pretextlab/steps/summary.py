"""Everything that an experiment found, as one JSON-ready object."""

from typing import Any, TypedDict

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
    info = site.dataset(data).info
    first = next(iter(outcomes.values()))
    labels = first["labels"].facts
    scores = {name: outcome["scores"].facts["scores"] for name, outcome in outcomes.items()}
    curves = [
        point
        for name, own in scores.items()
        for point in curve_points(name, spec.methods[name].uses_labels, own)
    ]
    differences = paired_differences(scores)
    sampled = spec.evaluation.max_rows in (labels["train"], labels["test"])
    limit = f"The curves use at most {spec.evaluation.max_rows} labelled rows of each split."
    summary: dict[str, Any] = {
        "name": spec.name,
        "data": {
            "train": data.facts["train"],
            "test": data.facts["test"],
            "features": first["views"][0].facts["d1"],
            "labelled": labels["train"],
            "classes": labels["classes"],
            "title": info.title,
            "digest": data.digest,
        },
        "conclusion": conclude(curves, differences, _baseline(spec)),
        "note": spec.note,
        "curves": curves,
        "differences": differences,
        "efficiency": label_efficiency(scores, spec.evaluation.target),
        "diagnostics": _per_pretext(spec, outcomes, "diagnoses"),
        "pretexts": _per_pretext(spec, outcomes, "psis"),
        "notes": [*info.notes, *[limit] * sampled],
    }
    warnings = [
        f"{pretext['features']}: {warning}"
        for pretext in summary["pretexts"]
        for warning in pretext.pop("warnings")
    ]
    summary["warnings"] = list(dict.fromkeys([*info.warnings, *warnings]))
    if second and spec.label_comparison:
        both = {LABEL: outcomes[spec.label_comparison], SECOND_LABEL: second}
        summary["label_comparison"] = [
            _compared(spec.label_comparison, info, column, outcome)
            for column, outcome in both.items()
        ]
    return summary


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
