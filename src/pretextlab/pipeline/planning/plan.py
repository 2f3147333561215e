"""Whether a run fits in memory, and which of its steps the store already holds."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from filelock import Timeout

from pretextlab.errors import InputError
from pretextlab.execution.memory import VARIABLE, in_bytes, machine_memory, stated_memory
from pretextlab.pipeline.planning.estimates import measure
from pretextlab.pipeline.planning.steps import BlendCurve, Planner, Step
from pretextlab.pipeline.steps.data import look_at
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.results import CurveLabels, Data
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.method import Method
from pretextlab.store.digests import Each
from pretextlab.store.store import Draft, Ref, Store

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """The steps of a run, and the memory that is there for them."""

    steps: list[Step]
    memory: float
    """The bytes of one worker, or of this machine."""
    all_memory: float | None
    """The bytes of all workers that have joined. None without a cluster."""
    lookup: Executor
    """Returns a step's stored result, and raises where it would have to compute one."""

    def is_stored(self, step: Step) -> bool:
        """Whether the store holds the step's result already."""
        try:
            step.take(self.lookup)
        except _NotStoredError:
            return False
        return True

    def bytes_for(self, step: Step) -> float:
        """The step's memory in one process, or 0 if it is unknown."""
        if step.need is None:
            return 0.0
        # Without a cluster, this process also holds what the workers would share.
        return step.need.own if self.all_memory else step.need.own + step.need.shared

    def require_room(self) -> None:
        """Raise InputError for the largest step that does not fit, unless its result is stored."""
        for step in sorted(self.steps, key=self.bytes_for, reverse=True):
            if step.need and self.bytes_for(step) > self.memory and not self.is_stored(step):
                holder = "a worker" if self.all_memory else "this machine"
                raise InputError(
                    f"The step {step.name} ({step.kind}) of the method {step.method} needs about "
                    f"{in_bytes(self.bytes_for(step))} of memory, and {holder} has "
                    f"{in_bytes(self.memory)}. Give it more, remove that method, or "
                    f"{step.need.remedy}. To try all the same, set {VARIABLE} higher."
                )

    def enforce(self, run: Executor) -> None:
        """Refuse a step that cannot fit, and make steps that do not fit together take turns."""
        self.require_room()
        for step in self.steps:
            if step.machines > 1 and not self.is_stored(step):
                run.workspace.backend.require_nodes(step.machines)
            run.expect(step.name, step.method, self.bytes_for(step))
        shared = max((step.need.shared for step in self.steps if step.need), default=0)
        # More workers may yet join.
        if self.all_memory and shared > self.all_memory:
            logger.warning(
                "A step will keep about %s of rows on workers that have %s so far. Add some.",
                *map(in_bytes, (shared, self.all_memory)),
            )


def plan_experiment(
    run: Executor, spec: Experiment, data: Data, labels: CurveLabels | None, blend: BlendCurve
) -> Plan:
    """The plan of an experiment. Without labels, only the exportable encoders are fitted."""
    if labels is None:
        return plan_fitting(run, {n: spec.methods[n] for n in spec.frozen_psis}, data, spec.seed)
    spec, curves = spec.with_snapshots(), LearningCurves(spec.evaluation, labels.metric, spec.seed)
    budget = curves.budgets(run.workspace.labels(labels))[-1].n_labels
    return _plan(run, data, spec.seed, lambda it: it.experiment(spec, labels, budget, blend))


def plan_fitting(run: Executor, methods: Mapping[str, Method], data: Data, seed: int) -> Plan:
    """The plan of fitting the methods' encoders, with no scoring."""
    return _plan(run, data, seed, lambda planner: planner.fitting(methods))


def _plan(run: Executor, data: Data, seed: int, steps: Callable[[Planner], Iterable[Step]]) -> Plan:
    workspace, memory, all_memory = run.workspace, machine_memory(), None
    if workspace.backend.is_cluster:
        workers = workspace.backend.memory()
        memory, all_memory = stated_memory() or min(workers), sum(workers)
    planner = Planner(data, look_at(workspace, data, partial(measure, memory_limit=memory)), seed)
    lookup = Executor(Workspace(_Lookup(workspace.store.url)))
    return Plan(list(steps(planner)), memory, all_memory, lookup)


class _NotStoredError(Exception):
    """A step's result is not in the store, or is still being made."""


class _Lookup(Store):
    """A store that only finds entries. It neither makes one nor waits for one."""

    def make(
        self,
        kind: str,
        recipe: Mapping[str, object],
        build: Callable[[Draft], Mapping[str, object]],
        each: Each = map,
    ) -> Ref:
        def refuse(draft: Draft) -> Mapping[str, object]:
            raise _NotStoredError

        return super().make(kind, recipe, refuse, each)

    @contextmanager
    def _making(self, name: str) -> Iterator[None]:
        try:
            with self.lock(name).acquire(blocking=False):
                yield
        except Timeout:
            raise _NotStoredError from None
