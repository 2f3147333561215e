"""The labelled rows, and what can be asked of them. It is checked before any psi is paid for."""

from math import isfinite
from typing import Any

from pretextlab.errors import InputError
from pretextlab.evaluation import labels as labelling
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS, constant_guess, default_metric, metrics_for
from pretextlab.heads.base import EndToEndHead
from pretextlab.pipeline.steps.results import Data, LabelledRows
from pretextlab.pipeline.steps.scoring import draws_of
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.dataset import LABEL, SECOND_LABEL
from pretextlab.spec.evaluation import Evaluation
from pretextlab.spec.method import Method
from pretextlab.store.store import Draft


def select_labels(
    workspace: Workspace, data: Data, column: str, evaluation: Evaluation, seed: int
) -> LabelledRows:
    def build(draft: Draft) -> dict[str, Any]:
        dataset = workspace.dataset(data)
        if column == SECOND_LABEL and column not in dataset.schema.names:
            raise InputError(
                f"label_comparison needs a second label, and {dataset.info.title} has none. "
                "Name one with source.second_label, or set label_comparison to null."
            )
        labelling.select_labels(dataset, column, evaluation.max_rows, seed).state().save(
            draft.folder
        )
        return {}

    recipe = {"data": data.digest, "column": column, "rows": evaluation.max_rows, "seed": seed}
    ref = workspace.store.make("labels", {"version": 3, **recipe}, build)
    labels = Labels.from_state(workspace.state(ref))
    metric = "mse"
    if column == LABEL:
        given = len(workspace.dataset(data).labelled_rows("train"))
        _check_budgets(labels, min(given, evaluation.max_rows), evaluation, seed)
        metric = _main_metric(labels, evaluation, data.title)
    counts = len(labels.train), len(labels.test), labels.n_classes
    return LabelledRows(ref, *counts, labels.variance, column, metric)


def require_test_rows(name: str, method: Method, labels: LabelledRows) -> None:
    """Some methods cannot be cross-validated."""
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


def _check_budgets(labels: Labels, given: int, evaluation: Evaluation, seed: int) -> None:
    """`given` counts copies too. A budget that only they would fill takes all the other labels."""
    draws = draws_of(labels, evaluation, seed)
    draws.of(draws.budgets(evaluation.budgets, evaluation.per_class)[0])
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
