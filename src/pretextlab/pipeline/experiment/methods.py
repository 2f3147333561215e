"""The order of the steps: source -> encoders -> head -> scores -> report."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from pretextlab.encoders.base import Encoder, FittedOnRows
from pretextlab.heads.base import EndToEndHead, Head
from pretextlab.pipeline.experiment.summary import summarise, summarise_unlabelled
from pretextlab.pipeline.planning.plan import plan_experiment
from pretextlab.pipeline.steps.diagnosis import diagnose
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.fitting import embed, fit_with_inputs
from pretextlab.pipeline.steps.labels import require_test_rows, select_labels
from pretextlab.pipeline.steps.results import Data, Features, Fitted, LabelledRows, Outcome, Scored
from pretextlab.pipeline.steps.scoring import evaluate, evaluate_network
from pretextlab.sources.dataset import LABEL, SECOND_LABEL
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.method import Method
from pretextlab.store.digests import digest_of_json


@dataclass(frozen=True)
class Findings:
    outcomes: dict[str, Outcome]
    summary: dict[str, Any]


def run_methods(run: Executor, spec: Experiment, data: Data) -> Findings:
    if not data.has_labels:
        plan_experiment(run, spec, data, None).adopt(run)
        learned = _side_by_side(
            run,
            spec,
            data,
            spec.exportable,
            lambda _, one: Outcome(one, run(embed, data, None, one)),
        )
        return Findings(learned, run(summarise_unlabelled, spec, data, learned))

    # Labels and pairs come first: what is wrong with them should show before any psi is paid for.
    labels = run(select_labels, data, LABEL, spec.evaluation, spec.seed)
    plan_experiment(run, spec, data, labels).adopt(run)
    compared = spec.label_comparison
    second = (
        run(select_labels, data, SECOND_LABEL, spec.evaluation, spec.seed) if compared else None
    )
    for name, method in spec.methods.items():
        require_test_rows(name, method, labels)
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
    return Findings(outcomes, run(summarise, spec, data, outcomes, other))


def _score(
    run: Executor,
    spec: Experiment,
    data: Data,
    labels: LabelledRows,
    method: Method,
    encoder: Fitted[Encoder],
) -> Outcome:
    head, evaluation, seed = method.head, spec.evaluation, spec.seed
    if isinstance(head, EndToEndHead):
        scores = evaluate_network(run, data, labels, encoder, head, evaluation, seed)
        return Outcome(encoder, None, labels, scores)
    assert isinstance(head, Head)

    def curve() -> tuple[Features, Scored]:
        features = run(embed, data, labels, encoder)
        return features, run(evaluate, data, labels, features, head, evaluation, seed)

    diagnosed = partial(
        run.each,
        lambda psi: run(diagnose, data, labels, psi, spec.diagnostics, evaluation, seed),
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

    Methods that share a training fit in their order, so that it is logged under the first.
    """
    sharing: dict[str, list[str]] = {}
    for name in names:
        sharing.setdefault(digest_of_json(spec.methods[name].features.recipe()), []).append(name)

    def one_method(name: str, first: str) -> Outcome:
        for each in (first, name):
            with run.for_method(each):
                encoder = fit_with_inputs(run, data, spec.methods[each].features, spec.seed)
        with run.for_method(name):
            return finish(spec.methods[name], encoder)

    firsts = {name: group[0] for group in sharing.values() for name in group}
    return dict(
        zip(names, run.each(lambda name: one_method(name, firsts[name]), names), strict=True)
    )


def _first_to_use_labels(part: FittedOnRows) -> Iterator[FittedOnRows]:
    feeding = [one for one in (*part.inputs(), *part.fit_inputs()) if one.uses_labels]
    if part.uses_labels and not feeding:
        yield part
    for one in feeding:
        yield from _first_to_use_labels(one)
