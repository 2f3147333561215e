"""The learning curves of a network that trains on the rows themselves, and not on features."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pydantic import JsonValue

from pretextlab import progress
from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder, FittedOnRows
from pretextlab.encoders.network_path import network_at, path_to_network
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.splits import Split
from pretextlab.execution.local import LOCAL
from pretextlab.heads.base import EndToEndHead, RowExamples, TuningHead
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.results import Data, Fitted, LabelledRows, Scored, Stored
from pretextlab.pipeline.steps.scoring import VERSION
from pretextlab.pipeline.steps.training_log import LOSSES, training_log
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.store.digests import digest_of_json
from pretextlab.store.manifest import StoredFacts
from pretextlab.store.state import State
from pretextlab.store.store import Draft

TRAININGS = "trainings"
"""Among the facts of a network's scores: what its trainings reported."""


def evaluate_network(
    run: Executor,
    data: Data,
    labels: LabelledRows,
    encoder: Fitted[Encoder],
    head: EndToEndHead,
    curves: LearningCurves,
) -> tuple[Scored, Stored | None]:
    """Do for a network what `scoring.evaluate` does for a head, on the network's own budgets.

    Each training is a step, so that workers share them and a killed run loses only part of one.

    Returns:
        The scores, and for a `TuningHead` the training that holds its network: the first one of
        the largest budget.
    """
    shared = curves.evaluation
    draws = min(head.draws or shared.draws, shared.draws)
    # With no label there is nothing to train on.
    budgets = [size for size in head.budgets or shared.budgets or () if size]
    own = shared.model_copy(update={"budgets": budgets or None, "draws": draws})
    curves = replace(curves, evaluation=own)
    splits = _splits(curves, run.workspace.labels(labels))

    kept = max(splits, key=lambda it: len(it.train)) if isinstance(head, TuningHead) else None

    def trained(split: Split) -> Stored:
        rows = split.train.tolist()
        return run(train_network, data, labels, encoder, head, rows, curves.seed, split is kept)

    if run.workspace.backend.is_cluster:
        # The longest first, so that no worker is left alone with it at the end.
        trainings = run.each(trained, reversed(splits))[::-1]
    else:
        # They would only wait for each other here, and keep other steps from the cores.
        trainings = list(map(trained, splits))
    return run(score_trainings, labels, curves, *trainings), trained(kept) if kept else None


def path_to_tuned(encoder: Fitted[FittedOnRows], head: TuningHead) -> list[Fitted[FittedOnRows]]:
    """`path_to_network`, whose last part is the one that applies the fine-tuned weights."""
    *outer, last = path_to_network(encoder, lambda fitted: fitted.digest, "Fine-tuning")
    return [*outer, replace(last, part=last.part.as_fine_tuned(augment=head.augment))]


def train_network(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    encoder: Fitted[Encoder],
    head: EndToEndHead,
    rows: list[int],
    seed: int,
    keep: bool,
) -> Stored:
    """Train on the labelled rows at the positions `rows`, and store the test predictions.

    With `keep`, the trained network is stored too.
    """

    def build(draft: Draft) -> dict[str, JsonValue]:
        labelled = workspace.labels(labels)
        if isinstance(head, TuningHead):
            path = path_to_tuned(encoder, head)
            start = network_at(path, lambda one: workspace.state(one.ref), workspace.restore_all)
        else:
            start = workspace.restore(encoder.inputs[0])
        examples = RowExamples(
            workspace.dataset(data, labels=False),
            start,
            labelled.train_rows[rows],
            labelled.train[rows],
            labels.classes,
            seed,
            draft.checkpoints,
            workspace.backend,
            draft.folder if keep else None,
        )
        # A curve has many trainings, whose losses a listener could not tell from the encoder's.
        with progress.withholding(progress.Losses), training_log() as reported:
            State(arrays={"test": head.fit_and_predict(examples)}).save(draft.folder)
        return reported

    inputs = [data.digest, labels.digest, encoder.digest]
    recipe = {"version": 4, "inputs": inputs, "head": head.recipe(), "seed": seed, "keep": keep}
    return Stored(
        workspace.store.make("predictions", recipe | {"rows": digest_of_json(rows)}, build)
    )


def score_trainings(
    workspace: Workspace, labels: LabelledRows, curves: LearningCurves, *trainings: Stored
) -> Scored:
    """Score the stored predictions of `trainings`, one for each split of `curves`, in order."""
    labelled = workspace.labels(labels)

    def build(draft: Draft) -> dict[str, JsonValue]:
        splits = _splits(curves, labelled)
        keys = [split.train.tobytes() for split in splits]
        training_on = dict(zip(keys, trainings, strict=True))

        def predict(split: Split) -> tuple[Array, None]:
            stored: Array = workspace.state(training_on[split.train.tobytes()].ref).arrays["test"]
            return stored[labelled.test_rows].reshape(labels.test, -1), None

        curves.apply(predict, labelled, LOCAL).save(draft.folder)
        return {TRAININGS: _first_draws(splits, trainings)}

    inputs = [labels.digest, *(one.digest for one in trainings)]
    recipe = {"version": VERSION, "inputs": inputs, **curves.recipe(labelled)}
    return Scored(workspace.store.make("scores", recipe, build))


def _first_draws(splits: Sequence[Split], trainings: Sequence[Stored]) -> StoredFacts:
    """The facts of one training, with the losses of each budget's first draw as NAME_at/LABELS."""
    firsts: dict[int, StoredFacts] = {}
    for split, training in zip(splits, trainings, strict=True):
        firsts.setdefault(len(split.train), training.ref.facts)
    epochs: dict[int, dict[str, float]] = defaultdict(dict)
    for n_labels, facts in firsts.items():
        for epoch, losses in enumerate(facts.get(LOSSES, ())):
            epochs[epoch] |= {f"{name}_at/{n_labels}": value for name, value in losses.items()}
    return trainings[0].ref.facts | {LOSSES: list(epochs.values())}


def _splits(curves: LearningCurves, labels: Labels) -> list[Split]:
    """Return the split of each draw of each budget. Networks have test rows, so a draw has one."""
    draws = curves.draws(labels)
    return [split for budget in curves.budgets(labels) for (split,) in draws.of(budget)]
