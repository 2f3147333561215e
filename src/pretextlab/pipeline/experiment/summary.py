"""From the stored outcomes of an experiment's methods to its results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pydantic import JsonValue

from pretextlab.errors import InputError
from pretextlab.evaluation.answer import answer
from pretextlab.evaluation.choice import Choice
from pretextlab.evaluation.comparison import CurvePoint, MethodComparison, ScoredMethod
from pretextlab.evaluation.conclusion import conclude
from pretextlab.evaluation.curves import Scorer, restore_curve
from pretextlab.evaluation.efficiency import label_efficiency
from pretextlab.evaluation.gains import Gain, gains
from pretextlab.evaluation.metrics import METRICS, NOVELTY
from pretextlab.pipeline.experiment.claims import with_claims
from pretextlab.pipeline.steps.diagnosis import NOT_FOR_TAGS
from pretextlab.pipeline.steps.pairings import measure_pairings
from pretextlab.pipeline.steps.results import Data, Outcome, Stored
from pretextlab.pipeline.steps.samples import describe_view
from pretextlab.pipeline.steps.training_log import LOSSES
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.reporting.results import (
    BoundEstimates,
    DataSizes,
    ExperimentResults,
    LabelCurve,
    PairingQuality,
    PretextDiagnosis,
    PretextFacts,
)
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.pooled import rows_kept_warnings

NO_LABELS = (
    "The data has no labels, so psi was learned and exported, but not scored. "
    "Name labels with source.label to measure how many it saves."
)


def comparison_of(
    workspace: Workspace, spec: Experiment, outcomes: dict[str, Outcome]
) -> MethodComparison:
    """Load the scores of `outcomes`, which were all scored on the same labels."""
    methods = {}
    for name, outcome in outcomes.items():
        assert outcome.labels and outcome.scores
        labels, method = outcome.labels, spec.methods[name]
        curve = restore_curve(workspace.state(outcome.scores.ref))
        methods[name] = ScoredMethod(method.effective_role, method.uses_labels, curve)
    scorer = Scorer(workspace.labels(labels), METRICS[labels.metric], spec.seed)
    return MethodComparison(scorer, methods)


def summarise(
    workspace: Workspace,
    spec: Experiment,
    data: Data,
    outcomes: dict[str, Outcome],
    second: Outcome | None,
) -> ExperimentResults:
    """`second` is the outcome of the method `spec.label_comparison` for the second label."""
    comparison = comparison_of(workspace, spec, outcomes)
    labels, gained, curves = comparison.scorer.labels, gains(comparison), comparison.points()
    said = in_words(comparison, gained, curves)
    unscored = _without_scores(workspace, spec, data, outcomes)
    sizes = {
        "labelled": len(labels.train),
        "classes": labels.n_classes,
        "task": labels.task,
        "scored": len(labels.scored),
        "cross_validated": labels.cross_validated,
    }
    of_tags = labels.task == "tags"
    diagnoses = _facts_of_pretexts(outcomes, lambda outcome: () if of_tags else outcome.diagnoses)
    results = ExperimentResults(
        name=spec.name,
        answer=said["answer"],
        conclusion=said["conclusion"],
        note=spec.note,
        data=unscored.data.model_copy(update=sizes),
        notes=unscored.notes + _notes(spec, comparison),
        warnings=unscored.warnings,
        pretexts=unscored.pretexts,
        metric=comparison.scorer.main.name,
        n_labels=comparison.headline,
        constant=comparison.constant_scores(),
        curves=curves,
        gains=gained,
        differences=comparison.differences(),
        efficiency=label_efficiency(comparison, spec.evaluation.target),
        classes=comparison.classes(),
        diagnostics=list(map(PretextDiagnosis.model_validate, diagnoses)),
        pairings=[] if of_tags else _pairings(workspace, spec, data, outcomes),
    )
    of_second = None
    if second and (name := spec.label_comparison):
        both = [_label_curve(workspace, spec, data, name, one) for one in (outcomes[name], second)]
        results = results.model_copy(update={"label_comparison": both})
        of_second = comparison_of(workspace, spec, {name: second})
    return with_claims(results, spec, comparison, of_second)


def in_words(
    comparison: MethodComparison,
    gained: Sequence[Gain],
    curves: Sequence[CurvePoint],
    best: Choice | None = None,
) -> dict[str, str]:
    """The `answer` and the `conclusion`. With `best`, they leave out the methods that it beat."""
    if best:
        rank = comparison.methods[best.method].uses_labels
        gained = [one for one in gained if one.features == best.method or one.uses_labels != rank]
    paragraphs = conclude(comparison, gained)
    if gained:
        paragraphs.insert(0, answer(gained, curves, len(comparison.scorer.labels.train)))
    if best:
        paragraphs.append(best.sentence())
    return {"answer": paragraphs[0], "conclusion": " ".join(paragraphs)}


def summarise_unlabelled(
    workspace: Workspace, spec: Experiment, data: Data, outcomes: dict[str, Outcome]
) -> ExperimentResults:
    if not outcomes:
        raise InputError(
            "The data has no labels and the spec learns no psi, so there is nothing to do. "
            "Name the labels with source.label, or add a psi to methods."
        )
    return _without_scores(workspace, spec, data, outcomes)


def _without_scores(
    workspace: Workspace, spec: Experiment, data: Data, outcomes: dict[str, Outcome]
) -> ExperimentResults:
    info = workspace.dataset(data).info
    pretexts = _facts_of_pretexts(outcomes, lambda outcome: outcome.encoder.pretexts())
    warnings = [
        f"{name}: {text}" for name, one in outcomes.items() for text in one.encoder.warnings
    ]
    warnings += rows_kept_warnings(
        n for n in spec.exportable if spec.methods[n].features.keeps_rows
    )
    return ExperimentResults(
        name=spec.name,
        answer=NO_LABELS,
        conclusion=NO_LABELS,
        note=spec.note,
        data=DataSizes(
            title=info.title,
            digest=data.digest,
            train=data.train,
            test=data.test,
            features=_width(workspace, data, outcomes),
            labelled=0,
            classes=None,
        ),
        notes=list(info.notes),
        warnings=list(dict.fromkeys([*info.warnings, *warnings])),
        pretexts=list(map(PretextFacts.model_validate, pretexts)),
        curves=[],
        differences=[],
        efficiency=[],
        diagnostics=[],
    )


def _width(workspace: Workspace, data: Data, outcomes: dict[str, Outcome]) -> int:
    """The width of the first pretext's X1, or without a pretext of the first method's features."""
    for outcome in outcomes.values():
        for pretext in outcome.encoder.pretexts():
            return describe_view(workspace, data, pretext.inputs[0]).d1
    return next((outcome.features.width for outcome in outcomes.values() if outcome.features), 0)


def _notes(spec: Experiment, comparison: MethodComparison) -> list[str]:
    labels, evaluation, notes = comparison.scorer.labels, spec.evaluation, []
    if evaluation.max_rows in (len(labels.train), len(labels.test)):
        notes.append(f"The curves use at most {evaluation.max_rows} labelled rows of each split.")
    if labels.cross_validated:
        notes.append(
            f"With no test rows, all {len(labels.train)} labels are scored by cross-validation in "
            f"up to {evaluation.folds} folds. Each fit lacks a fold, so `all` is a little low."
        )
    if labels.classes and comparison.scorer.main.name == NOVELTY:
        known = len(labels.classes) - 1
        notes.append(
            f"Only {known} classes, chosen by the seed, have labels. Novelty AUROC is how well a "
            f"low best score finds the {(labels.test == known).sum()} test rows of the others. The "
            "other metrics leave those rows out."
        )
    if labels.task == "tags" and (spec.diagnostics.enabled or spec.diagnostics.pairs):
        notes.append(NOT_FOR_TAGS)
    return notes


def _facts_of_pretexts(
    outcomes: dict[str, Outcome], entries: Callable[[Outcome], Sequence[Stored]]
) -> Iterator[dict[str, JsonValue]]:
    """For each pretext of each method: the facts of its store entry, and which pretext it is."""
    for name, outcome in outcomes.items():
        pretexts = zip(outcome.encoder.pretexts(), entries(outcome), strict=False)
        for part, (pretext, entry) in enumerate(pretexts):
            yield {
                **{
                    key: it
                    for key, it in entry.ref.facts.items()
                    if key not in ("warnings", LOSSES)
                },
                "features": name,
                "part": part,
                "views": pretext.part.views.kind,
                "uses_labels": pretext.part.uses_labels,
            }


def _pairings(
    workspace: Workspace, spec: Experiment, data: Data, outcomes: dict[str, Outcome]
) -> list[PairingQuality]:
    if not (spec.diagnostics.enabled if spec.diagnostics.pairs is None else spec.diagnostics.pairs):
        return []
    labels = next(iter(outcomes.values())).labels
    assert labels
    learned = {
        name: outcome.encoder
        for name, outcome in outcomes.items()
        if spec.methods[name].effective_role == "learned"
    }
    found = measure_pairings(workspace, data, labels, learned, spec.seed)
    return list(map(PairingQuality.model_validate, found))


def _label_curve(
    workspace: Workspace, spec: Experiment, data: Data, method: str, outcome: Outcome
) -> LabelCurve:
    """The MSE curve with the label scaled to unit variance, which scales a linear probe's too."""
    assert outcome.labels
    column, variance = outcome.labels.column, outcome.labels.variance
    scaled = [
        replace(one, mean=one.mean / variance, stderr=one.stderr / variance, low=None, high=None)
        for one in comparison_of(workspace, spec, {method: outcome}).points()
        if one.metric == "mse"
    ]
    diagnoses = [BoundEstimates.model_validate(one.ref.facts) for one in outcome.diagnoses]
    return LabelCurve(
        label=workspace.dataset(data).info.label_names.get(column, column),
        curves=scaled,
        diagnosis=diagnoses[0] if diagnoses else None,
    )
