"""Supervised networks: train on one budget of labels, and predict the test rows."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy.special import log_softmax, softmax

from pretextlab.arrays import Array
from pretextlab.encoders.base import batches_of
from pretextlab.encoders.networks.data import Selection, parquet_parts, training_settings
from pretextlab.encoders.networks.settings import Count, Rate, Trained, memory_to_train
from pretextlab.encoders.networks.workers import run_training
from pretextlab.encoders.trained_network import RowReader, TrainedNetwork
from pretextlab.errors import DivergedError
from pretextlab.heads.base import LAYER, NETWORK, EndToEndHead, RowExamples
from pretextlab.nn.batches import InMemory, Shards
from pretextlab.nn.devices import device_for_inference
from pretextlab.nn.inference import apply, restored
from pretextlab.nn.supervised import SupervisedNetwork, Supervision
from pretextlab.nn.trainable import weights_of
from pretextlab.nn.trainer import TrainingSettings
from pretextlab.nn.training import Job, report_hardware, train
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.seeds import generator
from pretextlab.sources.dataset import PIXELS
from pretextlab.store.state import State

WEIGHT_DECAY = 0.05
# A fifth of the budget is held out to choose the rate.
VALIDATION_PARTS = 5


class Supervised(Trained, EndToEndHead):
    """The base of the networks that train on labelled rows."""

    unkeyed = Trained.unkeyed | EndToEndHead.unkeyed

    nodes: Literal[1] = 1
    """A supervised network trains on one machine."""
    epochs: Count = 50
    """Passes over the labelled rows."""
    batch_size: int = Field(24, ge=2)
    """Rows in a step."""
    learning_rates: list[Rate] = Field(default_factory=lambda: [0.001, 0.0003], min_length=1)
    """The rates to try. A fifth of the labels picks one, and then all of them are trained on."""
    augment: bool = True
    """Shift the training images at random, and mirror them unless the method itself does not."""

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_train(sizes, self.batch_size)

    @abstractmethod
    def network(self, examples: RowExamples) -> TrainedNetwork:
        """The network under the linear layer, as it is before it has seen a label."""

    def fit_and_predict(self, examples: RowExamples) -> Array:
        network, dataset, n_classes = self.network(examples), examples.dataset, examples.n_classes
        centre, scale, labels = 0.0, 1.0, examples.labels.astype(np.int64)
        if not n_classes:
            centre, scale = float(np.mean(examples.labels)), float(np.std(examples.labels)) or 1.0
            labels = ((examples.labels - centre) / scale).astype(np.float32)
        sample = network.read(dataset.take("train", examples.rows[:1]))
        build = partial(SupervisedNetwork, network.build, sample, n_classes or 1)
        device = device_for_inference(self.device)
        model = restored(build, self._train(examples, network, labels, build), device)
        if folder := examples.keep_in:
            layer = {name: one.astype(float) for name, one in weights_of(model.layer).items()}
            weights, intercept = scale * layer["weight"].T, centre + scale * layer["bias"]
            State(arrays={"weights": weights, "intercept": intercept}).save(folder / LAYER)
            State(arrays=model.network.weights()).save(folder / NETWORK)
        pieces = dataset.pieces("test", np.arange(dataset.count("test")))
        batches = (network.read(rows) for piece in pieces for rows in batches_of(piece))
        outputs = np.concatenate([apply(model.predict, rows, device) for rows in batches])
        return np.asarray(
            softmax(outputs, axis=1) if n_classes else centre + scale * outputs[:, 0].astype(float)
        )

    def _train(
        self,
        examples: RowExamples,
        network: TrainedNetwork,
        labels: Array,
        build: Callable[[], SupervisedNetwork],
    ) -> dict[str, Array]:
        count, shards = len(labels), partial(_shards, examples, network, labels)
        budget, split = shards(np.ones(count, bool)), None
        if len(self.learning_rates) > 1 and count >= VALIDATION_PARTS:
            order = generator(examples.seed, "validation").permutation(count)
            held = order < count // VALIDATION_PARTS
            split = shards(~held), shards(held)
        fit = _Fit(self, build, examples.seed, examples.checkpoints)
        return run_training(partial(fit.with_best_rate, budget, split), self, examples.backend)


def _shards(examples: RowExamples, network: TrainedNetwork, labels: Array, chosen: Array) -> Shards:
    """The budget's rows where the mask `chosen` is true, with their labels. Images are streamed."""
    dataset, rows, read = examples.dataset, examples.rows[chosen], network.read_to_train
    if not network.reads_images:
        return InMemory((read(dataset.take("train", rows)), labels[chosen]))
    parts = parquet_parts(dataset, "train")
    return Selection(parts, [PIXELS], rows, partial(_one_column, read), (labels[chosen],))


def _one_column(read: RowReader, rows: pa.Table) -> tuple[Array]:
    return (read(rows),)


@dataclass(frozen=True)
class _Fit:
    """The trainings for one draw of labels."""

    spec: Supervised
    build: Callable[[], SupervisedNetwork]
    seed: int
    checkpoints: Path

    def with_best_rate(
        self, budget: Shards, split: tuple[Shards, Shards] | None
    ) -> dict[str, Array]:
        """Choose the rate on the `split` of the budget, train on all, and return the weights."""
        rates = self.spec.learning_rates
        report_hardware(self._settings(rates[0]), f"Training {self.spec.kind}")
        rate = min(rates, key=partial(self._error, *split)) if split else rates[0]
        return self._trained(budget, rate, reports=True)

    def _error(self, training: Shards, validation: Shards, rate: float) -> float:
        """The log loss or squared error on `validation`. Infinite if the training diverges."""
        device = device_for_inference(self.spec.device)
        try:
            model = restored(self.build, self._trained(training, rate), device)
        except DivergedError:
            return np.inf
        shards = (validation.load(number) for number, size in enumerate(validation.sizes) if size)
        errors = np.concatenate(
            [_errors(apply(model.predict, rows, device), labels) for rows, labels in shards]
        )
        return float(errors.mean()) if np.isfinite(errors).all() else np.inf

    def _settings(self, rate: float) -> TrainingSettings:
        spec = self.spec
        return training_settings(spec, spec.epochs, spec.batch_size, rate, self.seed, WEIGHT_DECAY)

    def _trained(self, rows: Shards, rate: float, *, reports: bool = False) -> dict[str, Array]:
        count = sum(rows.sizes)
        job = Job(
            partial(Supervision, self.build, self.spec.augment),
            rows,
            self._settings(rate),
            f"Training {self.spec.kind} on {count} labels",
            self.checkpoints / f"{self.spec.kind}-{count}-{rate}.safetensors",
            self.spec.checkpoint_seconds,
            reports=reports,
        )
        return train(job)


def _errors(outputs: Array, labels: Array) -> Array:
    if labels.dtype.kind == "f":
        return np.asarray(np.square(outputs[:, 0] - labels, dtype=float))
    return np.asarray(-log_softmax(outputs, axis=1)[np.arange(len(labels)), labels])
