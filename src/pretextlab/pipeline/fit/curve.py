"""The learning curve of a blend: on each draw of labels, the model that `fit` would make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from pydantic import JsonValue
from scipy import special

from pretextlab import progress
from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Encoder
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import NOVELTY
from pretextlab.evaluation.splits import Split
from pretextlab.execution.local import LOCAL
from pretextlab.heads.base import Examples, Head, outputs_of
from pretextlab.heads.blend import BlendHead
from pretextlab.heads.class_names import ClassNamesHead
from pretextlab.heads.constant import ConstantHead
from pretextlab.heads.landmarks import Landmarks
from pretextlab.heads.novelty import NoveltyHead
from pretextlab.model.decision import Decision, metric_to_maximise
from pretextlab.model.tags import TagDecision
from pretextlab.pipeline.fit.base_rate_sample import FEWEST_UNLABELLED, SAMPLE_ROWS
from pretextlab.pipeline.fit.combining import Outputs
from pretextlab.pipeline.fit.estimate import CrossValidation
from pretextlab.pipeline.fit.novelty import map_rows
from pretextlab.pipeline.fit.trials import MAX_CROSS_VALIDATED
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.features import embed, encode_training_rows, labelled_features
from pretextlab.pipeline.steps.head_fitter import HeadFitter
from pretextlab.pipeline.steps.protocols import LearningCurves, OutOfFold
from pretextlab.pipeline.steps.results import Data, Features, Fitted, LabelledRows, Scored
from pretextlab.pipeline.steps.scoring import score, scores_recipe
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.seeds import sample_rows

# Raise it when a fit blends or decides in another way.
VERSION = 2
# What decisions among classes maximise, by the main metric of the run. Else it is a fit's default.
_DECIDED_FOR = {"accuracy": "accuracy", "log_loss": "accuracy", "mse": "accuracy", "macro_f1": "f1"}


def blend_curve(
    run: Executor,
    data: Data,
    labels: LabelledRows,
    encoder: Fitted[Encoder],
    head: BlendHead,
    curves: LearningCurves,
) -> tuple[Features, Scored]:
    """Return the first member's features, and the blend's scores. `encoder` lists the members'."""
    encoders = cast("Sequence[Fitted[Encoder]]", encoder.inputs)
    members = run.each(lambda one: run(embed, data, labels, one), encoders)
    return members[0], run(evaluate_blend, data, labels, head, curves, *members)


def evaluate_blend(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    head: BlendHead,
    curves: LearningCurves,
    *features: Features,
) -> Scored:
    """Do for a blend what `scoring.evaluate` does for a head. Each member has its `features`."""
    pairs = zip(features, head.members, strict=True)
    recipe: dict[str, JsonValue] = {
        "version": VERSION,
        "members": [scores_recipe(data, labels, *pair) for pair in pairs],
        "weights": list(head.weights or ()),
        "novelty": NoveltyHead().recipe() if curves.metric == NOVELTY else None,
    }
    fitter = partial(_fitter, workspace, data, labels, head, curves, features)
    return score(workspace, labels, curves, fitter, recipe)


@dataclass(frozen=True)
class Sample:
    """Some training rows of the dataset, labelled or not."""

    rows: Array
    """(m,) their positions."""
    features: Matrix
    """(m, d)"""

    def without(self, rows: Array) -> Matrix:
        """The features of all but these training `rows`."""
        return self.features[np.flatnonzero(~np.isin(self.rows, rows))]


@dataclass(frozen=True)
class Member:
    """A head of the blend, and all the features that it may be fitted on or asked about."""

    head: Head
    train: Matrix
    """(n, d) of all labelled training rows."""
    test: Matrix
    unlabelled: Sample | None
    """For a head that sees unlabelled rows."""
    for_base_rates: Sample | None
    """None for numbers."""


@dataclass(frozen=True)
class BlendFitter:
    """Takes the steps of `fit_model` that lead to a prediction, in memory and on any split."""

    members: Sequence[Member]
    prior: Array
    """(members,)"""
    labels: Labels
    metric: str
    """The main metric of the run."""
    landmarks: Landmarks | None
    """In the first member's features, where novelty is scored."""
    seed: int

    def predict(self, split: Split) -> tuple[Array, Array | None]:
        """As `HeadFitter.predict`. The scores decide as the fit does."""
        drawn, held_out = self.labels.take(split.train), split.held_out
        asked = [one.test if held_out is None else one.train[held_out] for one in self.members]
        are_named = any(isinstance(one.head, ClassNamesHead) for one in self.members)
        if not (are_named or drawn.is_varied):
            # A fit refuses such labels.
            train = self.members[0].train[split.train]
            fitter = HeadFitter(ConstantHead(), train, asked[0], None, drawn, self.seed)
            return fitter.predict(Split(np.arange(len(split.train))))
        known, columns = _as_a_fit_knows(drawn, are_named)
        used = split.train if held_out is None else np.union1d(split.train, held_out)
        hidden = self.labels.train_rows[used]
        validated = sample_rows(len(known.train), MAX_CROSS_VALIDATED, self.seed, "cross-validated")
        each = [
            self._outputs(member, split, known, validated, hidden, own)
            for member, own in zip(self.members, asked, strict=True)
        ]
        out_of_fold, unlabelled, found = map(np.stack, zip(*each, strict=True))
        named = _DECIDED_FOR.get(self.metric) if known.task == "classes" else None
        maximised = metric_to_maximise(named, known.task)
        validation = CrossValidation(known.take(validated), maximised, self.seed)
        combination = validation.fit(Outputs(out_of_fold, unlabelled, self.prior))
        blended = combination.blend(found)
        if combination.decision is None:
            return blended, None
        scores = _deciding(combination.decision, blended)
        if self.landmarks:
            scores *= self._closeness(split, known, asked[0]) / scores.max(axis=1, keepdims=True)
        # A class or a tag that the draw lacks is never predicted.
        both = np.zeros((2, len(scores), drawn.n_classes or 0))
        both[0][:, columns], both[1][:, columns] = scores, blended
        return both[0], both[1]

    def _outputs(
        self,
        member: Member,
        split: Split,
        known: Labels,
        validated: Array,
        hidden: Array,
        asked: Matrix,
    ) -> tuple[Array, Array, Array]:
        """A member's outputs out of fold, for the rows that tell base rates, and for `asked`."""
        head, train, classes = member.head, member.train[split.train], known.n_classes
        others = member.unlabelled.without(hidden) if member.unlabelled else None
        whole = HeadFitter(head, train, asked[:0], others, known, self.seed)
        some = replace(whole, train=train[validated], labels=known.take(validated))
        with progress.withholding(progress.Advance):
            folded = OutOfFold(self.seed).apply(some.predict, some.labels, LOCAL)
        state, out_of_fold = whole.fit(), folded.arrays["outputs"]
        sample = member.for_base_rates.without(hidden) if member.for_base_rates else asked[:0]
        typical = out_of_fold[:0]
        if sample.shape[0] >= FEWEST_UNLABELLED:
            typical = outputs_of(head, state, sample, classes).astype(np.float32)
        return out_of_fold, typical, outputs_of(head, state, asked, classes)

    def _closeness(self, split: Split, known: Labels, asked: Matrix) -> Array:
        """(n, 1): 1 minus the novelty of each of the rows `asked`."""
        assert self.landmarks
        head, train = NoveltyHead(), self.members[0].train[split.train]
        examples = Examples(train, known.train, known.n_classes, seed=self.seed)
        state = head.fit_among(self.landmarks, examples)
        return np.asarray(head.predict(state, asked).max(axis=1, keepdims=True))


def _fitter(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    head: BlendHead,
    curves: LearningCurves,
    features: Sequence[Features],
) -> BlendFitter:
    seed, landmarks = curves.seed, None

    def sample(own: Features, size: int, purpose: str) -> Sample:
        rows = sample_rows(data.train, size, seed, purpose)
        return Sample(rows, encode_training_rows(workspace, data, own.encoder, rows))

    members = [
        Member(
            one,
            *labelled_features(workspace, data, labels, own),
            sample(own, OutOfFold.max_unlabelled, "unlabelled") if one.sees_unlabelled else None,
            sample(own, SAMPLE_ROWS, "base rates") if labels.classes else None,
        )
        for one, own in zip(head.members, features, strict=True)
    ]
    if curves.metric == NOVELTY:
        mapped = map_rows(workspace, data, features[0].encoder, seed)
        landmarks = Landmarks(**workspace.state(mapped.ref).arrays)
    prior = np.array(head.weights or [1.0] * len(members))
    return BlendFitter(members, prior, workspace.labels(labels), curves.metric, landmarks, seed)


def _as_a_fit_knows(drawn: Labels, are_named: bool) -> tuple[Labels, Array]:
    """The labels without test rows or classes that a fit cannot know, and the others' codes."""
    groups = drawn.groups if drawn.cross_validated else None
    values, classes, seen = drawn.train, drawn.classes, np.zeros(1, int)
    if classes and (sizes := drawn.class_sizes) is not None:
        seen = np.flatnonzero(sizes + are_named)
        values = values[:, seen] if drawn.task == "tags" else np.searchsorted(seen, values)
        classes = [classes[code] for code in seen]
    return Labels.without_test_rows(values, classes, groups), seen


def _deciding(decision: Decision, probabilities: Array) -> Array:
    """Scores (n, classes) in which the decided class is highest, or a given tag is above 0.5."""
    if isinstance(decision, TagDecision):
        odds = special.logit(probabilities) - special.logit(decision.thresholds.clip(1e-12))
        return np.asarray(special.expit(odds))
    gains = decision.gains(probabilities) + (decision.weights * decision.thresholds).max()
    return np.asarray(gains / gains.sum(axis=1, keepdims=True))
