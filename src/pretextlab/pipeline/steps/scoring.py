"""Learning curves: a head's scores for every draw of labels."""

from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Encoder, in_batches
from pretextlab.errors import InputError
from pretextlab.evaluation.curves import Scorer, curve_state, learning_curve
from pretextlab.evaluation.draws import Budget, Draws, Split
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS
from pretextlab.evaluation.predictors import Predictor, head_predictor
from pretextlab.execution.lazy import PerProcess
from pretextlab.heads.base import EndToEndHead, Head, RowExamples
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.fitting import labelled_features
from pretextlab.pipeline.steps.results import Data, Features, Fitted, LabelledRows, Scored, Stored
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.seeds import sample_rows
from pretextlab.spec.evaluation import Evaluation
from pretextlab.store.digests import digest_of_json
from pretextlab.store.state import State
from pretextlab.store.store import Draft

MAX_UNLABELLED = 20_000


def evaluate(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    features: Features,
    head: Head,
    evaluation: Evaluation,
    seed: int,
) -> Scored:
    labelled = workspace.labels(labels)
    draws, budgets = draws_of(labelled, evaluation, seed), budgets_of(labelled, evaluation)

    def build(draft: Draft) -> dict[str, Any]:
        predictor = PerProcess(partial(_predictor, workspace, data, labels, features, head, seed))
        # Here, so that its progress shows and its time does not count as a draw's.
        predictor()
        scorer = Scorer(labelled, METRICS[labels.metric], seed)
        curve = learning_curve(
            lambda split: predictor()(split), scorer, draws, budgets, workspace.backend
        )
        curve_state(curve).save(draft.folder)
        return {}

    inputs = [data.digest, labels.digest, features.digest, features.encoder.digest]
    recipe = {"inputs": inputs, "head": head.recipe()} | _protocol(labels, draws, budgets)
    return Scored(workspace.store.make("scores", recipe, build))


def _predictor(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    features: Features,
    head: Head,
    seed: int,
) -> Predictor:
    labelled = workspace.labels(labels)
    train, test = labelled_features(workspace, data, labels, features)
    others = (
        _unlabelled(workspace, data, labelled, features, seed) if head.sees_unlabelled else None
    )
    return head_predictor(head, train, test, others, labelled, seed)


def evaluate_network(
    run: Executor,
    data: Data,
    labels: LabelledRows,
    encoder: Fitted[Encoder],
    head: EndToEndHead,
    evaluation: Evaluation,
    seed: int,
) -> Scored:
    """Each training is a step, so workers share them, and a killed run loses only part of one."""
    largest = max((size for size in head.budgets or () if size != "all"), default=0)
    if largest > labels.train:
        raise InputError(
            f"A network's budgets ask for {largest} labels, but there are {labels.train} labelled "
            "training rows. Lower that budget, or write all."
        )
    count = min(head.draws or evaluation.draws, evaluation.draws)
    own = evaluation.model_copy(
        update={"budgets": head.budgets or evaluation.budgets, "draws": count}
    )
    labelled = run.workspace.labels(labels)
    draws = draws_of(labelled, own, seed)
    drawn = [split for at in budgets_of(labelled, own) for (split,) in draws.of(at)]

    def trained(split: Split) -> Stored:
        return run(train_network, data, labels, encoder, head, split.train.tolist(), seed)

    if run.workspace.backend.is_cluster:
        # The longest first, so that no worker is left alone with it at the end.
        trainings = run.each(trained, reversed(drawn))[::-1]
    else:
        # They would only wait for each other here, and keep other steps from the cores.
        trainings = list(map(trained, drawn))
    return run(score_trainings, labels, own, seed, *trainings)


def train_network(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    encoder: Fitted[Encoder],
    head: EndToEndHead,
    rows: list[int],
    seed: int,
) -> Stored:
    """Its predictions for all test rows. `rows` are positions among the labelled training rows."""

    def build(draft: Draft) -> dict[str, Any]:
        labelled = workspace.labels(labels)
        examples = RowExamples(
            workspace.dataset(data, labels=False),
            workspace.restore(encoder.inputs[0]),
            workspace.state(encoder.ref),
            labelled.train_rows[rows],
            labelled.train[rows],
            labels.classes,
            seed,
            draft.checkpoints,
            workspace.backend,
        )
        State(arrays={"test": head.fit_and_predict(examples)}).save(draft.folder)
        return {}

    inputs = [data.digest, labels.digest, encoder.digest]
    recipe = {"version": 3, "inputs": inputs, "head": head.recipe(), "seed": seed}
    return Stored(
        workspace.store.make("predictions", recipe | {"rows": digest_of_json(rows)}, build)
    )


def score_trainings(
    workspace: Workspace,
    labels: LabelledRows,
    evaluation: Evaluation,
    seed: int,
    *trainings: Stored,
) -> Scored:
    """`trainings` are in the order of the budgets, and then of their draws."""
    labelled = workspace.labels(labels)
    draws, budgets = draws_of(labelled, evaluation, seed), budgets_of(labelled, evaluation)

    def build(draft: Draft) -> dict[str, Any]:
        drawn = [split.train.tobytes() for at in budgets for (split,) in draws.of(at)]
        training_on = dict(zip(drawn, trainings, strict=True))

        def predict(split: Split) -> tuple[Array, None]:
            stored: Array = workspace.state(training_on[split.train.tobytes()].ref).arrays["test"]
            return stored[labelled.test_rows].reshape(labels.test, -1), None

        scorer = Scorer(labelled, METRICS[labels.metric], seed)
        curve_state(learning_curve(predict, scorer, draws, budgets)).save(draft.folder)
        return {}

    recipe = {"inputs": [labels.digest, *(one.digest for one in trainings)]}
    return Scored(workspace.store.make("scores", recipe | _protocol(labels, draws, budgets), build))


def draws_of(labels: Labels, evaluation: Evaluation, seed: int) -> Draws:
    folds, groups = (evaluation.folds, labels.groups) if labels.cross_validated else (None, None)
    return Draws(
        labels.train, labels.n_classes, evaluation.draws, seed, evaluation.sampling, folds, groups
    )


def budgets_of(labels: Labels, evaluation: Evaluation) -> list[Budget]:
    """A second label may be a number, or have fewer rows than the first."""
    per_class = evaluation.per_class and labels.classes is not None
    asked = evaluation.budgets if per_class == evaluation.per_class else None
    return draws_of(labels, evaluation, 0).budgets(asked, per_class)


def _protocol(labels: LabelledRows, draws: Draws, budgets: list[Budget]) -> dict[str, Any]:
    return {
        "version": 4,
        "metric": labels.metric,
        "budgets": [list(astuple(budget)) for budget in budgets],
        "draws": [draws.count, draws.sampling, draws.folds, draws.seed],
    }


def _unlabelled(
    workspace: Workspace, data: Data, labels: Labels, features: Features, seed: int
) -> Matrix | None:
    """The features of training rows that have no label."""
    rows = np.setdiff1d(np.arange(data.train), labels.train_rows)
    if not len(rows):
        return None
    rows = rows[sample_rows(len(rows), MAX_UNLABELLED, seed, "unlabelled rows")]
    taken = workspace.dataset(data, labels=False).take("train", rows)
    return in_batches(workspace.restore(features.encoder), taken)
