"""Whether a run fits in memory, and which of its steps the store already holds."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from filelock import Timeout

from pretextlab.errors import InputError
from pretextlab.execution.memory import VARIABLE, in_bytes, machine_memory, stated_memory
from pretextlab.pipeline.planning.steps import Planner, Step
from pretextlab.pipeline.planning.widths import Size
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.results import CurveLabels, Data
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.method import Method
from pretextlab.store.store import Draft, Ref, Store

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    memory: float
    """The bytes of one worker, or of this machine."""
    all_memory: float | None
    """Of all workers that have joined. None without a cluster."""
    lookup: Executor

    def is_stored(self, step: Step) -> bool:
        try:
            step.take(self.lookup)
        except _NotStoredError:
            return False
        return True

    def bytes_for(self, step: Step) -> float:
        """In one process."""
        return step.need.own + step.need.shared * (not self.all_memory) if step.need else 0.0

    def require_room(self) -> None:
        for step in sorted(self.steps, key=self.bytes_for, reverse=True):
            if step.need and self.bytes_for(step) > self.memory and not self.is_stored(step):
                holder = "a worker" if self.all_memory else "this machine"
                raise InputError(
                    f"The step {step.name} ({step.kind}) of the method {step.method} needs about "
                    f"{in_bytes(self.bytes_for(step))} of memory, and {holder} has "
                    f"{in_bytes(self.memory)}. Give it more, remove that method, or "
                    f"{step.need.remedy}. To try all the same, set {VARIABLE} higher."
                )

    def adopt(self, run: Executor) -> None:
        """Refuses what cannot fit, and keeps steps that do not fit together apart."""
        self.require_room()
        for step in self.steps:
            run.expect(step.name, step.method, self.bytes_for(step))
        shared = max((step.need.shared for step in self.steps if step.need), default=0)
        # More workers may yet join.
        if self.all_memory and shared > self.all_memory:
            logger.warning(
                "A ridge will keep about %s of rows on workers that have %s so far. Add some.",
                *map(in_bytes, (shared, self.all_memory)),
            )


def plan_experiment(
    run: Executor, spec: Experiment, data: Data, labels: CurveLabels | None
) -> Plan:
    if labels is None:
        return plan_fitting(run, {n: spec.methods[n] for n in spec.exportable}, data, spec.seed)
    curves = LearningCurves(spec.evaluation, labels.metric, spec.seed)
    budget = curves.budgets(run.workspace.labels(labels))[-1].n_labels
    return _plan(run, data, spec.seed, lambda planner: planner.experiment(spec, labels, budget))


def plan_fitting(run: Executor, methods: Mapping[str, Method], data: Data, seed: int) -> Plan:
    return _plan(run, data, seed, lambda planner: planner.fitting(methods))


def _plan(run: Executor, data: Data, seed: int, steps: Callable[[Planner], Iterable[Step]]) -> Plan:
    workspace, memory, all_memory = run.workspace, machine_memory(), None
    if workspace.backend.is_cluster:
        workers = workspace.backend.memory()
        memory, all_memory = stated_memory() or min(workers), sum(workers)
    planner = Planner(data, Size.of(workspace.dataset(data)), memory, seed)
    lookup = Executor(Workspace(_Lookup(workspace.store.url)))
    return Plan(list(steps(planner)), memory, all_memory, lookup)


class _NotStoredError(Exception):
    pass


class _Lookup(Store):
    """Finds entries, and neither makes one nor waits for one."""

    def make(
        self, kind: str, recipe: dict[str, Any], build: Callable[[Draft], dict[str, Any]]
    ) -> Ref:
        def refuse(draft: Draft) -> dict[str, Any]:
            raise _NotStoredError

        return super().make(kind, recipe, refuse)

    @contextmanager
    def _making(self, name: str) -> Iterator[None]:
        try:
            with self.lock(name).acquire(blocking=False):
                yield
        except Timeout:
            raise _NotStoredError from None
