"""The backbone and the augmentation that the settings name, for inputs of a given form."""

import math

from torch import nn

from pretextlab.arrays import Array
from pretextlab.encoders.joint_embedding.inputs import NetworkInputs
from pretextlab.encoders.joint_embedding.settings import JointSettings
from pretextlab.encoders.pretrained.files import loading
from pretextlab.nn.joint.augmentations.columns import ColumnCorruption
from pretextlab.nn.joint.augmentations.images import ImageAugmentation
from pretextlab.nn.joint.augmentations.words import WordDropout
from pretextlab.nn.joint.backbones.base import Backbone, OnImages
from pretextlab.nn.joint.backbones.convnet import WIDTHS, ConvNet
from pretextlab.nn.joint.backbones.hub import HubBackbone, PretrainedImages, PretrainedText
from pretextlab.nn.joint.backbones.mlp import MlpNet
from pretextlab.nn.joint.backbones.own import OwnNet
from pretextlab.nn.joint.backbones.resnet18 import ResNetBackbone
from pretextlab.parts.kinds import import_outside

# By default, `convnet` sees images at a longer side within these limits.
CONVNET_SIDES = (16, 32)
# An augmented view has at least this share of the whole image's side.
VIEW_SIDE = 0.75


def build_backbone(spec: JointSettings, inputs: NetworkInputs) -> Backbone:
    """The untrained network. For images, it resizes them first."""
    if inputs.form != "images":
        return _network(spec, inputs, tuple(inputs.shape))
    size = _whole_size(spec, inputs)
    return OnImages(_network(spec, inputs, (inputs.shape[2], *size)), size, spec.flip)


def require_whole_model(spec: JointSettings, inputs: NetworkInputs) -> None:
    """Refuse a hub model that lacks weights. After training, all weights come from the state."""
    for module in build_backbone(spec, inputs).modules():
        if isinstance(module, HubBackbone):
            module.require_whole(str(spec.model))


def build_augmentation(
    spec: JointSettings, inputs: NetworkInputs, donors: Array | None
) -> nn.Module:
    """The augmentation that suits the inputs. For dense features, `donors` are sampled rows."""
    if donors is not None:
        return ColumnCorruption(donors, spec.corruption)
    if inputs.form != "images":
        return WordDropout(spec.word_dropout)
    # A crop is not blown up to the whole image's size. That halves the work, and things keep the
    # scale that they have downstream. Other networks may depend on one size.
    pools = spec.network in ("convnet", "resnet18")
    share = max(VIEW_SIDE, math.sqrt(spec.crop)) if pools else 1
    height, width = (round(share * side) for side in _whole_size(spec, inputs))
    return ImageAugmentation((height, width), spec.crop, spec.flip, spec.color)


def _network(spec: JointSettings, inputs: NetworkInputs, shape: tuple[int, ...]) -> Backbone:
    terms = inputs.form == "sparse"
    match spec.network:
        case "convnet":
            return ConvNet(shape[0], spec.widths or WIDTHS)
        case "resnet18":
            return ResNetBackbone(max(shape[1:]))
        case "mlp":
            return MlpNet(math.prod(shape), spec.widths or (256, 256), terms)
        case "model":
            with loading(str(spec.model)):
                folder = inputs.files.folder
                if not shape:
                    return PretrainedText(folder)
                return PretrainedImages(folder, shape[1:], inputs.pooling)
    return OwnNet(spec.backbone, import_outside(spec.backbone), shape, terms)


def _whole_size(spec: JointSettings, inputs: NetworkInputs) -> tuple[int, int]:
    """The height and width at which the network sees a whole image."""
    height, width, _ = inputs.shape
    longer, (least, most) = max(height, width), CONVNET_SIDES
    wanted = spec.size or (min(max(longer, least), most) if spec.network == "convnet" else longer)
    return max(round(height * wanted / longer), 4), max(round(width * wanted / longer), 4)
