"""A spec's plan, for people and programs to read. The data is read, and nothing is fitted."""

from typing import TypedDict

from pretextlab.errors import InputError
from pretextlab.execution.memory import in_bytes
from pretextlab.pipeline.experiment.fits import with_fits
from pretextlab.pipeline.fit.curve import blend_curve
from pretextlab.pipeline.planning.plan import Plan, plan_experiment
from pretextlab.pipeline.steps.curve_labels import checked_labels
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.reporting.tables import TextTable
from pretextlab.spec.experiment import Experiment, Spec

FORMAT = 1


class StepListing(TypedDict):
    """One step in `--dry-run --json`. Its `bytes` are None if they are unknown."""

    method: str
    step: str
    kind: str
    stored: bool
    bytes: int | None


class PlanListing(TypedDict):
    """What `--dry-run --json` prints. `memory` is the bytes that one process may take."""

    format: int
    memory: int
    steps: list[StepListing]


def plan_spec(run: Executor, spec: Spec) -> Plan:
    """Read the spec's data and labels, and plan its steps."""
    if not isinstance(spec, Experiment):
        raise InputError(f"{spec.name} is a study of one small step. Run it without --dry-run.")
    data = read_source(run, spec.source, spec.seed)
    spec = with_fits(run, spec, data)
    labels = checked_labels(run, spec, data) if data.has_labels else None
    return plan_experiment(run, spec, data, labels, blend_curve)


def describe(plan: Plan) -> PlanListing:
    """The plan as JSON. A step that methods share is listed under the first of them."""
    listed: dict[str, StepListing] = {}
    for step in plan.steps:
        if step.identity not in listed:
            listed[step.identity] = {
                "method": step.method,
                "step": step.name,
                "kind": step.kind,
                "stored": plan.is_stored(step),
                "bytes": round(plan.bytes_for(step)) if step.need else None,
            }
    return {"format": FORMAT, "memory": round(plan.memory), "steps": list(listed.values())}


def step_table(described: PlanListing) -> TextTable:
    """The plan as the table that `--dry-run` prints."""
    steps = described["steps"]
    rows = [
        [
            step["method"],
            f"{step['step']} {step['kind']}",
            "stored" if step["stored"] else "to run",
            "unknown" if step["bytes"] is None else in_bytes(max(step["bytes"], 1e6)),
        ]
        for step in steps
    ]
    title = f"{sum(not step['stored'] for step in steps)} of {len(steps)} steps are to run"
    caption = f"Memory is a rough estimate. One process may take {in_bytes(described['memory'])}."
    return TextTable(title, ["method", "step", "state", "memory"], rows, caption)
