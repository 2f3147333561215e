"""The child runs that learning curves become in MLflow, and the view that overlays them."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from pydantic import JsonValue

from pretextlab.evaluation.comparison import CurvePoint
from pretextlab.pipeline.experiment.methods import Findings
from pretextlab.pipeline.steps.executor import current_method
from pretextlab.pipeline.steps.networks import TRAININGS
from pretextlab.pipeline.steps.part_facts import has_several_trainings, log_parts
from pretextlab.reporting.curve_tables import metrics_of
from pretextlab.reporting.experiment import StudySummary
from pretextlab.reporting.results import (
    ExperimentResults,
    PairingQuality,
    PretextDiagnosis,
    PretextFacts,
)
from pretextlab.spec.experiment import Experiment
from pretextlab.tracking.recorder import Recorder

MAX_VARIED_COLUMNS = 8
Numbers = dict[str, float | None]


def following_trainings(
    recorder: Recorder | None, spec: Experiment, point: str = ""
) -> AbstractContextManager[None]:
    """Around `run_methods`, so that a long training shows in MLflow before `log_methods`."""
    if not recorder:
        return nullcontext()
    several = [name for name, one in spec.methods.items() if has_several_trainings(one.features)]
    return recorder.following(
        lambda: _child(current_method(), point), [_child(name, point) for name in several]
    )


def log_methods(
    recorder: Recorder,
    spec: Experiment,
    found: Findings,
    point: str = "",
    point_settings: Mapping[str, JsonValue] | None = None,
) -> None:
    """Log a child run for each method, with its losses and the facts of its parts.

    In a grid, `point` names the experiment.
    """
    methods, results = spec.with_snapshots().methods, found.summary
    curves = _by_method(results.curves)
    for name, outcome in found.outcomes.items():
        method, child = methods[name], _child(name, point)
        own = method.model_dump(mode="json", exclude_none=True)
        if len(own.get("views", ())) == 1:
            (own["views"],) = own["views"]
        settings: dict[str, JsonValue] = {
            "method": name,
            "uses_labels": method.uses_labels,
            "seed": spec.seed,
            **own,
            "role": method.effective_role,
            **(point_settings or {}),
        }
        if method.epoch is not None:
            settings["epoch"] = method.epoch
        head = outcome.scores.ref.facts.get(TRAININGS) if outcome.scores else None
        numbers = log_parts(recorder, child, outcome.encoder, head)
        numbers |= _pretext_numbers("diagnostics", results.diagnostics, name)
        numbers |= _pretext_numbers("pairs", results.pairings, name)
        numbers |= _gain_numbers(results, name)
        recorder.log_child(child, settings, curves=curves.get(name, ()), numbers=numbers)


def log_study(recorder: Recorder, summary: StudySummary, seed: int) -> None:
    for name, curves in _by_method(summary.curves).items():
        numbers = _pretext_numbers("diagnostics", summary.diagnostics, name)
        settings: dict[str, JsonValue] = {"method": name, "uses_labels": False, "seed": seed}
        recorder.log_child(name, settings, curves=curves, numbers=numbers)


def save_curves_view(
    recorder: Recorder,
    curves: Sequence[CurvePoint],
    varied: Sequence[str] = (),
    *,
    is_sweep: bool = False,
) -> None:
    """Its table shows the `varied` parameters, and the main metric at three budgets."""
    main = [point for point in curves if point.metric == curves[0].metric]
    scores = list(dict.fromkeys(f"{point.metric}_at/{point.n_labels}" for point in main))
    # More would push the parameters off the screen.
    shown = dict.fromkeys(scores[at] for at in (0, (len(scores) - 1) // 2, -1) if scores)
    recorder.save_view(
        metrics_of(curves),
        parameters_shown=["method", "uses_labels", *varied[:MAX_VARIED_COLUMNS]],
        metrics_shown=list(shown),
        is_sweep=is_sweep,
    )


def _child(method: str, point: str) -> str:
    return f"{method} {point}" if point else method


def _by_method(curves: Sequence[CurvePoint]) -> dict[str, list[CurvePoint]]:
    found: dict[str, list[CurvePoint]] = {}
    for point in curves:
        found.setdefault(point.features, []).append(point)
    return found


def _pretext_numbers(
    prefix: str, pretexts: Sequence[PretextFacts | PairingQuality], method: str
) -> Numbers:
    """Every float of the method's pretexts or pairings. Several are numbered from 1."""
    numbers: Numbers = {}
    own = [pretext for pretext in pretexts if pretext.features == method]
    for position, pretext in enumerate(own, 1):
        folder = f"{prefix}/{position}" if len(own) > 1 else prefix
        found = pretext.as_json()
        if isinstance(pretext, PretextDiagnosis) and pretext.interval:
            found["eps_ci_squared_low"], found["eps_ci_squared_high"] = pretext.interval
        numbers |= {f"{folder}/{key}": it for key, it in found.items() if isinstance(it, float)}
    return numbers


def _gain_numbers(results: ExperimentResults, method: str) -> Numbers:
    numbers: Numbers = {}
    for need in results.efficiency:
        if need.features == method:
            numbers[f"efficiency/{need.metric}_labels_needed"] = need.labels_needed
            numbers[f"efficiency/{need.metric}_labels_saved"] = need.labels_saved
    for gain in results.gains:
        if gain.features == method:
            low, high = gain.interval or (None, None)
            found = {"gain": gain.difference, "gain_low": low, "gain_high": high}
            numbers |= {f"{key}_at/{gain.n_labels}": value for key, value in found.items()}
    return numbers
