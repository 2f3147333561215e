"""psi from a context encoder."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.encoders.context_encoder import SIZES, Architecture, ContextEncoderNet
from pretextlab.encoders.devices import device_for_inference
from pretextlab.encoders.inference import apply, restored
from pretextlab.encoders.inpainting import Inpainting
from pretextlab.encoders.training import Job, train
from pretextlab.errors import InputError
from pretextlab.learners.base import Learned, Pretext
from pretextlab.learners.torch_data import (
    Selection,
    hold_out,
    image_column,
    parts_of,
    require_images,
    settings_of,
)
from pretextlab.learners.torch_workers import on_gpu_worker
from pretextlab.sources.dataset import PIXELS
from pretextlab.spec.networks import ContextEncoder
from pretextlab.state import State
from pretextlab.views.base import View
from pretextlab.views.image import ImageView

MOST_HELD_OUT = 128


@dataclass(frozen=True)
class EncoderPsi:
    view: ImageView
    architecture: Architecture
    weights: dict[str, Array]
    output: str = "bottleneck"
    device: str = "auto"

    def embed(self, view: View, rows: pa.Table) -> Array:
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
        return State("context_encoder", settings, view.arrays | self.weights)

    @classmethod
    def from_state(cls, state: State) -> "EncoderPsi":
        found, weights = state.settings, dict(state.arrays)
        view = ImageView.from_state(
            State("image", found["view"], {"hidden": weights.pop("hidden")})
        )
        architecture = Architecture(tuple(found["widths"]), found["bottleneck"])
        return cls(view, architecture, weights, found["output"], found["device"])

    @cached_property
    def _network(self) -> ContextEncoderNet:
        build = partial(ContextEncoderNet, self.view.mask, self.architecture)
        return restored(build, self.weights, device_for_inference(self.device))


def learn_context_encoder(spec: ContextEncoder, pretext: Pretext) -> Learned:
    view, dataset = require_images(pretext.view, "context_encoder"), pretext.dataset
    if pretext.pairs is not None:
        raise InputError(
            "A context encoder predicts a part of the same image, so it takes no pairs. "
            "Set `pairing.given` to none, or use the learner `mlp`."
        )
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
        settings_of(spec, spec.learning_rate, pretext.seed),
        "Training the context encoder",
        pretext.checkpoints / "context-encoder.safetensors",
    )
    weights = on_gpu_worker(partial(train, job), pretext.client if spec.epochs else None)
    psi = EncoderPsi(view, architecture, weights, spec.output, spec.device)
    facts: dict[str, float | str] = {
        "pretext_loss": _pretext_loss(psi, held_rows),
        "weights": sum(array.size for array in weights.values()),
    }
    return Learned(psi, facts)


def _pretext_loss(psi: EncoderPsi, rows: pa.Table) -> float:
    x1, x2 = psi.view.split(rows)
    images = psi.view.images(rows)
    if psi.view.mask.kind == "denoise":  # The one view whose X1 is not what psi sees downstream.
        images = (255 * x1).reshape(images.shape)
    decode = partial(psi._network.psi, output="decoder")
    predicted = apply(decode, images, device_for_inference(psi.device))
    return float(np.square(predicted - x2).sum(axis=1).mean())
