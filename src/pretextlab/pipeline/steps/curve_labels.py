"""The labelled rows of a run, and the checks of its spec against them.

The checks come before any encoder is fitted, so that a wrong request costs nothing.
"""

from collections.abc import Sequence
from math import isfinite

from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import (
    METRICS,
    NOVELTY,
    constant_guess,
    default_metric,
    metrics_for,
)
from pretextlab.evaluation.unknown_classes import with_unknown_classes
from pretextlab.heads.base import EndToEndHead
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.labelled_rows import select_labelled_rows, store_labels
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.results import CurveLabels, Data, LabelledRows
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.dataset import LABEL, SECOND_LABEL
from pretextlab.spec.evaluation import Budget, Evaluation
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.method import Method


def labels_for_curves(
    workspace: Workspace, data: Data, column: str, evaluation: Evaluation, seed: int
) -> CurveLabels:
    """Select the labelled rows, check `evaluation` against them, and choose the main metric."""
    if column == SECOND_LABEL and column not in workspace.dataset(data).schema.names:
        raise InputError(
            f"label_comparison needs a second label, and {data.title} has none. "
            "Name one with source.second_label, or set label_comparison to null."
        )
    rows = _rows_for(workspace, data, column, evaluation, seed)
    labels, metric = workspace.labels(rows), "mse"
    _require_enough(labels, data.title)
    if column == LABEL:
        metric = _main_metric(labels, evaluation, data.title)
        _check_budgets(labels, LearningCurves(evaluation, metric, seed))
    return CurveLabels(**vars(rows), variance=labels.variance, column=column, metric=metric)


def checked_labels(run: Executor, spec: Experiment, data: Data) -> CurveLabels:
    """The labels of the spec's curves, once every method is known to suit them."""
    labels = run(labels_for_curves, data, LABEL, spec.evaluation, spec.seed)
    task = run.workspace.labels(labels).task
    for name, method in spec.methods.items():
        try:
            method.head.require_task(task)
        except InputError as error:
            raise InputError(f"The method {name} cannot be scored. {error}") from None
        _require_test_rows(name, method, labels)
        if isinstance(method.head, EndToEndHead) and not any(
            method.head.budgets or spec.evaluation.budgets or ["all"]
        ):
            raise InputError(
                f"The method {name} is a network, which cannot train on 0 labels. Add a larger "
                "budget, or remove the method."
            )
        own = method.head.budgets if isinstance(method.head, EndToEndHead) else None
        if (largest := _largest(own)) > labels.train:
            raise InputError(
                f"A network's budgets ask for {largest} labels, but there are {labels.train} "
                "labelled training rows. Lower that budget, or write all."
            )
    return labels


def labels_for_choosing(
    workspace: Workspace, data: Data, evaluation: Evaluation, metric: str, seed: int
) -> CurveLabels:
    """The same for the data of a `Validation`. A budget that it cannot fill takes all labels."""
    rows = _rows_for(workspace, data, LABEL, evaluation, seed)
    labels = workspace.labels(rows)
    # Validation rows that all repeat training rows are left out, and leave none.
    is_scored = rows.test if data.test else rows.train >= 4
    if not (is_scored and labels.is_varied and _is_defined(metric, labels)):
        raise InputError(
            f"{data.title} has {rows.test} validation labels and {rows.train} other training "
            f"labels, which are too few or too alike to compare by {METRICS[metric].title}. "
            "Label more rows, or change evaluation.validation_fraction or the split."
        )
    return CurveLabels(**vars(rows), variance=labels.variance, column=LABEL, metric=metric)


def _rows_for(
    workspace: Workspace, data: Data, column: str, evaluation: Evaluation, seed: int
) -> LabelledRows:
    rows = select_labelled_rows(
        workspace, data, column, with_test_rows=True, max_rows=evaluation.max_rows, seed=seed
    )
    if not (evaluation.unknown_classes and column == LABEL and rows.train):
        return rows
    labels = workspace.labels(rows)
    return store_labels(
        workspace, with_unknown_classes(labels, evaluation.unknown_classes, seed, data.title)
    )


def _require_test_rows(name: str, method: Method, labels: LabelledRows) -> None:
    if labels.test or method.can_cross_validate:
        return
    cause = (
        "is built from all the training labels, so cross-validating on them would flatter it"
        if method.uses_labels
        else "is a network, which is not cross-validated"
    )
    raise InputError(
        f"The method {name} {cause}, and no labelled row is set aside for testing. "
        "Set source.test_fraction to 0.25, or remove the method."
    )


def _require_enough(labels: Labels, title: str) -> None:
    train, test = len(labels.train), len(labels.test)
    if train < (2 if test else 4):
        raise InputError(
            f"{title} has {train} labelled training rows and {test} labelled "
            "test rows; at least 2 and 1 are needed, or 4 to cross-validate. Label more rows."
        )
    if not labels.is_varied:
        raise InputError(
            f"Every labelled training row of {title} has the label {labels.first_label!r}, so "
            "there is nothing to predict. Check the label column."
        )


def _check_budgets(labels: Labels, curves: LearningCurves) -> None:
    evaluation, draws = curves.evaluation, curves.draws(labels)
    if labels.classes is None and 0 in (evaluation.budgets or ()):
        raise InputError(
            "evaluation.budgets has 0, but no number can be predicted without a label. Remove it."
        )
    # Drawing the smallest budget raises what any draw would, such as a lack of groups.
    draws.of(draws.budgets(evaluation.budgets, evaluation.per_class)[0])
    # A budget that only copies would fill is allowed, and takes all the other labels.
    given = len(labels.train) + labels.copies
    largest = _largest(evaluation.budgets)
    if largest > given and not evaluation.per_class:
        raise InputError(
            f"evaluation.budgets asks for {largest} labels, but there are {given} "
            "labelled training rows. Lower that budget, or write all."
        )


def _largest(budgets: Sequence[Budget] | None) -> int:
    return max((size for size in budgets or () if size != "all"), default=0)


def _is_defined(metric: str, labels: Labels) -> bool:
    guess = constant_guess(METRICS[metric], labels.train, labels.n_classes, len(labels.scored))
    return isfinite(METRICS[metric].score(labels.scored, guess))


def _main_metric(labels: Labels, evaluation: Evaluation, title: str) -> str:
    usable = metrics_for(labels.task)
    if evaluation.unknown_classes:
        if not _is_defined(NOVELTY, labels):
            raise InputError(
                f"The test rows of {title} are all of known classes, or all of unknown ones. "
                "Change the split, the seed or evaluation.unknown_classes."
            )
        return NOVELTY
    if labels.task == "tags" and not labels.scored.any():
        raise InputError(
            f"No test row of {title} has a tag, so none can be found. Change the split."
        )
    if evaluation.metric is None:
        # A target that names no metric is an accuracy, whatever the class balance.
        suited = default_metric(labels.train, labels.n_classes).name
        return suited if evaluation.target is None and _is_defined(suited, labels) else usable[0]
    if evaluation.metric not in usable:
        label = {"classes": "a class", "numbers": "a number", "tags": "a list of tags"}[labels.task]
        raise InputError(
            f"evaluation.metric is {evaluation.metric}, but the label of {title} is {label}. "
            f"Use one of {', '.join(usable)}."
        )
    if not _is_defined(evaluation.metric, labels):
        raise InputError(
            f"evaluation.metric is {evaluation.metric}, but all test rows of {title} have the "
            f"same label. Change the split, or use {usable[0]}."
        )
    return evaluation.metric
