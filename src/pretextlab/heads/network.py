"""Supervised networks: train on one budget of labels, and predict the test rows."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import Field
from scipy.special import log_softmax, softmax

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder
from pretextlab.encoders.networks.data import (
    Selection,
    parquet_parts,
    training_settings,
)
from pretextlab.encoders.networks.settings import Count, Rate, Trained, memory_to_train
from pretextlab.encoders.networks.workers import run_training
from pretextlab.encoders.pretext.views.base import EncoderOnViews
from pretextlab.encoders.pretext.views.image import ImageView, image_column, require_images
from pretextlab.heads.base import EndToEndHead, RowExamples
from pretextlab.nn.devices import choose_device
from pretextlab.nn.inference import apply, restored
from pretextlab.nn.masks import Mask
from pretextlab.nn.supervised import Features, SupervisedNetwork, Supervision
from pretextlab.nn.trainer import TrainingSettings
from pretextlab.nn.training import DivergedError, Job, report_hardware, train
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.seeds import generator
from pretextlab.sources.dataset import PIXELS
from pretextlab.store.state import State

WEIGHT_DECAY = 0.05
# A fifth of the budget is held out to choose the rate.
VALIDATION_PARTS = 5


class Supervised(Trained, EndToEndHead):
    """The base of the networks that train on labelled images."""

    unkeyed = EndToEndHead.unkeyed

    epochs: Count = 50
    """Passes over the labelled images."""
    batch_size: int = Field(24, ge=2)
    """Images in a step."""
    learning_rates: list[Rate] = Field(default_factory=lambda: [0.001, 0.0003], min_length=1)
    """The rates to try. A fifth of the labels picks one, and then all of them are trained on."""
    augment: bool = True
    """Mirror and shift the training images at random."""

    def check(self, encoder: Encoder) -> None:
        if not isinstance(encoder, EncoderOnViews):
            raise ValueError(f"{self.kind} trains on one view of an image. Give this method one")

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_train(sizes, self.batch_size)

    @abstractmethod
    def backbone(self, view: ImageView, start: State) -> Features:
        """What builds the network under the linear layer. It is called where the training runs."""

    def fit_and_predict(self, examples: RowExamples) -> Array:
        view, dataset = require_images(examples.view, self.kind), examples.dataset
        targets, n_classes = examples.labels, examples.n_classes
        centre, scale = float(np.mean(targets)), float(np.std(targets)) or 1.0
        labels = (
            targets.astype(np.int64) if n_classes else ((targets - centre) / scale).astype("f4")
        )
        convert, every_row = partial(image_column, view), np.arange(dataset.count("test"))
        budget = Selection(
            parquet_parts(dataset, "train"), [PIXELS], examples.rows, convert, (labels,)
        )
        test = Selection(parquet_parts(dataset, "test"), [PIXELS], every_row, convert)
        # Starting a process for each GPU would take longer than most label budgets train.
        spec = self.model_copy(update={"processes": self.processes or 1})
        backbone = partial(self.backbone, view, examples.start)
        fit = partial(_Fit, spec, view.mask, n_classes, examples.seed, examples.checkpoints)
        outputs = run_training(
            lambda: fit(backbone()).with_best_rate(budget, test), self, examples.backend
        )
        return np.asarray(
            softmax(outputs, axis=1) if n_classes else centre + scale * outputs[:, 0].astype(float)
        )


@dataclass(frozen=True)
class _Fit:
    """The trainings for one draw of labels."""

    spec: Supervised
    mask: Mask
    classes: int | None
    seed: int
    checkpoints: Path
    features: Features

    def with_best_rate(self, budget: Selection, test: Selection) -> Array:
        """Choose the rate, train on the whole budget, and return the outputs (n_test, outputs)."""
        rates, count = self.spec.learning_rates, len(budget.rows)
        rate = rates[0]
        report_hardware(self._settings(rate), f"Training {self.spec.kind}")
        if len(rates) > 1 and count >= VALIDATION_PARTS:
            held = generator(self.seed, "validation").permutation(count) < count // VALIDATION_PARTS
            rate = min(rates, key=partial(self._error, budget.subset(~held), budget.subset(held)))
        return self._outputs(budget, test, rate)

    def _error(self, training: Selection, validation: Selection, rate: float) -> float:
        """The log loss or squared error on `validation`. Infinite if the training diverges."""
        try:
            outputs = self._outputs(training, validation, rate)
        except DivergedError:
            return np.inf
        (labels,) = validation.extras
        if self.classes:
            errors = -log_softmax(outputs, axis=1)[np.arange(len(labels)), labels]
        else:
            errors = np.square(outputs[:, 0] - labels, dtype=float)
        return float(errors.mean()) if np.isfinite(errors).all() else np.inf

    def _settings(self, rate: float) -> TrainingSettings:
        spec = self.spec
        return training_settings(spec, spec.epochs, spec.batch_size, rate, self.seed, WEIGHT_DECAY)

    def _outputs(self, training: Selection, scored: Selection, rate: float) -> Array:
        """Train one network, and return its outputs for the `scored` rows, (n, outputs)."""
        count = len(training.rows)
        job = Job(
            partial(Supervision, self.mask, self.features, self.classes, self.spec.augment),
            training,
            self._settings(rate),
            f"Training {self.spec.kind} on {count} labels",
            self.checkpoints / f"{self.spec.kind}-{count}-{rate}.safetensors",
            reports=False,
        )
        build = partial(SupervisedNetwork, self.mask, self.features, self.classes or 1)
        device = choose_device(self.spec.device)
        model = restored(build, train(job), device)
        return np.concatenate([apply(model.predict, shard[0], device) for shard in scored])
