"""A fit: encoders from all rows, then heads and their blend from the labels."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder
from pretextlab.errors import InputError
from pretextlab.export.saving import SavedMethod
from pretextlab.few_labels.blend import fit_blend
from pretextlab.few_labels.estimate import CrossValidation, Estimate, Score, estimate
from pretextlab.few_labels.labelled import Labelled
from pretextlab.few_labels.model import Member, Predictor
from pretextlab.few_labels.steps import (
    OutOfFold,
    cross_validate,
    embed_labelled,
    fit_head,
)
from pretextlab.heads.base import Head
from pretextlab.pipeline.executor import Executor
from pretextlab.pipeline.fitting import fit_with_inputs
from pretextlab.pipeline.planning.plan import plan_fitting
from pretextlab.pipeline.publishing import saved_part
from pretextlab.pipeline.results import Data, Features, Fitted
from pretextlab.spec.method import Method
from pretextlab.state import State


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
    estimate: Estimate
    methods: list[Weighed]
    warnings: list[str]


@dataclass(frozen=True)
class _Tried:
    features: Features
    head: Head
    out_of_fold: OutOfFold


def fit_model(run: Executor, data: Data, candidates: Mapping[str, Candidate], seed: int) -> Fit:
    site = run.site
    dataset = site.dataset(data)
    labelled = Labelled.of(dataset)
    labelled.require_variety(data.title)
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
            return _Tried(features, head, run(cross_validate, data, features, head, seed))

    def outputs_in(stored: OutOfFold) -> Array:
        return np.asarray(site.state(stored.ref).arrays["outputs"])

    def member(name: str) -> Member:
        features, head = found[name].features, found[name].head
        with run.for_method(name):
            state = site.state(run(fit_head, data, features, head, seed).ref)
        return Member(
            name,
            SavedMethod(saved_part(site, features.encoder, states), features.width),
            head,
            state,
        )

    found = dict(zip(candidates, run.each(tried, candidates), strict=True))
    outputs = {name: outputs_in(one.out_of_fold) for name, one in found.items()}
    blended = [name for name, one in candidates.items() if one.prior] or list(candidates)
    stacked = np.stack([outputs[name] for name in blended])
    prior = np.array([candidates[name].prior or 1.0 for name in blended])
    validation = CrossValidation(labelled.cross_validated(seed)[1], seed)
    blend = fit_blend(stacked, validation.labels, prior, validation.class_sizes)

    leader = blended[int(blend.weights.argmax())]
    states: dict[str, State] = {}
    with run.for_method(leader):
        best = found[leader]
        halved, members = run.both(
            lambda: run(cross_validate, data, best.features, best.head, seed, True),
            lambda: run.each(member, blended),
        )
    roles = {name: candidate.method.plays for name, candidate in candidates.items()}
    expected = estimate(
        validation,
        validation.blended(stacked, prior),
        {name: own for name, own in outputs.items() if roles[name] == "baseline"},
        validation.more_labels(outputs[leader], outputs_in(halved)),
    )

    predictor = Predictor(dataset.info, members, blend, labelled.classes, asdict(expected))
    shares = dict(zip(blended, blend.shares.tolist(), strict=True))
    weighed = [
        Weighed(
            **asdict(validation.score(own)),
            name=name,
            role=roles[name],
            weight=shares.get(name, 0.0),
        )
        for name, own in outputs.items()
    ]
    encoders = [found[name].features.encoder for name in blended]
    warnings = list(dict.fromkeys(text for encoder in encoders for text in encoder.warnings))
    return Fit(predictor, encoders, labelled, expected, weighed, warnings)
