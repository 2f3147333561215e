"""Fits the head that tells a classifier's rows of no known class."""

import numpy as np
from pydantic import JsonValue

from pretextlab.encoders.base import Encoder
from pretextlab.execution.threads import one_blas_thread
from pretextlab.heads.base import Examples, Head, outputs_of
from pretextlab.heads.landmarks import MAPPED_ROWS, Landmarks
from pretextlab.heads.novelty import NoveltyHead
from pretextlab.model.novelty import Novelty
from pretextlab.pipeline.fit.trials import Trial, Trials
from pretextlab.pipeline.steps.features import embed, encode_training_rows, labelled_features
from pretextlab.pipeline.steps.results import Data, Features, Fitted, LabelledRows, Stored
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.seeds import sample_rows
from pretextlab.store.state import State
from pretextlab.store.store import Draft


def fit_novelty(trials: Trials, first: Trial) -> Novelty:
    """Fit it on all labels, in the features of the model's `first` member."""
    run, data, labels, seed = trials.run, trials.data, trials.all_labels, trials.seed
    features = run(embed, data, labels, first.features.encoder)
    landmarks = run(map_rows, data, first.features.encoder, seed)
    assert first.fitted_head
    arguments = data, labels, features, landmarks, first.head, first.fitted_head, seed
    fitted = run(fit_novelty_head, *arguments)
    return Novelty(NoveltyHead(), run.workspace.state(fitted.ref))


def map_rows(workspace: Workspace, data: Data, encoder: Fitted[Encoder], seed: int) -> Stored:
    """Store the `Landmarks` of the training rows. A fit with other labels finds them there."""

    def build(draft: Draft) -> dict[str, JsonValue]:
        sample = sample_rows(data.train, MAPPED_ROWS, seed, "mapped rows")
        rows = encode_training_rows(workspace, data, encoder, sample)
        State(arrays=vars(Landmarks.of(rows, seed))).save(draft.folder)
        return {}

    recipe = {"version": 1, "landmarks": [data.train_inputs, encoder.digest, seed]}
    return Stored(workspace.store.make("features", recipe, build))


def landmarks_in(workspace: Workspace, stored: Stored) -> Landmarks:
    """Read what `map_rows` has stored."""
    return Landmarks(**workspace.state(stored.ref).arrays)


def fit_novelty_head(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    features: Features,
    landmarks: Stored,
    classifier: Head,
    fitted: Stored,
    seed: int,
) -> Stored:
    """Store the state of the head, as `fit_head` would if it were given all training rows.

    The `classifier`, which is `fitted` on these features, places the classes that have no label.
    """
    head = NoveltyHead()

    @one_blas_thread()
    def build(draft: Draft) -> dict[str, JsonValue]:
        known, rows = workspace.labels(labels), labelled_features(workspace, data, labels, features)
        examples = Examples(rows[0], known.train, known.n_classes, seed=seed)
        among, probabilities = landmarks_in(workspace, landmarks), None
        if len(np.unique(known.train)) != known.n_classes:
            state = workspace.state(fitted.ref)
            probabilities = outputs_of(classifier, state, among.means, known.n_classes)
        head.fit_among(among, examples, probabilities).save(draft.folder)
        return {}

    inputs = [data.digest, labels.digest, features.digest, landmarks.digest, fitted.digest]
    recipe = {"version": 2, "inputs": inputs, "head": head.recipe(), "seed": seed}
    return Stored(workspace.store.make("head", recipe, build))
