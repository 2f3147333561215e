"""The learning curves of a network that trains on the rows themselves, and not on features."""

from dataclasses import replace

from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.splits import Split
from pretextlab.execution.local import LOCAL
from pretextlab.heads.base import EndToEndHead, RowExamples
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.results import Data, Fitted, LabelledRows, Scored, Stored
from pretextlab.pipeline.steps.scoring import VERSION
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.store.digests import digest_of_json
from pretextlab.store.state import State
from pretextlab.store.store import Draft


def evaluate_network(
    run: Executor,
    data: Data,
    labels: LabelledRows,
    encoder: Fitted[Encoder],
    head: EndToEndHead,
    curves: LearningCurves,
) -> Scored:
    """Do for a network what `scoring.evaluate` does for a head, on the network's own budgets.

    Each training is a step, so that workers share them and a killed run loses only part of one.
    """
    largest = max((size for size in head.budgets or () if size != "all"), default=0)
    if largest > labels.train:
        raise InputError(
            f"A network's budgets ask for {largest} labels, but there are {labels.train} labelled "
            "training rows. Lower that budget, or write all."
        )
    shared = curves.evaluation
    draws = min(head.draws or shared.draws, shared.draws)
    own = shared.model_copy(update={"budgets": head.budgets or shared.budgets, "draws": draws})
    curves = replace(curves, evaluation=own)
    splits = _splits(curves, run.workspace.labels(labels))

    def trained(split: Split) -> Stored:
        return run(train_network, data, labels, encoder, head, split.train.tolist(), curves.seed)

    if run.workspace.backend.is_cluster:
        # The longest first, so that no worker is left alone with it at the end.
        trainings = run.each(trained, reversed(splits))[::-1]
    else:
        # They would only wait for each other here, and keep other steps from the cores.
        trainings = list(map(trained, splits))
    return run(score_trainings, labels, curves, *trainings)


def train_network(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    encoder: Fitted[Encoder],
    head: EndToEndHead,
    rows: list[int],
    seed: int,
) -> Stored:
    """Train on the labelled rows at the positions `rows`, and store the test predictions."""

    def build(draft: Draft) -> dict[str, JsonValue]:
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
    workspace: Workspace, labels: LabelledRows, curves: LearningCurves, *trainings: Stored
) -> Scored:
    """Score the stored predictions of `trainings`, one for each split of `curves`, in order."""
    labelled = workspace.labels(labels)

    def build(draft: Draft) -> dict[str, JsonValue]:
        keys = [split.train.tobytes() for split in _splits(curves, labelled)]
        training_on = dict(zip(keys, trainings, strict=True))

        def predict(split: Split) -> tuple[Array, None]:
            stored: Array = workspace.state(training_on[split.train.tobytes()].ref).arrays["test"]
            return stored[labelled.test_rows].reshape(labels.test, -1), None

        curves.apply(predict, labelled, LOCAL).save(draft.folder)
        return {}

    inputs = [labels.digest, *(one.digest for one in trainings)]
    recipe = {"version": VERSION, "inputs": inputs, **curves.recipe(labelled)}
    return Scored(workspace.store.make("scores", recipe, build))


def _splits(curves: LearningCurves, labels: Labels) -> list[Split]:
    """Return the split of each draw of each budget. Networks have test rows, so a draw has one."""
    draws = curves.draws(labels)
    return [split for budget in curves.budgets(labels) for (split,) in draws.of(budget)]
