"""A fit: encoders from all rows, then heads and their blend from the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder
from pretextlab.errors import InputError
from pretextlab.heads.base import Head
from pretextlab.model.decision import metric_to_maximise
from pretextlab.model.predictor import Member, Predictor
from pretextlab.model.saving import SavedMethod
from pretextlab.pipeline.experiment.publishing import saved_part
from pretextlab.pipeline.fit.combining import Outputs
from pretextlab.pipeline.fit.estimate import CrossValidation, ExpectedScore, Score, estimate
from pretextlab.pipeline.fit.labelled import Labelled
from pretextlab.pipeline.fit.steps import (
    FittedHead,
    OutOfFold,
    cross_validate,
    embed_labelled,
    fit_head,
    labelled_in,
    predict_unlabelled,
)
from pretextlab.pipeline.planning.plan import plan_fitting
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.results import Data, Features, Fitted, Stored
from pretextlab.spec.method import Method
from pretextlab.spec.pooled import rows_kept_warnings
from pretextlab.store.state import State


@dataclass(frozen=True)
class Candidate:
    method: Method
    prior: float
    """Its weight in the blend before any label is seen. With 0 it is only compared."""


@dataclass(frozen=True)
class Weighed(Score):
    """A candidate's cross-validated score, and its share of the blend."""

    name: str
    role: str
    weight: float


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    encoders: list[Fitted[Encoder]]
    labelled: Labelled
    estimate: ExpectedScore
    methods: list[Weighed]
    warnings: list[str]


@dataclass(frozen=True)
class _Tried:
    features: Features
    head: Head
    out_of_fold: OutOfFold
    fitted: FittedHead
    unlabelled: Stored


def warnings_on_rows(members: Sequence[Member]) -> list[str]:
    kept = (one for one in members if one.head.keeps_rows or one.encoder.encoder.part.keeps_rows)
    return rows_kept_warnings(one.name for one in kept)


def fit_model(
    run: Executor,
    data: Data,
    candidates: Mapping[str, Candidate],
    seed: int,
    metric: str | None = None,
) -> Fit:
    """Decisions maximise `metric`, by default balanced accuracy, and the estimate states it."""
    workspace = run.workspace
    dataset = workspace.dataset(data)
    labelled = labelled_in(workspace, data)
    labelled.require_variety(data.title)
    maximised = metric_to_maximise(metric, classes=labelled.classes is not None)
    plan_fitting(run, {name: one.method for name, one in candidates.items()}, data, seed).adopt(run)

    def tried(name: str) -> _Tried:
        encoder, head = candidates[name].method.features, candidates[name].method.head
        if encoder.uses_labels or not encoder.exportable or not isinstance(head, Head):
            raise InputError(
                f"A fit cannot use the method {name}: its encoder must use no labels and apply to "
                "new rows, and its head must be no network. Compare it with `pretextlab run`."
            )
        with run.for_method(name):
            features = run(embed_labelled, data, fit_with_inputs(run, data, encoder, seed))
            out_of_fold = run(cross_validate, data, features, head, seed)
            fitted = run(fit_head, data, features, head, seed)
            unlabelled = run(predict_unlabelled, data, features, head, fitted, seed)
            return _Tried(features, head, out_of_fold, fitted, unlabelled)

    def outputs_in(stored: Stored) -> Array:
        return np.asarray(workspace.state(stored.ref).arrays["outputs"])

    def outputs_of(names: list[str]) -> Outputs:
        return Outputs(
            np.stack([outputs_in(found[name].out_of_fold) for name in names]),
            np.stack([outputs_in(found[name].unlabelled) for name in names]),
            np.array([candidates[name].prior or 1.0 for name in names]),
        )

    def member(name: str) -> Member:
        features, head, fitted = found[name].features, found[name].head, found[name].fitted
        encoder = SavedMethod(saved_part(workspace, features.encoder, states), features.width)
        return Member(name, encoder, head, workspace.state(fitted.ref))

    found = dict(zip(candidates, run.each(tried, candidates), strict=True))
    blended = [name for name, one in candidates.items() if one.prior] or list(candidates)
    validation = CrossValidation(labelled.cross_validated(seed)[1], maximised, seed)
    combination = validation.fit(together := outputs_of(blended))
    validation.weigh_classes(combination.class_weights)
    blend, decision = combination.blend, combination.decision

    leader = blended[int(blend.weights.argmax())]
    with run.for_method(leader):
        best = found[leader]
        halved = run(cross_validate, data, best.features, best.head, seed, True)
    # Each method alone is calibrated and decides as the blend does, so that none is a straw man.
    alone = {name: validation.predicted(outputs_of([name])) for name in found}
    roles = {name: candidate.method.effective_role for name, candidate in candidates.items()}
    expected = estimate(
        validation,
        validation.predicted(together),
        {name: own for name, own in alone.items() if roles[name] == "baseline"},
        outputs_of([leader]),
        outputs_in(halved),
    )

    states: dict[str, State] = {}
    members = list(map(member, blended))
    predictor = Predictor(
        dataset.info, members, blend, labelled.classes, asdict(expected), decision, seed
    )
    shares = dict(zip(blended, blend.shares.tolist(), strict=True))
    weighed = [
        Weighed(
            **asdict(validation.score(own)),
            name=name,
            role=roles[name],
            weight=shares.get(name, 0.0),
        )
        for name, own in alone.items()
    ]
    encoders = [found[name].features.encoder for name in blended]
    warnings = list(dict.fromkeys(text for encoder in encoders for text in encoder.warnings))
    warnings += warnings_on_rows(members)
    return Fit(predictor, encoders, labelled, expected, weighed, warnings)
