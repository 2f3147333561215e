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
from pretextlab.encoders.networks.data import Selection, hold_out, parquet_parts, training_settings
from pretextlab.encoders.networks.settings import BYTES_PER_WEIGHT, Count, Rate, Trained
from pretextlab.encoders.networks.workers import train_network
from pretextlab.encoders.pretext.learners.base import Learner, PretextTask
from pretextlab.encoders.pretext.pairing.base import AveragedPairs
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.nn.devices import device_for_inference
from pretextlab.nn.inference import apply, restored
from pretextlab.nn.perceptron import Perceptron, Regression
from pretextlab.nn.training import Job
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.ridge.collapse import collapse, count_pairs
from pretextlab.store.state import State

MOST_HELD_OUT = 2000


@dataclass(frozen=True)
class MlpPsi:
    """A trained perceptron. The fields are those of `Mlp`, and its weights."""

    hidden: list[int]
    weights: dict[str, Array]
    output: str = "decoder"
    device: str = "auto"

    def transform(self, x1: Matrix) -> Array:
        """Return psi (n, d) in float32 for X1 (n, d1)."""
        psi = partial(self._network.psi, output=self.output)
        return apply(psi, _as_input(x1), device_for_inference(self.device), size=4096)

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

    version = 2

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

    def output_width(self, sizes: Sizes) -> Width | int:
        return self.hidden[-1] if self.output == "bottleneck" else sizes.inputs[1]

    def memory(self, sizes: Sizes) -> MemoryNeed:
        x1, x2 = sizes.inputs
        weights = self.hidden[0] * x1.columns + self.hidden[-1] * x2.columns
        targets = 3 * sizes.rows * x2.row_bytes if sizes.paired else 0
        return MemoryNeed(BYTES_PER_WEIGHT * weights + targets, "lower learner.hidden")

    def fit(self, task: PretextTask) -> State:
        examples, scatter = _examples(task)
        held = hold_out(len(examples.rows), MOST_HELD_OUT, task.seed)
        training = examples.subset(~held)
        job = Job(
            partial(Regression, self.hidden, _scaling(training)),
            training,
            training_settings(
                self, self.epochs, self.batch_size, self.learning_rate, task.seed, self.weight_decay
            ),
            "Training the MLP",
            task.checkpoints / "mlp.safetensors",
        )
        weights, hardware = train_network(job, self, task.backend)
        psi = MlpPsi(self.hidden, weights, "decoder", self.device)
        errors = [
            np.square(psi.transform(x1) - x2).sum(axis=1) for x1, x2, _ in examples.subset(held)
        ]
        loss = np.average(np.concatenate(errors) + scatter[held], weights=examples.extras[-1][held])
        facts = {"pretext_loss": float(loss), **hardware.facts}
        state = replace(psi, output=self.output).state()
        return replace(state, facts=facts, warnings=list(hardware.warnings))

    def restore(self, state: State, view: FittedView) -> Transform:
        psi = MlpPsi.from_state(state)
        return lambda rows: psi.transform(view.visible(rows))


def _examples(task: PretextTask) -> tuple[Selection, Array]:
    """Return rows of (X1, X2, weight), and each one's mean squared distance to its partners' X2.

    Pairs that share X1 become one row with their mean X2, which leaves the gradient as it is.
    """
    dataset, view = task.dataset, task.view
    count, columns = dataset.count("train"), list(dataset.info.inputs)
    ones, zeros = np.ones(count, np.float32), np.zeros(count, np.float32)
    own = Selection(
        parquet_parts(dataset, "train"), columns, np.arange(count), partial(_split, view)
    )
    if task.pairs is None:
        return replace(own, extras=(ones,)), zeros
    if isinstance(task.pairs, AveragedPairs):
        targets = task.pairs.targets(np.vstack([x2 for _, x2 in own]))
        return replace(own, convert=partial(_first, view), extras=(targets, ones)), zeros
    pairs = collapse(count_pairs(*task.pairs.indices(), count), (x2 for _, x2 in own))
    extras = pairs.means, (pairs.counts / pairs.counts.mean()).astype(np.float32)
    paired = replace(own, rows=pairs.rows, convert=partial(_first, view), extras=extras)
    return paired, pairs.scatter / pairs.counts


def _scaling(examples: Selection) -> dict[str, Array]:
    """Find the means and scales by which the network standardises X1 and X2.

    Each dense column of X1 gets its own scale. Sparse X1, and X2, get one for all columns.
    """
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
    x1_scale = np.sqrt(np.full_like(x1_variance, least) if is_sparse else x1_variance.clip(least))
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
