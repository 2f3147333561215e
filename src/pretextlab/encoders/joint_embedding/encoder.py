"""Features from a network that is trained by a self-supervised objective."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import (
    JsonValue,
    NonNegativeInt,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from pretextlab.arrays import Array
from pretextlab.encoders.base import FOR_A_MODEL, Encoder, FittedOnRows, Role, Training, Transform
from pretextlab.encoders.joint_embedding.inputs import (
    MAX_TRAINING_TERMS,
    NetworkInputs,
    inputs_for,
    stored_inputs,
)
from pretextlab.encoders.joint_embedding.networks import (
    build_backbone,
    check_method,
    method_builder,
    training_memory,
)
from pretextlab.encoders.joint_embedding.settings import JointSettings
from pretextlab.encoders.joint_embedding.shards import training_data
from pretextlab.encoders.joint_embedding.tunable import TunableBackbone
from pretextlab.encoders.networks.backbones.base import Backbone
from pretextlab.encoders.networks.backbones.own import digest_of_tensors
from pretextlab.encoders.networks.data import training_settings
from pretextlab.encoders.networks.part import resolve_part
from pretextlab.encoders.networks.workers import train_network
from pretextlab.encoders.pretrained.files import find_model
from pretextlab.encoders.trained_network import TrainedNetwork
from pretextlab.errors import InputError
from pretextlab.nn.devices import device_for_inference
from pretextlab.nn.inference import apply, restored
from pretextlab.nn.monitor import COLLAPSE, Monitor
from pretextlab.nn.trainable import seeded
from pretextlab.nn.training import SNAPSHOT, Job, snapshot_prefix
from pretextlab.parts.overlay import Document
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.seeds import generator, sample_rows
from pretextlab.sources.classes import label_values
from pretextlab.sources.dataset import LABEL
from pretextlab.store.state import State

MONITORED_ROWS = 256
# Column corruption takes its replacement cells from a sample of so many rows.
DONORS = 4096
# Of trainings from a hub model. Unlike `version`, raising it keeps those of other backbones.
_HUB_VERSION = 2
# The settings that `restore` reads, besides whether the augmentation mirrors.
_APPLIED = ("kind", "backbone", "model", "size", "of", "device")


class JointEmbedding(JointSettings, Encoder):
    """A backbone that is trained by a self-supervised `objective`, on images, tables or text."""

    version = 2
    step = "learn"
    costly = True

    kind: Literal["joint_embedding"] = "joint_embedding"
    score_at: tuple[NonNegativeInt, ...] = ()
    """Epochs that get curves too, from the same training. 0 is before its first step."""

    @model_validator(mode="after")
    def _scored_epochs_exist(self) -> Self:
        if (last := max(self.score_at, default=0)) > self.epochs:
            raise ValueError(
                f"`score_at` names epoch {last}, and the training has {self.epochs}. Remove it, "
                "or raise `epochs`"
            )
        return self

    @model_serializer(mode="wrap")
    def _for_a_model(
        self, serialize: SerializerFunctionWrapHandler, info: SerializationInfo
    ) -> Document:
        """A saved model names nothing that only the training needed, such as a user's objective."""
        settings: Document = serialize(self)
        if info.context != FOR_A_MODEL:
            return settings
        augmentation: Document = {"kind": "standard", "flip": self.augmentation.mirrors}
        return {key: settings[key] for key in _APPLIED} | {"augmentation": augmentation}

    def inputs(self) -> Sequence[Encoder]:
        return [self.of] if self.of else []

    def fit_inputs(self) -> Sequence[FittedOnRows]:
        if self.seeks_neighbours_in_input:
            return [self.pairing.model_copy(update={"features": self.of})]
        return [self.pairing]

    @property
    def reads_labels(self) -> bool:
        return self.monitor_labels > 0 or self.uses_labels

    @property
    def scored_epochs(self) -> Sequence[int]:
        return sorted({*self.score_at} - {self.epochs})

    @property
    def holds_network(self) -> bool:
        return True

    @property
    def default_role(self) -> Role:
        return "learned" if self.epochs else "control"

    def content(self) -> JsonValue:
        return [_HUB_VERSION, find_model(self.model).digest] if self.model else None

    def content_for(self, training: Callable[[], Training]) -> str | None:
        """The digest of a user's backbone's initial weights, which it may load from anywhere."""
        if not self.backbone or self.backbone.is_built_in:
            return None
        given = training()
        build = partial(build_backbone, self, inputs_for(self, given))
        return digest_of_tensors(seeded(build, given.seed))

    def output_width(self, sizes: Sizes) -> int | None:
        return self.backbone.feature_width if self.backbone else None

    def check_before_run(self, sizes: Sizes) -> None:
        if sizes.image_shape and not (self.of or self.model):
            images = generator(0, "trial").integers(
                256, size=(8, *sizes.image_shape), dtype=np.uint8
            )
            check_method(self, NetworkInputs("images", list(sizes.image_shape)), images)

    def memory(self, sizes: Sizes) -> MemoryNeed:
        network, weights = training_memory(self, sizes), (self.backbone or Backbone).weight_count
        # In float32, and once more as they are written.
        snapshots = 8 * weights * len(self.scored_epochs)
        return replace(network, own=network.own + snapshots)

    def fit(self, training: Training) -> State:
        count = training.dataset.count("train")
        if count < 2:
            raise InputError(
                f"A network cannot learn from {count} training row. Give it more data."
            )
        inputs = inputs_for(self, training)
        read = inputs.reader(training.inputs, MAX_TRAINING_TERMS)
        monitor = _monitor(training, read, self.monitor_labels)
        sample = read(training.rows(DONORS)) if inputs.form == "dense" else monitor.rows
        check_method(self, inputs, sample)
        optimizer, (data, partners) = self.optimizer, training_data(training, inputs, read)
        schedule = self.epochs, self.batch_size, optimizer.learning_rate
        settings = training_settings(self, *schedule, training.seed, optimizer.weight_decay)
        job = Job(
            method_builder(self, inputs, sample, monitor),
            data,
            replace(settings, accumulate=optimizer.accumulate),
            f"Training {self.objective.kind}",
            training.checkpoints / "joint-embedding.safetensors",
            partners=partners,
            scale_batch=self.scale_batch,
            snapshots=tuple(self.scored_epochs),
        )
        weights, hardware = train_network(job, self, training.backend)
        device = device_for_inference(self.device)
        trained = restored(partial(build_backbone, self, inputs), _at(weights, None), device)
        found = replace(monitor, warned=True).measure(trained.features, device)
        warnings = list(hardware.warnings)
        if found.pop("collapsed") and self.epochs:
            warnings.append(COLLAPSE.format(found["effective_rank"]))
        return State(asdict(inputs), weights, {**found, **hardware.facts}, warnings)

    def state_at_epoch(self, state: State, epoch: int | None) -> State:
        return replace(state, arrays=_at(state.arrays, epoch))

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        form, device = stored_inputs(self, state), device_for_inference(self.device)
        model = restored(partial(build_backbone, self, form), state.arrays, device)
        read = form.reader(inputs)
        return lambda rows: apply(model.features, read(rows), device)

    def restore_network(self, state: State, inputs: Sequence[Transform]) -> TrainedNetwork:
        form = stored_inputs(self, state)
        build = partial(TunableBackbone, partial(build_backbone, self, form), state.arrays)
        readers = form.reader(inputs), form.reader(inputs, MAX_TRAINING_TERMS)
        return TrainedNetwork(build, *readers, reads_images=form.form == "images")

    def as_fine_tuned(self, *, augment: bool) -> Self:
        """A network that is fine-tuned on no mirror image is not shown one afterwards."""
        if augment:
            return self
        unmirrored = resolve_part("augmentation", {"kind": "standard", "flip": False})
        return self.model_copy(update={"augmentation": unmirrored})


def _at(weights: dict[str, Array], epoch: int | None) -> dict[str, Array]:
    """Of all that a training returned, the weights after `epoch`, or for None the last ones."""
    if epoch is None:
        return {name: one for name, one in weights.items() if not name.startswith(SNAPSHOT)}
    prefix = snapshot_prefix(epoch)
    return {name.removeprefix(prefix): x for name, x in weights.items() if name.startswith(prefix)}


def _monitor(training: Training, read: Callable[[pa.Table], Array], n_labels: int) -> Monitor:
    """What measures collapse after each epoch, and with `n_labels` a nearest-neighbour score."""
    dataset, sample = training.dataset, read(training.rows(MONITORED_ROWS))
    if not n_labels:
        return Monitor(sample)
    has_labels = LABEL in dataset.schema.names
    column = dataset.read("train", [LABEL])[LABEL] if has_labels else pa.chunked_array([[None]])
    labelled = np.flatnonzero(column.is_valid().to_numpy())
    if len(labelled) < 2:
        raise InputError(
            f"`monitor_labels` needs labelled training rows, and there are {len(labelled)}. "
            "Name the labels with source.label, or set `monitor_labels` to 0."
        )
    chosen = labelled[sample_rows(len(labelled), n_labels, training.seed, "monitored labels")]
    column = column.take(chosen)
    labels = label_values(column)[0]
    return Monitor(sample, read(dataset.take("train", chosen)), labels)
