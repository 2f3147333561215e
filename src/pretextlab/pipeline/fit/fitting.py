"""A fit: encoders from all rows, then heads and their blend from the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder
from pretextlab.encoders.class_names import named_classes
from pretextlab.errors import InputError
from pretextlab.evaluation.expected_score import CandidateScore, ExpectedScore
from pretextlab.evaluation.labels import Labels
from pretextlab.model.conformal import fit_conformal
from pretextlab.model.decision import metric_to_maximise
from pretextlab.model.predictor import Member, Predictor
from pretextlab.model.saving import SavedMethod
from pretextlab.pipeline.fit.combining import Outputs
from pretextlab.pipeline.fit.estimate import CrossValidation, HeldOut, HeldOutScorer, estimate
from pretextlab.pipeline.fit.novelty import fit_novelty
from pretextlab.pipeline.fit.reliability import reliability_of
from pretextlab.pipeline.fit.suspects import Suspect, find_suspects
from pretextlab.pipeline.fit.trials import Trial, Trials
from pretextlab.pipeline.planning.plan import plan_fitting
from pretextlab.pipeline.steps.data import info_of, look_at
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.labelled_rows import select_labelled_rows
from pretextlab.pipeline.steps.results import Data, Fitted
from pretextlab.pipeline.steps.saved import saved_part
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.dataset import ROW
from pretextlab.spec.method import Method
from pretextlab.spec.pooled import rows_kept_warnings
from pretextlab.store.state import State


@dataclass(frozen=True)
class Candidate:
    """A method that a fit tries."""

    method: Method
    prior: float
    """Its weight in the blend before any label is seen. With 0 it is only compared."""


@dataclass(frozen=True)
class Fit:
    """A fitted model, and what cross-validation says of it."""

    predictor: Predictor
    encoders: list[Fitted[Encoder]]
    """The encoders of the predictor's members, as the store holds them."""
    labels: Labels
    """All that it was fitted on."""
    estimate: ExpectedScore
    methods: list[CandidateScore]
    warnings: list[str]
    suspects: list[Suspect]
    """The labels that are most likely wrong, worst first."""


def fit_model(
    run: Executor,
    data: Data,
    candidates: Mapping[str, Candidate],
    seed: int,
    metric: str | None = None,
) -> Fit:
    """Cross-validate the candidates, blend them, and estimate the blend's score.

    Decisions among classes maximise `metric`, by default balanced accuracy, and the estimate is
    of that metric.
    """
    named = list(named_classes(one.method.features for one in candidates.values()))
    workspace, rows = run.workspace, run(select_labelled_rows, data, classes=named)
    labels = workspace.labels(rows)
    if not named:
        _require_varied(labels, data.title)
    maximised = metric_to_maximise(metric, labels.task)
    methods = {name: one.method for name, one in candidates.items()}
    plan_fitting(run, methods, data, seed).enforce(run)

    blended = [name for name, one in candidates.items() if one.prior] or list(candidates)
    trials = Trials.of(run, data, rows, labels, seed)
    each = run.each(lambda n: trials.of_method(n, methods[n], is_blended=n in blended), methods)
    tried = dict(zip(methods, each, strict=True))

    def outputs_of(*names: str) -> Outputs:
        return Outputs(
            np.stack([tried[name].held_out for name in names]),
            np.stack([tried[name].unlabelled for name in names]),
            np.array([candidates[name].prior or 1.0 for name in names]),
        )

    validation = CrossValidation(workspace.labels(trials.cross_validated), maximised, seed)
    combination = validation.fit(together := outputs_of(*blended))
    blend, scorer = combination.blend, HeldOutScorer(validation, combination.class_weights)

    # Each method alone is calibrated and decides as the blend does, so that the comparison is fair.
    alone = {name: validation.results(outputs_of(name)).predicted for name in tried}
    roles = {name: method.effective_role for name, method in methods.items()}
    leader = blended[int(blend.weights.argmax())]
    halved = trials.with_half_the_labels(leader, tried[leader])
    of_halved = validation.results(replace(outputs_of(leader), held_out=halved[None]))
    of_blend = validation.results(together)
    expected = estimate(
        scorer,
        of_blend.predicted,
        {name: own for name, own in alone.items() if roles[name] == "baseline"},
        HeldOut(tried[leader].held_out, alone[leader]),
        HeldOut(halved, of_halved.predicted),
    )
    shares = dict(zip(blended, blend.shares.tolist(), strict=True))
    scores = [
        CandidateScore(
            **asdict(scorer.score(own)), name=name, role=roles[name], weight=shares.get(name, 0.0)
        )
        for name, own in alone.items()
    ]

    members = _members(workspace, tried, blended)
    info = info_of(workspace, data)
    guess = combination.base_rates if labels.classes else np.median(labels.train, keepdims=True)
    conformal = None
    if labels.task == "numbers":
        disagreement = blend.disagreement(together.held_out)
        conformal = fit_conformal(of_blend.outputs[:, 0], disagreement, validation.held_out.train)
    predictor = Predictor(
        info,
        members,
        blend,
        labels.classes,
        asdict(expected),
        combination.decision,
        seed,
        guess,
        novelty=fit_novelty(trials, tried[blended[0]]) if labels.task == "classes" else None,
        reliability=reliability_of(validation.held_out, of_blend, combination, together),
        conformal=conformal,
    )
    encoders = [tried[name].features.encoder for name in blended]
    warnings = list(dict.fromkeys(text for encoder in encoders for text in encoder.warnings))
    warnings += warnings_on_rows(members)

    def source_rows(positions: Array) -> Array:
        found = look_at(workspace, data, lambda dataset: dataset.take("train", positions, [ROW]))
        return np.asarray(found[ROW])

    suspects = find_suspects(validation.held_out, of_blend, source_rows)
    return Fit(predictor, encoders, labels, expected, scores, warnings, suspects)


def warnings_on_rows(members: Sequence[Member]) -> list[str]:
    """Return a warning that names the members from which training rows can be read, if any."""
    kept = (
        one
        for one in members
        if one.head.keeps_rows or any(it.part.keeps_rows for it in one.encoder.encoder.tree())
    )
    return rows_kept_warnings(one.name for one in kept)


def _require_varied(labels: Labels, title: str) -> None:
    if not len(labels.train):
        raise InputError(
            f"{title} has no labels. Name them with --label, let `pretextlab suggest` "
            "choose rows to label, or name the classes with --classes."
        )
    if not labels.is_varied:
        what = (
            "class" if labels.task == "classes" else "value" if labels.train[1:].size else "sample"
        )
        raise InputError(
            f"All labels of {title} are {labels.first_label!r}, and from 1 {what} there is nothing "
            "to learn. Label rows of another kind."
        )


def _members(workspace: Workspace, tried: Mapping[str, Trial], names: list[str]) -> list[Member]:
    """Read the encoders and heads of the methods `names` from the store."""
    members, states = [], dict[str, State]()
    for name in names:
        features, head, fitted = tried[name].features, tried[name].head, tried[name].fitted_head
        assert fitted
        encoder = SavedMethod(saved_part(workspace, features.encoder, states), features.width)
        members.append(Member(name, encoder, head, workspace.state(fitted.ref)))
    return members
