"""The network that the settings name, for inputs of a given form."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pretextlab.arrays import Array
from pretextlab.encoders.joint_embedding.inputs import NetworkInputs
from pretextlab.encoders.joint_embedding.settings import JointSettings
from pretextlab.encoders.networks.backbones.base import FeatureNet, OnImages
from pretextlab.encoders.networks.backbones.hub import HubBackbone, PretrainedImages, PretrainedText
from pretextlab.encoders.networks.method import MethodNetwork
from pretextlab.encoders.networks.rows import RowFormat, Size
from pretextlab.encoders.networks.settings import memory_to_train
from pretextlab.encoders.networks.trial import try_a_step
from pretextlab.encoders.pretrained.files import loading
from pretextlab.nn.monitor import Monitor
from pretextlab.parts.sizes import MemoryNeed, Sizes


def build_backbone(spec: JointSettings, inputs: NetworkInputs) -> FeatureNet:
    """The untrained network. For images, it resizes them first."""
    if inputs.form != "images":
        return _network(spec, inputs, tuple(inputs.shape))
    size = _whole_size(spec, inputs)
    network = _network(spec, inputs, (inputs.shape[2], *size))
    return OnImages(network, size, spec.augmentation.mirrors)


def method_builder(
    spec: JointSettings, inputs: NetworkInputs, sample: Array, monitor: Monitor | None = None
) -> Callable[[], MethodNetwork]:
    """What builds the untrained method in any process. `sample` holds some training rows."""
    rows = RowFormat(inputs.form, sample=sample if inputs.form == "dense" else None)
    if inputs.form == "images":
        step = spec.backbone.side_step if spec.backbone else None
        rows = RowFormat("images", _whole_size(spec, inputs), step)
    backbone = partial(build_backbone, spec, inputs)
    return partial(
        MethodNetwork, spec.objective, spec.augmentation, backbone, spec.optimizer, rows, monitor
    )


def check_method(spec: JointSettings, inputs: NetworkInputs, sample: Array) -> None:
    """Raise InputError if the parts do not work together on rows like those of `sample`."""
    if spec.model:
        # Only now: after training, all weights come from the state.
        for module in build_backbone(spec, inputs).modules():
            if isinstance(module, HubBackbone):
                module.require_whole(spec.model)
    if spec.epochs:
        build = method_builder(spec, inputs, sample)
        try_a_step(build, spec.objective, spec.optimizer, sample, spec.batch_size)


def training_memory(spec: JointSettings, sizes: Sizes) -> MemoryNeed:
    """Of the backbone's weights and activations, at the size at which it sees the images."""
    rows, backbone = 2 * spec.batch_size, spec.backbone  # A pair has two sides.
    if not backbone:
        return memory_to_train(sizes, rows)
    size = (0, 0)
    if sizes.image_shape and not spec.of:
        size = _whole_size(spec, NetworkInputs("images", list(sizes.image_shape)))
    seen, per_pixel = replace(sizes, image_shape=(*size, 1)), backbone.bytes_per_pixel_at(max(size))
    return memory_to_train(seen, rows, backbone.weight_count, per_pixel)


def _network(spec: JointSettings, inputs: NetworkInputs, shape: tuple[int, ...]) -> FeatureNet:
    if spec.backbone:
        return spec.backbone.build(shape, terms=inputs.form == "sparse")
    with loading(str(spec.model)):
        if not shape:
            return PretrainedText(inputs.files.folder)
        return PretrainedImages(inputs.files.folder, shape[1:], inputs.pooling)


def _whole_size(spec: JointSettings, inputs: NetworkInputs) -> Size:
    """The height and width at which the network sees a whole image."""
    longer, backbone = max(inputs.shape[:2]), spec.backbone
    wanted = spec.size or (backbone.usual_side(longer) if backbone else longer)
    step = (backbone and backbone.side_step) or 1
    height, width = (
        max(round(side * wanted / longer / step) * step, step, 4) for side in inputs.shape[:2]
    )
    return height, width
