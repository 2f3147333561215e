"""Supervised networks: train on one budget of labels, and predict the test rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from pretextlab.arrays import Array
from pretextlab.encoders.devices import choose_device
from pretextlab.encoders.inference import apply, restored
from pretextlab.encoders.resnet import PRETRAINED, find_weights, resnet_features
from pretextlab.encoders.supervised import Features, Predictor, Supervision, encoder_features
from pretextlab.encoders.training import DivergedError, Job, train
from pretextlab.errors import InputError
from pretextlab.learners.base import Psi
from pretextlab.learners.context_encoder import EncoderPsi
from pretextlab.learners.torch_data import (
    Selection,
    image_column,
    parts_of,
    require_images,
    settings_of,
)
from pretextlab.learners.torch_workers import on_gpu_worker
from pretextlab.seeds import generator
from pretextlab.sources.dataset import PIXELS, Dataset
from pretextlab.spec.networks import FineTune, Network
from pretextlab.views.base import View
from pretextlab.views.masks import Mask

WEIGHT_DECAY = 0.05
# A fifth of the budget judges the rates.
VALIDATION_PARTS = 5


def fit_and_predict(
    spec: Network,
    *,
    dataset: Dataset,
    view: View,
    rows: Array,
    targets: Array,
    n_classes: int | None,
    seed: int,
    checkpoints: Path,
    start: Psi | None = None,
    client: Callable[[], Any] | None = None,
) -> Array:
    """Numbers (n_test,), or class probabilities (n_test, n_classes). Only `targets` are seen."""
    view = require_images(view, spec.kind)
    features = None
    if isinstance(spec, FineTune):
        if not isinstance(start, EncoderPsi):
            raise InputError(
                "`finetune` starts from a context encoder. Set `learner.kind` to that."
            )
        features = partial(encoder_features, view.mask, start.architecture, start.weights)
    centre, scale = float(np.mean(targets)), float(np.std(targets)) or 1.0
    labels = targets.astype(np.int64) if n_classes else ((targets - centre) / scale).astype("f4")
    convert = partial(image_column, view)
    budget = Selection(parts_of(dataset, "train"), [PIXELS], rows, convert, (labels,))
    test = Selection(parts_of(dataset, "test"), [PIXELS], np.arange(dataset.count("test")), convert)
    fit = _Fit(spec, view.mask, features, n_classes, seed, checkpoints)
    outputs = on_gpu_worker(partial(fit.with_best_rate, budget, test), client)
    return np.asarray(softmax(outputs, axis=1) if n_classes else centre + scale * outputs[:, 0])


@dataclass(frozen=True)
class _Fit:
    spec: Network
    mask: Mask
    features: Features | None
    classes: int | None
    seed: int
    checkpoints: Path

    def with_best_rate(self, budget: Selection, test: Selection) -> Array:
        # Pretrained weights are fetched where they are needed, which may be on a worker.
        fit = replace(self, features=self.features or self._resnet())
        rates, count = self.spec.learning_rates, len(budget.rows)
        rate = rates[0]
        if len(rates) > 1 and count >= VALIDATION_PARTS:
            held = generator(self.seed, "validation").permutation(count) < count // VALIDATION_PARTS
            rate = min(rates, key=partial(fit._error, budget.subset(~held), budget.subset(held)))
        return fit._outputs(budget, test, rate)

    def _resnet(self) -> Features:
        source = getattr(self.spec, "pretrained", False)
        weights = find_weights(PRETRAINED if source is True else source) if source else None
        return partial(resnet_features, weights)

    def _error(self, training: Selection, validation: Selection, rate: float) -> float:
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

    def _outputs(self, training: Selection, scored: Selection, rate: float) -> Array:
        assert self.features is not None
        count = len(training.rows)
        job = Job(
            partial(Supervision, self.mask, self.features, self.classes, self.spec.augment),
            training,
            settings_of(self.spec, rate, self.seed, WEIGHT_DECAY),
            f"Training {self.spec.kind} on {count} labels",
            self.checkpoints / f"{self.spec.kind}-{count}-{rate}.safetensors",
            reports=False,
        )
        build = partial(Predictor, self.mask, self.features, self.classes or 1)
        device = choose_device(self.spec.device)
        model = restored(build, train(job), device)
        return np.concatenate([apply(model.predict, shard[0], device) for shard in scored])
