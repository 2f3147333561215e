"""psi from a multi-layer perceptron."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Transform
from pretextlab.encoders.networks.data import Selection, hold_out, parts_of, settings_of
from pretextlab.encoders.networks.settings import Count, Rate, Trained
from pretextlab.encoders.networks.workers import run_training
from pretextlab.encoders.pretext.learners.base import Learned, Learner, PretextTask
from pretextlab.encoders.pretext.pairing.base import AveragedPairs
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.nn.devices import device_for_inference
from pretextlab.nn.inference import apply, restored
from pretextlab.nn.perceptron import Perceptron, Regression
from pretextlab.nn.training import Job, train_announced
from pretextlab.ridge.collapse import collapse, count_pairs
from pretextlab.store.state import State

MOST_HELD_OUT = 2000


@dataclass(frozen=True)
class MlpPsi:
    hidden: list[int]
    weights: dict[str, Array]
    output: str = "decoder"
    device: str = "auto"

    def embed(self, view: FittedView, rows: pa.Table) -> Array:
        return self.transform(view.visible(rows))

    def transform(self, x1: Matrix) -> Array:
        psi = partial(self._network.psi, output=self.output)
        return apply(psi, _as_input(x1), device_for_inference(self.device), size=4096)

    def with_output(self, output: str) -> "MlpPsi":
        return replace(self, output=output)

    def state(self) -> State:
        settings = {"hidden": self.hidden, "output": self.output, "device": self.device}
        return State(settings, self.weights)

    @classmethod
    def from_state(cls, state: State) -> "MlpPsi":
        return cls(weights=state.arrays, **state.settings)

    @cached_property
    def _network(self) -> Perceptron:
        build = partial(Perceptron, self.hidden, self.weights)
        return restored(build, self.weights, device_for_inference(self.device))


class Mlp(Trained, Learner):
    """A multi-layer perceptron from X1 to X2."""

    kind: Literal["mlp"] = "mlp"
    hidden: list[Count] = Field(default_factory=lambda: [256, 256], min_length=1)
    """The width of each hidden layer."""
    output: Literal["bottleneck", "decoder"] = "decoder"
    """What psi is: the last hidden layer, or the prediction of X2."""
    epochs: int = Field(30, ge=0)
    """Passes over the rows that give X1."""
    batch_size: int = Field(128, ge=2)
    """Rows in a step, over all processes."""
    learning_rate: Rate = 0.003
    """AdamW's highest rate."""
    weight_decay: float = Field(0.1, ge=0)
    """AdamW's decoupled weight decay."""

    @property
    def trains(self) -> bool:
        return self.epochs > 0

    def fit(self, task: PretextTask) -> State:
        return learn_mlp(self, task).state()

    def restore(self, state: State, view: FittedView) -> Transform:
        return partial(MlpPsi.from_state(state).embed, view)


def learn_mlp(spec: Mlp, pretext: PretextTask) -> Learned:
    examples, spread = _examples(pretext)
    held = hold_out(len(examples.rows), MOST_HELD_OUT, pretext.seed)
    training = examples.subset(~held)
    job = Job(
        partial(Regression, spec.hidden, _scaling(training)),
        training,
        settings_of(
            spec, spec.epochs, spec.batch_size, spec.learning_rate, pretext.seed, spec.weight_decay
        ),
        "Training the MLP",
        pretext.checkpoints / "mlp.safetensors",
    )
    weights, hardware = run_training(partial(train_announced, job), spec, pretext.backend)
    psi = MlpPsi(spec.hidden, weights, "decoder", spec.device)
    errors = [np.square(psi.transform(x1) - x2).sum(axis=1) for x1, x2, _ in examples.subset(held)]
    loss = np.average(np.concatenate(errors) + spread[held], weights=examples.extras[-1][held])
    facts = {"pretext_loss": float(loss), **hardware.facts}
    return Learned(psi.with_output(spec.output), facts, list(hardware.warnings))


def _examples(pretext: PretextTask) -> tuple[Selection, Array]:
    """Rows of (X1, X2, weight), and each one's mean squared distance to its partners' X2.

    Pairs that share X1 become one row with their mean X2, which leaves the gradient as it is.
    """
    dataset, view = pretext.dataset, pretext.view
    count, columns = dataset.count("train"), list(dataset.info.inputs)
    ones = np.ones(count, dtype=np.float32)
    own = Selection(parts_of(dataset, "train"), columns, np.arange(count), partial(_split, view))
    if pretext.pairs is None:
        return replace(own, extras=(ones,)), 0 * ones
    if isinstance(pretext.pairs, AveragedPairs):
        targets = pretext.pairs.targets(np.vstack([x2 for _, x2 in own]))
        return replace(own, convert=partial(_first, view), extras=(targets, ones)), 0 * ones
    pairs = collapse(count_pairs(*pretext.pairs.indices(), count), (x2 for _, x2 in own))
    extras = pairs.means, (pairs.counts / pairs.counts.mean()).astype(np.float32)
    paired = replace(own, rows=pairs.rows, convert=partial(_first, view), extras=extras)
    return paired, pairs.scatter / pairs.counts


def _scaling(examples: Selection) -> dict[str, Array]:
    """Dense columns of X1 are standardised. Sparse X1, and X2, keep their columns' proportions."""
    count, is_sparse = len(examples.rows), False
    sums = [np.zeros(()) for _ in range(4)]
    for x1, x2, _ in examples:
        is_sparse, x1, x2 = sparse.issparse(x1), x1.astype(float), x2.astype(float)
        moments = x1, x1 * x1, x2, x2 * x2
        sums = [total + each.sum(axis=0) for total, each in zip(sums, moments, strict=True)]
    x1_mean, x1_square, x2_mean, x2_square = (total / count for total in sums)
    x1_variance = np.maximum(x1_square - x1_mean**2, 0)
    # A floor, so that a column that hardly varies is not blown up into an outlier.
    least = x1_variance.mean() if is_sparse else 0.01 * np.median(x1_variance)
    x1_scale = np.sqrt(np.maximum(x1_variance * (not is_sparse), least))
    x2_scale = np.sqrt(max((x2_square - x2_mean**2).mean(), 0))
    return {
        "x1_mean": x1_mean,
        "x1_scale": np.where(x1_scale > 1e-6 * np.abs(x1_mean), x1_scale, 1),
        "x2_mean": x2_mean,
        "x2_scale": np.array([x2_scale or 1]),
    }


def _as_input(x1: Matrix) -> Matrix:
    return (sparse.csr_array if sparse.issparse(x1) else np.asarray)(x1, dtype=np.float32)


def _split(view: FittedView, rows: pa.Table) -> tuple[Matrix, Array]:
    x1, x2 = view.split(rows)
    return _as_input(x1), np.asarray(x2, dtype=np.float32)


def _first(view: FittedView, rows: pa.Table) -> tuple[Matrix]:
    return _split(view, rows)[:1]
