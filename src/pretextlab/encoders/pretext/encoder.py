"""The paper's psi: predict X2 from X1, and use the prediction as features."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, Self

from pydantic import Field, model_validator

from pretextlab.encoders.base import Role, Training, Transform
from pretextlab.encoders.pretext.learners.base import AnyLearner, PretextTask
from pretextlab.encoders.pretext.pairing.base import AnyPairing, Pairing
from pretextlab.encoders.pretext.views.base import EncoderOnViews, FittedView
from pretextlab.encoders.trained_network import TrainedNetwork
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.store.state import State


class Pretext(EncoderOnViews):
    """psi = E[X2 | X1]. A method's `views`, `pairing` and `learner` are short for it."""

    step = "learn"

    kind: Literal["pretext"] = "pretext"
    pairing: AnyPairing = Field(default={}, validate_default=True)
    """Which row gives X2."""
    learner: AnyLearner = Field(default={"kind": "ridge"}, validate_default=True)
    """How psi is learned."""

    @model_validator(mode="after")
    def _learner_takes_the_pairs(self) -> Self:
        if self.pairing.given != "none" and not self.learner.takes_pairs:
            raise ValueError(
                f"the learner {self.learner.kind} trains on whole rows. Set pairing.given to none"
            )
        return self

    def fit_inputs(self) -> Sequence[Pairing]:
        return [self.pairing.for_views(self.views)]

    @property
    def default_role(self) -> Role:
        return "learned" if self.learner.trains else "control"

    @property
    def keeps_rows(self) -> bool:
        return self.learner.keeps_rows or super().keeps_rows

    @property
    def needs_gpu(self) -> bool:
        return self.learner.needs_gpu

    @property
    def machines(self) -> int:
        return self.learner.machines

    def output_width(self, sizes: Sizes) -> Width | int | None:
        return self.learner.output_width(sizes)

    def memory(self, sizes: Sizes) -> MemoryNeed | float | None:
        paired = self.pairing.given != "none"
        at_once = sizes.rows if paired and not self.pairing.within_blocks else sizes.rows_at_once
        return self.learner.memory(replace(sizes, paired=paired, rows_at_once=at_once))

    def fit(self, training: Training) -> State:
        task = _task(training)
        if training.in_blocks and (task.pairs is None or self.pairing.within_blocks):
            task = replace(task, in_blocks=training.in_blocks.through(_task))
        return self.learner.fit(task)

    def restore(self, state: State, inputs: Sequence[FittedView]) -> Transform:
        return self.learner.restore(state, inputs[0])

    @property
    def holds_network(self) -> bool:
        return self.learner.holds_network

    def restore_network(self, state: State, inputs: Sequence[FittedView]) -> TrainedNetwork:
        return self.learner.restore_network(state, inputs[0])

    def as_fine_tuned(self, *, augment: bool) -> Self:
        return self.model_copy(update={"learner": self.learner.as_fine_tuned()})


def _task(training: Training) -> PretextTask:
    view, pairs = training.inputs
    task = PretextTask(
        training.dataset, view, training.seed, training.checkpoints, pairs, training.backend
    )
    return replace(task, reopen=partial(_reopened, training.reopen)) if training.reopen else task


def _reopened(reopen: Callable[[], Training]) -> PretextTask:
    return _task(reopen())
