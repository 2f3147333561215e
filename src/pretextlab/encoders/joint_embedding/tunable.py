"""The trained backbone of a `joint_embedding`, to be fine-tuned or taken away."""

from collections.abc import Callable

from torch import Tensor, nn

from pretextlab.arrays import Array
from pretextlab.encoders.networks.backbones.base import FeatureNet, OnImages
from pretextlab.encoders.networks.backbones.hub import HubBackbone, PretrainedImages
from pretextlab.encoders.networks.backbones.own import OwnNet
from pretextlab.encoders.networks.backbones.resnet import ResNetFeatures
from pretextlab.encoders.networks.rows import resized
from pretextlab.errors import InputError
from pretextlab.nn.masking import augmented, centred
from pretextlab.nn.supervised import Tunable
from pretextlab.nn.trainable import RandomNumbers, load_weights, seeded, weights_of


class TunableBackbone(Tunable):
    """The network that `build` makes, with these `weights`. It trains on one side of an image."""

    def __init__(self, build: Callable[[], FeatureNet], weights: dict[str, Array]) -> None:
        super().__init__()
        self.model = seeded(build, 0)
        load_weights(self.model, weights)
        self.pretrained, self.third_party = self.model.pretrained, self.model.third_party

    @property
    def network(self) -> FeatureNet:
        """The model, less the resizing and mirroring of images."""
        return self.model.network if isinstance(self.model, OnImages) else self.model

    def prepare(self, rows: Tensor, draws: RandomNumbers | None = None) -> Tensor:
        if not isinstance(self.model, OnImages):
            return rows
        images = augmented(rows, draws, flip=self.model.mirror) if draws else rows
        return resized(centred(images), self.model.size)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network.features(inputs)

    def features(self, rows: Tensor) -> Tensor:
        return self.model.features(rows)

    def weights(self) -> dict[str, Array]:
        return weights_of(self.model)

    def backbone(self) -> nn.Module:
        module: nn.Module = self
        match network := self.network:
            case OwnNet():
                module = network.module
            case HubBackbone():
                module = network.model
            case ResNetFeatures():
                module = network.resnet
        return module

    def backbone_inputs(self, rows: Tensor) -> Tensor:
        inputs = self.prepare(rows)
        match network := self.network:
            case PretrainedImages():
                return ((inputs + 1) / 2 - network.mean) / network.std
            case HubBackbone():
                raise InputError("A text model from the hub takes what its own tokenizer gives.")
            case OwnNet(terms=True):
                empty = inputs.new_zeros(len(inputs), *network.shape)
                return empty.scatter_add_(1, inputs[:, 0].long(), inputs[:, 1])
        return inputs
