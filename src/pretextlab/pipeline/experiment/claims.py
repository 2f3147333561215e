"""Tests a spec's claims on the scores of its own run."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import isfinite, nan
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.evaluation import claims as testing
from pretextlab.evaluation.claims import Replicates, UntestableError
from pretextlab.evaluation.comparison import MethodComparison
from pretextlab.evaluation.intervals import Estimate
from pretextlab.evaluation.metrics import METRICS
from pretextlab.reporting.claims import ClaimResult
from pretextlab.reporting.experiment import StudySummary
from pretextlab.reporting.results import BoundEstimates, ExperimentResults, PretextDiagnosis
from pretextlab.spec.claims import Claim, ExperimentClaim, StudyClaim
from pretextlab.spec.experiment import Experiment, Spec, Study
from pretextlab.studies.repeats import Repeats

AnyClaim = TypeVar("AnyClaim", bound=Claim)
EPS_CI = "eps_ci_squared"


@dataclass(frozen=True)
class Measured:
    """What a run estimates for one claim."""

    estimate: Estimate
    metric: str
    words: str
    made_for: str | None = None


def with_claims(
    results: ExperimentResults,
    spec: Experiment,
    comparison: MethodComparison,
    second: MethodComparison | None,
) -> ExperimentResults:
    """`second` has the method of `label_comparison`, for the second label."""
    if not spec.claims:
        return results

    def measure(claim: ExperimentClaim) -> Measured:
        if claim.beats_second_label and claim.method != spec.label_comparison:
            raise UntestableError(f"label_comparison is not {claim.method}")
        if claim.metric != EPS_CI:
            estimate, metric, words = _on_curves(claim, comparison, second)
        else:
            other = results.label_comparison[1].diagnosis if claim.beats_second_label else None
            estimate, metric, words = _on_diagnoses(claim, results.diagnostics, other)
        wanted, data = claim.made_for, results.data
        if not wanted or (wanted.title == data.title and wanted.test in (None, data.test)):
            return Measured(estimate, metric, words)
        rows = f" with its {wanted.test} test rows" if wanted.title == data.title else ""
        return Measured(estimate, metric, words, wanted.title + rows)

    claims, notes = _tested(spec, spec.claims, measure)
    return results.model_copy(update={"claims": claims, "notes": [*results.notes, *notes]})


def with_claims_of_study(summary: StudySummary, spec: Study, folder: Path) -> StudySummary:
    """`folder` holds the study's files."""
    repeats = Repeats.read(folder)

    def measure(claim: StudyClaim) -> Measured:
        if claim.metric:
            return Measured(*_on_diagnoses(claim, summary.diagnostics))
        model = claim.model or ("topics" if spec.study.kind == "topics" else "mixture")
        own, *other = (
            _repeated(repeats, model, claim.sweep, name)
            for name in filter(None, (claim.method, claim.beats))
        )
        if claim.slope:
            curve = testing.selected(own, claim.at)
            words = f"{model}: log-log slope of {claim.method} at {_values(curve, claim.sweep)}"
            return Measured(testing.slope_of_repeats(curve), "slope", words)
        curve = testing.gaps(own, other[0]) if other else own
        estimate, where = _contrast(claim, curve, testing.means_of_repeats, -1, claim.sweep)
        return Measured(estimate, "mean", f"{model}: {_methods(claim)}, {where}")

    claims, notes = _tested(spec, spec.claims, measure)
    return summary.model_copy(update={"claims": claims, "notes": [*summary.notes, *notes]})


def _tested(
    spec: Spec, claims: Mapping[str, AnyClaim], measure: Callable[[AnyClaim], Measured]
) -> tuple[list[ClaimResult], list[str]]:
    """The verdicts, and notes on the claims that could not be tested."""
    settings = dict(_leaves(spec.model_dump(mode="json", exclude={"claims"})))
    results, untested = [], dict[str, list[str]]()
    for name, claim in claims.items():
        try:
            found = measure(claim)
            for key, value in _leaves(claim.needs):
                if settings.get(key) != value:
                    raise UntestableError(f"{key} is not {json.dumps(value)}")
            if not isfinite(found.estimate.value):
                raise UntestableError(f"the scored rows do not define {found.metric}")
        except UntestableError as why:
            untested.setdefault(str(why), []).append(name)
            continue
        higher_is_better = found.metric in METRICS and METRICS[found.metric].direction > 0
        claimed = claim.within or ((0, None) if higher_is_better else (None, 0))
        results.append(
            ClaimResult(
                name=name,
                claim=claim.says,
                verdict=testing.verdict(found.estimate.interval, claimed),
                estimate=found.estimate.value,
                interval=found.estimate.interval,
                claimed=claimed,
                metric=found.metric,
                measure=found.words,
                made_for=found.made_for,
            )
        )
    notes = [f"Claims not tested, since {why}: {', '.join(own)}." for why, own in untested.items()]
    return results, notes


def _on_curves(
    claim: ExperimentClaim, comparison: MethodComparison, second: MethodComparison | None
) -> tuple[Estimate, str, str]:
    scorer = comparison.scorer
    metric = METRICS[claim.metric or scorer.main.name]
    curve, title = _scored(comparison, metric.name, claim.method), metric.title
    if claim.beats:
        curve = testing.gaps(curve, _scored(comparison, metric.name, claim.beats))
    elif claim.beats_second_label:
        assert second
        curve, title = _gaps_of_labels(comparison, second, claim.method), "MSE at unit variance"

    def differences(family: Sequence[Array]) -> list[Estimate]:
        return scorer.jackknife.differences(metric, [(one, np.zeros_like(one)) for one in family])

    estimates = differences if claim.is_comparison else partial(scorer.jackknife.scores, metric)
    estimate, where = _contrast(claim, curve, estimates, metric.direction, "labels")
    return estimate, metric.name, f"{title} of {_methods(claim)}, {where}"


def _contrast(
    claim: Claim,
    curve: Replicates,
    estimates: Callable[[Sequence[Array]], list[Estimate]],
    direction: int,
    axis: str,
) -> tuple[Estimate, str]:
    """The one number that `at`, `than_at` and `every` make of a curve, and where it is taken."""
    at = testing.selected(curve, claim.at)
    if claim.every:
        worst = testing.least_lead(estimates(list(at.values())), direction)
        return worst, f"the worst at {_values(at, axis)}"
    than_at = testing.selected(curve, claim.than_at) if claim.than_at else {}
    less = f", minus that at {_values(than_at, axis)}" if than_at else ""
    return estimates([testing.mean_gap(at, than_at)])[0], f"mean at {_values(at, axis)}{less}"


def _scored(comparison: MethodComparison, metric: str, method: str) -> Replicates:
    if method not in comparison.methods:
        raise UntestableError(f"there is no method {method}")
    if metric not in comparison.scorer.with_intervals:
        raise UntestableError(f"{metric} has no interval in this run")
    curve = comparison.methods[method].curve
    return {n_labels: comparison.replicates(method, metric, n_labels) for n_labels in curve}


def _gaps_of_labels(first: MethodComparison, second: MethodComparison, method: str) -> Replicates:
    labels = [one.scorer.labels for one in (first, second)]
    rows, others = (one.train_rows if one.cross_validated else one.test_rows for one in labels)
    if labels[0].cross_validated != labels[1].cross_validated or not np.array_equal(rows, others):
        raise UntestableError("the two labels are not scored on the same rows")
    scaled = [
        {at: mse / one.scorer.labels.variance for at, mse in _scored(one, "mse", method).items()}
        for one in (first, second)
    ]
    return testing.gaps(*scaled)


def _repeated(repeats: Repeats, model: str, sweep: str, quantity: str) -> Replicates:
    if not (found := repeats.along(model, sweep, quantity)):
        raise UntestableError(f"the study has no {quantity} against {sweep} in the model {model}")
    return {value: sample[:, None] for value, sample in found.items()}


def _on_diagnoses(
    claim: Claim, diagnoses: Sequence[PretextDiagnosis], second: BoundEstimates | None = None
) -> tuple[Estimate, str, str]:
    def estimate(found: Sequence[BoundEstimates | None], name: str) -> Estimate:
        if len(found) != 1 or not found[0] or found[0].eps_ci_squared is None:
            raise UntestableError(f"there is no single estimate of eps_CI for {name}")
        return Estimate(found[0].eps_ci_squared, nan, found[0].interval)

    own, *other = (
        estimate([one for one in diagnoses if one.features == name], name)
        for name in filter(None, (claim.method, claim.beats))
    )
    if claim.is_comparison:
        own = testing.unpaired_gap(own, other[0] if other else estimate([second], "both labels"))
    return own, EPS_CI, f"eps_CI² of {_methods(claim)}"


def _methods(claim: Claim) -> str:
    if isinstance(claim, ExperimentClaim) and claim.beats_second_label:
        return f"{claim.method}, for the first label minus for the second"
    return f"{claim.method} minus {claim.beats}" if claim.beats else claim.method


def _values(curve: Replicates, axis: str) -> str:
    return f"{axis} = {', '.join(f'{at:.10g}' for at in curve)}"


def _leaves(value: JsonValue, key: str = "") -> Iterator[tuple[str, JsonValue]]:
    """Every plain value within `value`, by its dotted key. Those of a list count from 0."""
    if not isinstance(value, dict | list):
        yield key, value
        return
    for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(inner, f"{key}.{step}" if key else str(step))
