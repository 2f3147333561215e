"""Lists the steps that methods will take, each with its memory and a way to run it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from pretextlab.encoders.base import Encoder, FittedOnRows
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.heads.base import EndToEndHead, Head, HeadPart
from pretextlab.heads.blend import BlendHead
from pretextlab.parts.sizes import FEWER_FEATURES, MemoryNeed, Sizes, Width
from pretextlab.pipeline.planning import estimates
from pretextlab.pipeline.steps.diagnosis import diagnose
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.features import embed
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.networks import evaluate_network
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.results import CurveLabels, Data, Diagnosis, Features, Fitted
from pretextlab.pipeline.steps.scoring import evaluate
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.method import Method

# Scores a blend. It is passed in, since it is the code of a fit, which makes plans itself.
BlendCurve: TypeAlias = Callable[
    [Executor, Data, CurveLabels, Fitted[Encoder], BlendHead, LearningCurves], object
]


@dataclass(frozen=True)
class Step:
    """One step of one method, before it is run."""

    name: str
    """What the executor, and so Prefect, calls it."""
    method: str
    kind: str
    """The kind of the part that it fits or applies."""
    identity: str
    """Equal for steps that several methods share."""
    need: MemoryNeed | None
    """None if the part does not state its memory."""
    take: Callable[[Executor], object]
    """Runs it, and the steps before it."""
    machines: int = 1
    """How many workers it needs at once."""


@dataclass(frozen=True)
class Planner:
    """Lists steps in the order in which each method takes them."""

    data: Data
    sizes: Sizes
    seed: int

    def fitting(self, methods: Mapping[str, Method]) -> Iterator[Step]:
        """The steps that fit the methods' encoders."""
        for name, method in methods.items():
            yield from self._fitting(name, method.features)

    def experiment(
        self, spec: Experiment, labels: CurveLabels, budget: int, blend: BlendCurve
    ) -> Iterator[Step]:
        """The steps that fit and score every method. One fit sees at most `budget` labels."""
        for name, method in spec.methods.items():
            yield from self._fitting(name, method.features)
            yield from self._scoring(name, spec, labels, budget, blend)

    def _fitting(self, method: str, part: FittedOnRows) -> Iterator[Step]:
        for one in (*part.inputs(), *part.fit_inputs()):
            yield from self._fitting(method, one)
        sizes = estimates.with_inputs(self.sizes, part)
        part.check_before_run(sizes)
        need = estimates.memory_need(part, sizes)
        identity = part.model_dump_json(exclude=set(part.unkeyed))
        take = partial(fit_with_inputs, data=self.data, part=part, seed=self.seed)
        kind = estimates.named_kind(part)
        yield Step(part.step, method, kind, identity, need, take, part.machines)

    def _scoring(
        self, name: str, spec: Experiment, labels: CurveLabels, budget: int, blend: BlendCurve
    ) -> Iterator[Step]:
        data, sizes, seed = self.data, self.sizes, self.seed
        curves = LearningCurves(spec.evaluation, labels.metric, seed)
        method, rows = spec.methods[name], labels.train + labels.test
        encoder, head = method.features, method.head
        fitted = partial(fit_with_inputs, data=data, part=encoder, seed=seed, epoch=method.epoch)
        width, targets = estimates.encoder_width(encoder, sizes), Width(labels.classes or 1)
        of_a_fit = replace(sizes, rows=budget, rows_at_once=budget)

        def need_of(part: HeadPart, given: Width) -> MemoryNeed | None:
            return estimates.memory_need(part, replace(of_a_fit, inputs=(given, targets)))

        def step(
            called: str, kind: str, need: MemoryNeed | None, take: Callable[[Executor], object]
        ) -> Step:
            return Step(called, name, kind, f"{called} {name} {kind}", need, take)

        if isinstance(head, EndToEndHead):
            yield step(
                "train_network",
                head.kind,
                need_of(head, width),
                lambda run: evaluate_network(run, data, labels, fitted(run), head, curves),
            )
            return

        def features(own: Encoder, run: Executor) -> Features:
            return run(embed, data, labels, fitted(run, part=own))

        def scores(run: Executor) -> object:
            if isinstance(head, BlendHead):
                return blend(run, data, labels, fitted(run), head, curves)
            assert isinstance(head, Head)
            return run(evaluate, data, labels, features(encoder, run), head, curves)

        def diagnosed(psi: Pretext, run: Executor) -> Diagnosis:
            learned = fit_with_inputs(run, data, psi, seed)
            return run(diagnose, data, labels, learned, spec.diagnostics, curves)

        members = head.with_encoders(encoder) if isinstance(head, BlendHead) else [(head, encoder)]
        needs = []
        for own_head, own in members:
            own_width = estimates.encoder_width(own, sizes)
            needs.append(need_of(own_head, own_width))
            embedding = _to_embed(own, own_width, sizes, rows)
            yield step("embed", own.kind, embedding, partial(features, own))
        largest = max(filter(None, needs), key=lambda need: need.own, default=None)
        called = "evaluate_blend" if isinstance(head, BlendHead) else "evaluate"
        yield step(called, head.kind, largest and _to_evaluate(largest, width, rows), scores)
        if spec.diagnostics.enabled and method.effective_role == "learned":
            for psi in _pretexts(encoder):
                need = _to_diagnose(psi, sizes, min(labels.train, spec.diagnostics.max_rows))
                yield step("diagnose", psi.learner.kind, need, partial(diagnosed, psi))


def _to_embed(encoder: Encoder, width: Width, sizes: Sizes, rows: int) -> MemoryNeed:
    """The labelled rows, and their features in batches, stacked and as they are written."""
    features = 3 * width.row_bytes if encoder.stores_features else 0
    remedy = f"lower evaluation.max_rows, or {FEWER_FEATURES}"
    return MemoryNeed(rows * (sizes.row_bytes + features), remedy)


def _to_evaluate(head: MemoryNeed, width: Width, rows: int) -> MemoryNeed:
    """The features of all labelled rows, beside the head's largest fit."""
    remedy = f"lower evaluation.max_rows and evaluation.budgets, or {head.remedy}"
    return replace(head, own=head.own + rows * width.row_bytes, remedy=remedy)


def _to_diagnose(pretext: Pretext, sizes: Sizes, rows: int) -> MemoryNeed:
    """X1 and X2 of the diagnosed rows, and copies of them."""
    x1, x2 = estimates.view_widths(pretext.views, sizes)
    return MemoryNeed(4 * rows * (x1 + x2).row_bytes, "lower diagnostics.max_rows")


def _pretexts(encoder: FittedOnRows) -> list[Pretext]:
    """The pretexts whose psi is among the encoder's features."""
    if isinstance(encoder, Pretext):
        return [encoder]
    forwarded = encoder.forwarded_inputs() if isinstance(encoder, Encoder) else ()
    return [found for position in forwarded for found in _pretexts(encoder.inputs()[position])]
