"""Scores on the validation rows, and the choices that a single run makes by them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pretextlab.errors import InputError
from pretextlab.evaluation.choice import (
    Candidate,
    Choice,
    MeanScore,
    best_of,
    precedence,
    shared_budgets,
)
from pretextlab.evaluation.comparison import MethodComparison
from pretextlab.pipeline.experiment.methods import Findings, run_methods
from pretextlab.pipeline.experiment.summary import comparison_of, in_words
from pretextlab.pipeline.steps.curve_labels import checked_labels, labels_for_choosing
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import CurveLabels, Data
from pretextlab.pipeline.steps.validation import Validation, validation_of
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.method import Method


@dataclass(frozen=True)
class Trying:
    """What an experiment's methods are tried on, before any is scored on the test rows."""

    validation: Validation
    labels: CurveLabels


def prepare_trying(
    run: Executor,
    spec: Experiment,
    data: Data,
    rivals: Iterable[Method],
    seed: int,
    *,
    keep_inputs: bool,
) -> Trying:
    """Check `spec` against the real data, and set its validation rows aside.

    The last three arguments are those of `validation_of`.
    """
    real = checked_labels(run, spec, data)
    validation = validation_of(run, data, spec.evaluation, rivals, seed, keep_inputs=keep_inputs)
    labels = run(labels_for_choosing, validation.data, spec.evaluation, real.metric, spec.seed)
    if unfit := [n for n, m in spec.methods.items() if not (labels.test or m.can_cross_validate)]:
        raise InputError(
            f"evaluation.validation_fraction is 0, and the method {unfit[0]} cannot be "
            "cross-validated. Set it to 0.2."
        )
    return Trying(validation, labels)


def try_methods(
    run: Executor, spec: Experiment, trying: Trying
) -> tuple[Findings, MethodComparison]:
    """Score the methods on the validation rows."""
    spec = spec.model_copy(update={"label_comparison": None})
    found = run_methods(run, spec, trying.validation.data, trying.labels)
    return found, comparison_of(run.workspace, spec.with_snapshots(), found.outcomes)


def choice_among(
    candidates: Sequence[Candidate], validation: Validation
) -> tuple[int, Choice, set[str]]:
    """Choose by the validation scores.

    Returns:
        The winner's position; the choice, with no test score yet; and the winner's budgets that
        did not count, since other candidates lack them.
    """
    scorer, budgets = candidates[0].by_seed[0].scorer, shared_budgets(candidates)
    metric = scorer.main.name
    scores = [candidate.score(metric, budgets) for candidate in candidates]
    best = best_of(scores, metric)
    own = candidates[best].budgets()
    choice = Choice(
        features=candidates[best].method,
        method=candidates[best].method,
        settings={},
        candidates=len(candidates),
        metric=metric,
        budgets=[name for name in own if name in budgets],
        validation=MeanScore.of(scores[best]),
        test=None,
        validation_labels=len(scorer.labels.scored),
        validation_rows=validation.kind,
    )
    return best, choice, set(own) - set(budgets)


def with_test_score(choice: Choice, tested: Candidate, left_out: set[str]) -> Choice:
    if tested.by_seed[0].scorer.labels.cross_validated:
        return choice
    # A budget may have another name here, where there are more labels to draw from.
    budgets = [name for name in tested.budgets() if name not in left_out]
    score = MeanScore.of(tested.score(choice.metric, budgets))
    return replace(choice, test=score, budgets=budgets)


def with_choices(run: Executor, spec: Experiment, data: Data, found: Findings) -> Findings:
    """Choose a run's best learned method and each network's best epoch, on validation rows.

    The answer is then about that method. Where there is nothing to choose, nothing is computed.
    """
    ranks = {name: precedence(m.effective_role, m.uses_labels) for name, m in spec.methods.items()}
    rivals = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    if len(rivals) < 2 or spec.methods[rivals[0]].effective_role != "learned":
        rivals = []
    by_epoch = [name for name, method in spec.methods.items() if method.snapshots()]
    if not (data.has_labels and (rivals or by_epoch)):
        return found
    tried = spec.with_only({name: spec.methods[name] for name in (*rivals, *by_epoch)})
    results = found.summary
    try:
        trying = prepare_trying(
            run, tried, data, tried.methods.values(), spec.seed, keep_inputs=True
        )
        _, validated = try_methods(run, tried, trying)
    except InputError as error:
        warnings = [*results.warnings, f"No method or epoch was chosen. {error}"]
        return replace(found, summary=results.model_copy(update={"warnings": warnings}))
    tested = comparison_of(run.workspace, spec.with_snapshots(), found.outcomes)

    def chosen(names: Sequence[str]) -> Choice:
        candidates = [Candidate(name, [validated]) for name in names]
        _, choice, left_out = choice_among(candidates, trying.validation)
        return with_test_score(choice, Candidate(choice.method, [tested]), left_out)

    epochs = [
        chosen([*spec.with_only({name: spec.methods[name]}).with_snapshots().methods])
        for name in by_epoch
    ]
    changes: dict[str, object] = {"best_epochs": dict(zip(by_epoch, epochs, strict=True))}
    if rivals:
        changes["best"] = best = chosen(rivals)
        # Without test rows the choice saw the scored rows, so the answer must allow for all rivals.
        if best.test:
            changes |= in_words(tested, results.gains, results.curves, best)
    return replace(found, summary=results.model_copy(update=changes))
