"""The labelled rows of a run, and the checks of its spec against them.

The checks come before any encoder is fitted, so that a wrong request costs nothing.
"""

from math import isfinite

from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS, constant_guess, default_metric, metrics_for
from pretextlab.heads.base import EndToEndHead
from pretextlab.pipeline.steps.labelled_rows import select_labelled_rows
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.results import CurveLabels, Data, LabelledRows
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.dataset import LABEL, SECOND_LABEL
from pretextlab.spec.evaluation import Evaluation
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
    rows = select_labelled_rows(
        workspace, data, column, with_test_rows=True, max_rows=evaluation.max_rows, seed=seed
    )
    labels, metric = workspace.labels(rows), "mse"
    _require_enough(labels, data.title)
    if column == LABEL:
        metric = _main_metric(labels, evaluation, data.title)
        _check_budgets(labels, LearningCurves(evaluation, metric, seed))
    return CurveLabels(**vars(rows), variance=labels.variance, column=column, metric=metric)


def require_test_rows(name: str, method: Method, labels: LabelledRows) -> None:
    """Refuse a method that cannot be cross-validated, unless there are test rows."""
    if labels.test or not (method.uses_labels or isinstance(method.head, EndToEndHead)):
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
    # Drawing the smallest budget raises what any draw would, such as a lack of groups.
    draws.of(draws.budgets(evaluation.budgets, evaluation.per_class)[0])
    # A budget that only copies would fill is allowed, and takes all the other labels.
    given = len(labels.train) + labels.copies
    largest = max((size for size in evaluation.budgets or () if size != "all"), default=0)
    if largest > given and not evaluation.per_class:
        raise InputError(
            f"evaluation.budgets asks for {largest} labels, but there are {given} "
            "labelled training rows. Lower that budget, or write all."
        )


def _main_metric(labels: Labels, evaluation: Evaluation, title: str) -> str:
    def is_defined(name: str) -> bool:
        guess = constant_guess(METRICS[name], labels.train, labels.n_classes, len(labels.scored))
        return isfinite(METRICS[name].score(labels.scored, guess))

    usable = metrics_for(labels.n_classes)
    if evaluation.metric is None:
        # A target that names no metric is an accuracy, whatever the class balance.
        suited = default_metric(labels.train, labels.n_classes).name
        return suited if evaluation.target is None and is_defined(suited) else usable[0]
    if evaluation.metric not in usable:
        raise InputError(
            f"evaluation.metric is {evaluation.metric}, but the label of {title} is "
            f"{'a class' if labels.classes else 'a number'}. Use one of {', '.join(usable)}."
        )
    if not is_defined(evaluation.metric):
        raise InputError(
            f"evaluation.metric is {evaluation.metric}, but all test rows of {title} have the "
            f"same label. Change the split, or use {usable[0]}."
        )
    return evaluation.metric
