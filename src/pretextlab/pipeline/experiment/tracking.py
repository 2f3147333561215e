"""The child runs that learning curves become in MLflow, and the view that overlays them."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from pretextlab.evaluation.comparison import CurvePoint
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


def log_methods(
    recorder: Recorder,
    spec: Experiment,
    results: ExperimentResults,
    point: str = "",
    point_settings: Mapping[str, JsonValue] | None = None,
) -> None:
    """Log a child run for each method. In a grid, `point` names the experiment."""
    methods = spec.with_snapshots().methods
    for name, curves in _by_method(results.curves).items():
        method = methods[name]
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
        numbers = _pretext_numbers("diagnostics", results.diagnostics, name)
        numbers |= _pretext_numbers("pretext", results.pretexts, name)
        numbers |= _pretext_numbers("pairs", results.pairings, name)
        numbers |= _gain_numbers(results, name)
        child = f"{name} {point}" if point else name
        recorder.log_child(child, settings, curves=curves, numbers=numbers)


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
