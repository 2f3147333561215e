"""psi from a context encoder."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders.base import Transform
from pretextlab.encoders.networks.data import (
    Selection,
    hold_out,
    parquet_parts,
    training_settings,
)
from pretextlab.encoders.networks.settings import Count, Rate, Trained, memory_to_train
from pretextlab.encoders.networks.workers import train_network
from pretextlab.encoders.pretext.learners.base import Learner, PretextTask
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.encoders.pretext.views.image import ImageView, image_column, require_images
from pretextlab.encoders.trained_network import TrainedNetwork
from pretextlab.nn.context_encoder import SIZES, Architecture, ContextEncoderNet
from pretextlab.nn.devices import device_for_inference
from pretextlab.nn.inference import apply, restored
from pretextlab.nn.inpainting import Inpainting
from pretextlab.nn.supervised import OnVisiblePixels, encoder_half
from pretextlab.nn.training import Job
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.sources.dataset import PIXELS
from pretextlab.store.state import State

MOST_HELD_OUT = 128
# About how many weights each size has, and the bytes of its activations for a pixel of a batch.
NETWORK_SIZES = {"small": (5e6, 300), "reference": (75e6, 600)}


@dataclass(frozen=True)
class EncoderPsi:
    """A trained context encoder, with the view that it was trained for."""

    view: ImageView
    architecture: Architecture
    weights: dict[str, Array]
    output: str = "bottleneck"
    device: str = "auto"

    def embed(self, rows: pa.Table) -> Array:
        """Return psi of the rows' images, (n, d) in float32."""
        return self._apply(self.view.images(rows), self.output)

    def pretext_loss(self, rows: pa.Table) -> float:
        """Return the mean of |X2 - the decoder's prediction|^2 over the rows."""
        x1, x2 = self.view.split(rows)
        images = self.view.images(rows)
        # Only in this view is X1 not what psi sees downstream.
        if self.view.mask.kind == "denoise":
            images = (255 * x1).reshape(images.shape)
        return float(np.square(self._apply(images, "decoder") - x2).sum(axis=1).mean())

    def _apply(self, images: Array, output: str) -> Array:
        psi = partial(self._network.psi, output=output)
        return apply(psi, images, device_for_inference(self.device))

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

    version = 2
    takes_pairs = False
    unkeyed = Trained.unkeyed | {"output"}  # One training serves both layers.

    holds_network = True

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

    def output_width(self, sizes: Sizes) -> Width | int:
        return self._architecture().bottleneck if self.output == "bottleneck" else sizes.inputs[1]

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_train(sizes, self.batch_size, *NETWORK_SIZES[self.size])

    def fit(self, task: PretextTask) -> State:
        view, dataset = require_images(task.view, "context_encoder"), task.dataset
        architecture = self._architecture()
        held = hold_out(dataset.count("train"), MOST_HELD_OUT, task.seed)
        held_rows = dataset.take("train", np.flatnonzero(held), [PIXELS])
        objective = partial(
            Inpainting,
            view.mask,
            architecture,
            self.adversarial,
            self.augment,
            view.images(held_rows),
        )
        images = Selection(
            parquet_parts(dataset, "train"),
            [PIXELS],
            np.flatnonzero(~held),
            partial(image_column, view),
        )
        job = Job(
            objective,
            images,
            training_settings(self, self.epochs, self.batch_size, self.learning_rate, task.seed),
            "Training the context encoder",
            task.checkpoints / "context-encoder.safetensors",
            scale_batch=self.scale_batch,
        )
        weights, hardware = train_network(job, self, task.backend)
        psi = EncoderPsi(view, architecture, weights, self.output, self.device)
        facts: dict[str, float | str] = {
            "pretext_loss": psi.pretext_loss(held_rows),
            "weights": sum(array.size for array in weights.values()),
        }
        return replace(psi.state(), facts=facts | hardware.facts, warnings=list(hardware.warnings))

    def restore(self, state: State, view: FittedView) -> Transform:
        return replace(EncoderPsi.from_state(state), output=self.output).embed

    def restore_network(self, state: State, view: FittedView) -> TrainedNetwork:
        psi = EncoderPsi.from_state(state)
        encoder = partial(encoder_half, psi.view.mask, psi.architecture, psi.weights)
        build = partial(OnVisiblePixels, psi.view.mask, encoder, flip=self.augment)
        return TrainedNetwork(build, psi.view.images, psi.view.images, reads_images=True)

    def as_fine_tuned(self) -> Self:
        return self.model_copy(update={"output": "bottleneck"})

    def _architecture(self) -> Architecture:
        usual = SIZES[self.size]
        return replace(usual, bottleneck=self.bottleneck or usual.bottleneck)
