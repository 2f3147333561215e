"""The steps that methods take, each with its need and a way to ask the store for its result."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pretextlab.encoders.base import Encoder, FittedOnRows
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.heads.base import EndToEndHead, Head
from pretextlab.pipeline.planning import needs
from pretextlab.pipeline.planning.widths import Size, width_of
from pretextlab.pipeline.steps.diagnosis import diagnose
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.features import embed
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.networks import evaluate_network
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.results import CurveLabels, Data
from pretextlab.pipeline.steps.scoring import evaluate
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.method import Method


@dataclass(frozen=True)
class Step:
    name: str
    """As the executor, and so Prefect, calls it."""
    method: str
    kind: str
    """That of the part which it fits or applies."""
    identity: str
    """The same for a step that several methods share."""
    need: needs.Need | None
    take: Callable[[Executor], Any]
    """Runs it, and those before it."""


@dataclass(frozen=True)
class Planner:
    data: Data
    size: Size
    memory: float
    seed: int

    def fitting(self, methods: Mapping[str, Method]) -> Iterator[Step]:
        for name, method in methods.items():
            yield from self._fitting(name, method.features)

    def experiment(self, spec: Experiment, labels: CurveLabels, budget: int) -> Iterator[Step]:
        """`budget` is the most labels that one fit sees."""
        for name, method in spec.methods.items():
            yield from self._fitting(name, method.features)
            yield from self._scoring(name, spec, labels, budget)

    def _fitting(self, method: str, part: FittedOnRows) -> Iterator[Step]:
        for one in (*part.inputs(), *part.fit_inputs()):
            yield from self._fitting(method, one)
        shown = part.learner if isinstance(part, Pretext) else part
        need = needs.need_to_fit(part, self.size, self.memory)
        identity = part.model_dump_json(exclude=set(part.unkeyed))
        take = partial(fit_with_inputs, data=self.data, part=part, seed=self.seed)
        yield Step(part.step, method, getattr(shown, shown.tag), identity, need, take)

    def _scoring(
        self, name: str, spec: Experiment, labels: CurveLabels, budget: int
    ) -> Iterator[Step]:
        data, size, seed = self.data, self.size, self.seed
        curves = LearningCurves(spec.evaluation, labels.metric, seed)
        method, rows = spec.methods[name], labels.train + labels.test
        encoder, head = method.features, method.head
        fitted = partial(fit_with_inputs, data=data, part=encoder, seed=seed)

        def step(called: str, kind: str, need: Any, take: Callable[[Executor], Any]) -> Step:
            return Step(called, name, kind, f"{called} {name} {kind}", need, take)

        if isinstance(head, EndToEndHead):
            yield step(
                "train_network",
                head.kind,
                needs.need_to_train(head, size),
                lambda run: evaluate_network(run, data, labels, fitted(run), head, curves),
            )
            return
        assert isinstance(head, Head)

        def features(run: Executor) -> Any:
            return run(embed, data, labels, fitted(run))

        def diagnosed(psi: Pretext, run: Executor) -> Any:
            learned = fit_with_inputs(run, data, psi, seed)
            return run(diagnose, data, labels, learned, spec.diagnostics, curves)

        yield step("embed", encoder.kind, needs.need_to_embed(encoder, size, rows), features)
        width, outputs = width_of(encoder, size), labels.classes or 1
        yield step(
            "evaluate",
            head.kind,
            needs.need_to_score(head, width, rows, budget, outputs, self.memory),
            lambda run: run(evaluate, data, labels, features(run), head, curves),
        )
        if spec.diagnostics.enabled and method.effective_role == "learned":
            for psi in _pretexts(encoder):
                need = needs.need_to_diagnose(
                    psi, size, min(labels.train, spec.diagnostics.max_rows)
                )
                yield step("diagnose", psi.learner.kind, need, partial(diagnosed, psi))


def _pretexts(encoder: FittedOnRows) -> list[Pretext]:
    """Those whose psi is among its features."""
    if isinstance(encoder, Pretext):
        return [encoder]
    passed_on = encoder.blocks() if isinstance(encoder, Encoder) else ()
    return [found for position in passed_on for found in _pretexts(encoder.inputs()[position])]
