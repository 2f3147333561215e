"""The order of the steps: source -> encoders -> head -> scores -> report."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from pretextlab.encoders.base import Encoder, FittedOnRows, outermost_parts
from pretextlab.encoders.network_path import networks_within
from pretextlab.encoders.saved import Saved
from pretextlab.heads.base import EndToEndHead, Head, TuningHead
from pretextlab.heads.blend import BlendHead
from pretextlab.pipeline.experiment.summary import summarise, summarise_unlabelled
from pretextlab.pipeline.fit.curve import blend_curve
from pretextlab.pipeline.planning.plan import plan_experiment
from pretextlab.pipeline.steps.curve_labels import checked_labels, labels_for_curves
from pretextlab.pipeline.steps.diagnosis import diagnose
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.features import embed
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.networks import evaluate_network, path_to_tuned
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.results import CurveLabels, Data, Features, Fitted, Outcome, Scored
from pretextlab.pipeline.steps.scoring import evaluate
from pretextlab.pipeline.steps.transfer import copy_saved
from pretextlab.reporting.results import ExperimentResults
from pretextlab.sources.dataset import SECOND_LABEL
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.method import Method
from pretextlab.store.digests import digest_of_json


@dataclass(frozen=True)
class Findings:
    """What was found for each method, by name, and the summary of it all."""

    outcomes: dict[str, Outcome]
    summary: ExperimentResults


def run_methods(
    run: Executor, spec: Experiment, data: Data, labels: CurveLabels | None = None
) -> Findings:
    """Fit and score the spec's methods. Without labels, only fit those that can be exported.

    Args:
        labels: Those of `data`, if the caller has selected them and checked the spec.
    """
    spec = spec.with_snapshots()
    if not data.has_labels:
        plan_experiment(run, spec, data, None, blend_curve).enforce(run)
        _open_saved_models(run, spec, data, spec.frozen_psis)
        learned = _side_by_side(
            run,
            spec,
            data,
            spec.frozen_psis,
            lambda _, one: Outcome(one, run(embed, data, None, one)),
        )
        return Findings(learned, run(summarise_unlabelled, spec, data, learned))

    # Labels and pairs come first: what is wrong with them should show before any psi is learned.
    labels = labels or checked_labels(run, spec, data)
    plan_experiment(run, spec, data, labels, blend_curve).enforce(run)
    compared = spec.label_comparison
    second = (
        run(labels_for_curves, data, SECOND_LABEL, spec.evaluation, spec.seed) if compared else None
    )
    _open_saved_models(run, spec, data, list(spec.methods))
    for name, method in spec.methods.items():
        with run.for_method(name):
            for part in _first_to_use_labels(method.features):
                fit_with_inputs(run, data, part, spec.seed)

    def score(method: Method, encoder: Fitted[Encoder]) -> Outcome:
        return _score(run, spec, data, labels, method, encoder)

    outcomes = _side_by_side(run, spec, data, list(spec.methods), score)
    other = None
    if compared and second:
        with run.for_method(compared):
            other = _score(
                run, spec, data, second, spec.methods[compared], outcomes[compared].encoder
            )
    results = run(summarise, spec, data, outcomes, other)
    notes = [*results.notes, *_notes_on_trainings(spec)]
    return Findings(outcomes, results.model_copy(update={"notes": notes}))


def _score(
    run: Executor,
    spec: Experiment,
    data: Data,
    labels: CurveLabels,
    method: Method,
    encoder: Fitted[Encoder],
) -> Outcome:
    """Score one method, and diagnose its pretexts at the same time."""
    head, curves = method.head, LearningCurves(spec.evaluation, labels.metric, spec.seed)
    if isinstance(head, EndToEndHead):
        scores, tuned = evaluate_network(run, data, labels, encoder, head, curves)
        return Outcome(encoder, None, labels, scores, tuned=tuned)

    def curve() -> tuple[Features, Scored]:
        if isinstance(head, BlendHead):
            return blend_curve(run, data, labels, encoder, head, curves)
        assert isinstance(head, Head)
        features = run(embed, data, labels, encoder)
        return features, run(evaluate, data, labels, features, head, curves)

    diagnosed = partial(
        run.each,
        lambda psi: run(diagnose, data, labels, psi, spec.diagnostics, curves),
        encoder.pretexts()
        if spec.diagnostics.enabled and method.effective_role == "learned"
        else [],
    )
    scored, diagnoses = run.both(curve, diagnosed)
    features, scores = scored
    return Outcome(encoder, features, labels, scores, tuple(diagnoses))


def _side_by_side(
    run: Executor,
    spec: Experiment,
    data: Data,
    names: list[str],
    finish: Callable[[Method, Fitted[Encoder]], Outcome],
) -> dict[str, Outcome]:
    """Fit each method's encoder, and `finish` it.

    An encoder or a network that several methods share is fitted under the first one's name,
    whichever of them gets there first, so that its log is always found in the same place.
    """
    encoders = {name: spec.methods[name].features for name in names}
    networks = {name: networks_within(encoder) for name, encoder in encoders.items()}
    owned = [(name, part) for name in names for part in (*networks[name], encoders[name])]
    # Once for each, since a notebook's part has a new recipe whenever it is asked.
    distinct = {repr(part): part for _, part in owned}
    digests = {key: digest_of_json(part.recipe()) for key, part in distinct.items()}
    firsts = {digests[repr(part)]: (name, part) for name, part in reversed(owned)}

    def fit_as_first(part: FittedOnRows) -> None:
        first, same = firsts[digests[repr(part)]]
        with run.for_method(first):
            fit_with_inputs(run, data, same, spec.seed)

    def one_method(name: str) -> Outcome:
        run.each(fit_as_first, networks[name])
        fit_as_first(encoders[name])
        with run.for_method(name):
            method = spec.methods[name]
            return finish(
                method, fit_with_inputs(run, data, encoders[name], spec.seed, method.epoch)
            )

    return dict(zip(names, run.each(one_method, names), strict=True))


def _open_saved_models(run: Executor, spec: Experiment, data: Data, names: list[str]) -> None:
    """So that a model which does not suit the data or its head is refused before any training."""
    for name in names:
        method = spec.methods[name]
        for part in outermost_parts(method.features, lambda one: isinstance(one, Saved)):
            assert isinstance(part, Saved)
            with run.for_method(name):
                copied = run.here(copy_saved, data, part, spec.seed)
            if isinstance(method.head, TuningHead) and part in networks_within(method.features):
                path_to_tuned(copied, method.head)


def _notes_on_trainings(spec: Experiment) -> Iterator[str]:
    for name, method in spec.methods.items():
        monitoring = outermost_parts(method.features, lambda it: it.reads_labels > it.uses_labels)
        if method.epoch is None and any(monitoring):
            yield f"{name}: training labels gave a score after each epoch, and changed no weight."
    if any(method.epoch is not None for method in spec.methods.values()):
        yield "Curves at earlier epochs are controls: no gain is stated for them."


def _first_to_use_labels(part: FittedOnRows) -> Iterator[FittedOnRows]:
    """Yield the parts within `part` that read labels themselves, such as pairs within a class."""
    feeding = [one for one in (*part.inputs(), *part.fit_inputs()) if one.uses_labels]
    if part.uses_labels and not feeding:
        yield part
    for one in feeding:
        yield from _first_to_use_labels(one)
