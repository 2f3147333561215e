"""Everything that an experiment found, as one JSON-ready object."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pretextlab.errors import InputError
from pretextlab.evaluation.comparison import MethodComparison, ScoredMethod
from pretextlab.evaluation.conclusion import conclude
from pretextlab.evaluation.curves import Scorer, restore_curve
from pretextlab.evaluation.efficiency import label_efficiency
from pretextlab.evaluation.gains import gains
from pretextlab.evaluation.metrics import METRICS
from pretextlab.pipeline.steps.results import Data, Outcome, Stored
from pretextlab.pipeline.steps.samples import describe_view
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.pooled import rows_kept_warnings


def contest_of(
    workspace: Workspace, spec: Experiment, outcomes: dict[str, Outcome]
) -> MethodComparison:
    """`outcomes` were scored on the same labels."""
    methods = {}
    for name, outcome in outcomes.items():
        assert outcome.labels and outcome.scores
        labels, method = outcome.labels, spec.methods[name]
        curve = restore_curve(workspace.state(outcome.scores.ref))
        methods[name] = ScoredMethod(method.effective_role, method.uses_labels, curve)
    return MethodComparison(
        Scorer(workspace.labels(labels), METRICS[labels.metric], spec.seed), methods
    )


def summarise(
    workspace: Workspace,
    spec: Experiment,
    data: Data,
    outcomes: dict[str, Outcome],
    second: Outcome | None,
) -> dict[str, Any]:
    """`second` is the outcome of `spec.label_comparison` for the second label."""
    contest = contest_of(workspace, spec, outcomes)
    labels, gained = contest.scorer.labels, gains(contest)
    paragraphs = conclude(contest, gained)
    summary = _without_scores(workspace, spec, data, outcomes)
    summary["data"] |= {
        "labelled": len(labels.train),
        "classes": labels.n_classes,
        "scored": len(labels.scored),
        "cross_validated": labels.cross_validated,
    }
    summary["notes"] += _notes(spec, contest)
    summary |= {
        "answer": paragraphs[0],
        "conclusion": " ".join(paragraphs),
        "metric": contest.scorer.main.name,
        "n_labels": contest.headline,
        "constant": contest.constant_scores(),
        "curves": _rows(contest.points()),
        "gains": _rows(gained),
        "differences": _rows(contest.differences()),
        "efficiency": _rows(label_efficiency(contest, spec.evaluation.target)),
        "classes": _rows(contest.classes()),
        "diagnostics": _per_pretext(outcomes, lambda outcome: outcome.diagnoses),
    }
    if second and (name := spec.label_comparison):
        summary["label_comparison"] = [
            _compared(
                contest_of(workspace, spec, {name: outcome}), workspace.dataset(data).info, outcome
            )
            for outcome in (outcomes[name], second)
        ]
    return summary


def summarise_unlabelled(
    workspace: Workspace, spec: Experiment, data: Data, outcomes: dict[str, Outcome]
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
    return _without_scores(workspace, spec, data, outcomes) | {"conclusion": conclusion} | empty


def _without_scores(
    workspace: Workspace, spec: Experiment, data: Data, outcomes: dict[str, Outcome]
) -> dict[str, Any]:
    info = workspace.dataset(data).info
    pretexts = _per_pretext(outcomes, lambda outcome: outcome.encoder.pretexts())
    warnings = [
        f"{name}: {text}" for name, one in outcomes.items() for text in one.encoder.warnings
    ]
    warnings += rows_kept_warnings(
        n for n in spec.exportable if spec.methods[n].features.keeps_rows
    )
    return {
        "name": spec.name,
        "data": {
            "train": data.train,
            "test": data.test,
            "features": _width(workspace, data, outcomes),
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


def _width(workspace: Workspace, data: Data, outcomes: dict[str, Outcome]) -> int:
    """Of the first pretext's X1, or without a pretext of the first method's features."""
    for outcome in outcomes.values():
        for pretext in outcome.encoder.pretexts():
            return describe_view(workspace, data, pretext.inputs[0]).d1
    return next((outcome.features.width for outcome in outcomes.values() if outcome.features), 0)


def _rows(results: Sequence[Any]) -> list[dict[str, Any]]:
    """Dataclasses as they read back from JSON."""
    return [
        {key: list(cell) if isinstance(cell, tuple) else cell for key, cell in vars(row).items()}
        for row in results
    ]


def _notes(spec: Experiment, contest: MethodComparison) -> list[str]:
    labels, evaluation, notes = contest.scorer.labels, spec.evaluation, []
    if evaluation.max_rows in (len(labels.train), len(labels.test)):
        notes.append(f"The curves use at most {evaluation.max_rows} labelled rows of each split.")
    if labels.cross_validated:
        notes.append(
            f"With no test rows, all {len(labels.train)} labels are scored by cross-validation in "
            f"up to {evaluation.folds} folds. Each fit lacks a fold, so `all` is a little low."
        )
    return notes


def _per_pretext(
    outcomes: dict[str, Outcome], entries: Callable[[Outcome], Sequence[Stored]]
) -> list[dict[str, Any]]:
    return [
        {
            "features": name,
            "part": part,
            "views": pretext.part.views.kind,
            "uses_labels": pretext.part.uses_labels,
            **{key: value for key, value in entry.ref.facts.items() if key != "warnings"},
        }
        for name, outcome in outcomes.items()
        for part, (pretext, entry) in enumerate(
            zip(outcome.encoder.pretexts(), entries(outcome), strict=False)
        )
    ]


def _compared(contest: MethodComparison, info: DatasetInfo, outcome: Outcome) -> dict[str, Any]:
    """The MSE curve with the label scaled to unit variance, which scales a linear probe's too."""
    assert outcome.labels
    column, variance = outcome.labels.column, outcome.labels.variance
    scaled = [
        replace(one, mean=one.mean / variance, stderr=one.stderr / variance, low=None, high=None)
        for one in contest.points()
        if one.metric == "mse"
    ]
    return {
        "label": info.label_names.get(column, column),
        "curves": _rows(scaled),
        "diagnosis": outcome.diagnoses[0].ref.facts if outcome.diagnoses else None,
    }
