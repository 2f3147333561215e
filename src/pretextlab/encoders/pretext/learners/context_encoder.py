"""psi from a context encoder."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders.base import Transform
from pretextlab.encoders.networks.data import (
    Selection,
    hold_out,
    image_column,
    parts_of,
    require_images,
    settings_of,
)
from pretextlab.encoders.networks.settings import Count, Rate, Trained
from pretextlab.encoders.networks.workers import run_training
from pretextlab.encoders.pretext.learners.base import Learned, Learner, PretextTask
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.encoders.pretext.views.image import ImageView
from pretextlab.nn.context_encoder import SIZES, Architecture, ContextEncoderNet
from pretextlab.nn.devices import device_for_inference
from pretextlab.nn.inference import apply, restored
from pretextlab.nn.inpainting import Inpainting
from pretextlab.nn.training import Job, train_announced
from pretextlab.sources.dataset import PIXELS
from pretextlab.store.state import State

MOST_HELD_OUT = 128


@dataclass(frozen=True)
class EncoderPsi:
    view: ImageView
    architecture: Architecture
    weights: dict[str, Array]
    output: str = "bottleneck"
    device: str = "auto"

    def embed(self, view: FittedView, rows: pa.Table) -> Array:
        psi = partial(self._network.psi, output=self.output)
        return apply(psi, self.view.images(rows), device_for_inference(self.device))

    def with_output(self, output: str) -> "EncoderPsi":
        return replace(self, output=output)

    def state(self) -> State:
        view = self.view.state()
        settings = {
            "view": view.settings,
            "widths": list(self.architecture.widths),
            "bottleneck": self.architecture.bottleneck,
            "output": self.output,
            "device": self.device,
        }
        return State(settings, view.arrays | self.weights)

    @classmethod
    def from_state(cls, state: State) -> "EncoderPsi":
        found, weights = state.settings, dict(state.arrays)
        view = ImageView.from_state(State(found["view"], {"hidden": weights.pop("hidden")}))
        architecture = Architecture(tuple(found["widths"]), found["bottleneck"])
        return cls(view, architecture, weights, found["output"], found["device"])

    @cached_property
    def _network(self) -> ContextEncoderNet:
        build = partial(ContextEncoderNet, self.view.mask, self.architecture)
        return restored(build, self.weights, device_for_inference(self.device))


class ContextEncoder(Trained, Learner):
    """A convolutional encoder and decoder that predict the hidden part of an image."""

    takes_pairs = False
    unkeyed = frozenset({"output"})  # One training serves both layers.

    kind: Literal["context_encoder"] = "context_encoder"
    size: Literal["small", "reference"] = "small"
    """`reference` is the network of Pathak et al. (2016): 71 million weights at 128 x 128."""
    bottleneck: Count | None = None
    """The width of the bottleneck, in place of the one that `size` gives."""
    output: Literal["bottleneck", "decoder"] = "bottleneck"
    """What psi is: the code, or the prediction of X2."""
    epochs: int = Field(40, ge=0)
    """Passes over the training images. 0 gives an untrained encoder, as a control."""
    batch_size: int = Field(64, ge=2)
    """Images in a step, over all processes."""
    scale_batch: bool = False
    """Give each process `batch_size` images, and raise the rate by the root of their number."""
    learning_rate: Rate = 0.002
    """Adam's highest rate. The discriminator gets a tenth of it."""
    adversarial: float = Field(0.0, ge=0, lt=1)
    """The weight of the adversarial loss; L2 has the rest. The reference uses 0.001."""
    augment: bool = True
    """Mirror and shift the training images at random. Turn off for digits, text and the like."""

    @property
    def trains(self) -> bool:
        return self.epochs > 0

    def fit(self, task: PretextTask) -> State:
        return learn_context_encoder(self, task).state()

    def restore(self, state: State, view: FittedView) -> Transform:
        return partial(EncoderPsi.from_state(state).with_output(self.output).embed, view)


def learn_context_encoder(spec: ContextEncoder, pretext: PretextTask) -> Learned:
    view, dataset = require_images(pretext.view, "context_encoder"), pretext.dataset
    architecture = SIZES[spec.size]
    architecture = replace(architecture, bottleneck=spec.bottleneck or architecture.bottleneck)
    held = hold_out(dataset.count("train"), MOST_HELD_OUT, pretext.seed)
    held_rows = dataset.take("train", np.flatnonzero(held), [PIXELS])
    job = Job(
        partial(
            Inpainting,
            view.mask,
            architecture,
            spec.adversarial,
            spec.augment,
            view.images(held_rows),
        ),
        Selection(
            parts_of(dataset, "train"), [PIXELS], np.flatnonzero(~held), partial(image_column, view)
        ),
        settings_of(spec, spec.epochs, spec.batch_size, spec.learning_rate, pretext.seed),
        "Training the context encoder",
        pretext.checkpoints / "context-encoder.safetensors",
        scale_batch=spec.scale_batch,
    )
    weights, hardware = run_training(partial(train_announced, job), spec, pretext.backend)
    psi = EncoderPsi(view, architecture, weights, spec.output, spec.device)
    facts: dict[str, float | str] = {
        "pretext_loss": _pretext_loss(psi, held_rows),
        "weights": sum(array.size for array in weights.values()),
    }
    return Learned(psi, facts | hardware.facts, list(hardware.warnings))


def _pretext_loss(psi: EncoderPsi, rows: pa.Table) -> float:
    x1, x2 = psi.view.split(rows)
    images = psi.view.images(rows)
    if psi.view.mask.kind == "denoise":  # The one view whose X1 is not what psi sees downstream.
        images = (255 * x1).reshape(images.shape)
    decode = partial(psi._network.psi, output="decoder")
    predicted = apply(decode, images, device_for_inference(psi.device))
    return float(np.square(predicted - x2).sum(axis=1).mean())
