"""An image network with a linear head, trained on labels. It sees only X1, the visible part."""

from collections.abc import Callable
from typing import TypeAlias

from torch import Tensor, nn

from pretextlab.arrays import Array
from pretextlab.nn.batches import Batch
from pretextlab.nn.context_encoder import Architecture, ContextNetwork
from pretextlab.nn.masking import Masking, augmented
from pretextlab.nn.masks import Mask
from pretextlab.nn.trainable import Inputs, RandomNumbers, Trainable, load_weights

# Builds a network of features, and gives the number of its outputs.
Features: TypeAlias = Callable[[], tuple[nn.Module, int]]


def encoder_features(
    mask: Mask, architecture: Architecture, weights: dict[str, Array]
) -> tuple[nn.Module, int]:
    """The encoder half of a trained context encoder, and the number of its outputs."""
    encoder = ContextNetwork(Masking(mask).input_shape, architecture)
    load_weights(encoder, {name: weights[f"encoder.{name}"] for name in encoder.state_dict()})
    return encoder, architecture.bottleneck


class SupervisedNetwork(nn.Module):
    """Visible pixels (n, c, h, w) -> (n, outputs): a logit for each class, or one number."""

    def __init__(self, mask: Mask, features: Features, outputs: int) -> None:
        super().__init__()
        self.masking = Masking(mask)
        self.features, width = features()
        self.head = nn.Linear(width, outputs)
        # A random head would send noise into pretrained features.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, visible: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.features(visible))
        return outputs.float()

    def predict(self, images: Tensor) -> Tensor:
        """Stored images (n, h, w, c) -> (n, outputs)."""
        return self.forward(self.masking.visible(images))


class Supervision(Trainable):
    """Cross-entropy on class codes, or squared error on numbers when `classes` is None."""

    model: SupervisedNetwork

    def __init__(self, mask: Mask, features: Features, classes: int | None, augment: bool) -> None:
        super().__init__()
        self.model = SupervisedNetwork(mask, features, classes or 1)
        self.classes, self.augment = classes, augment

    def prepare(self, batch: Batch, draws: RandomNumbers) -> Inputs:
        images, labels = batch
        assert isinstance(images, Tensor)
        masking = self.model.masking
        # Hidden first, so that no shift brings X2 into sight: this model is a baseline on X1.
        shown = augmented(masking.blanked(images), draws) if self.augment else images
        return masking.visible(shown), labels

    def forward(self, visible: Tensor, labels: Tensor) -> dict[str, Tensor]:
        outputs = self.model(visible)
        if self.classes is None:
            return {"loss": nn.functional.mse_loss(outputs[:, 0], labels)}
        return {"loss": nn.functional.cross_entropy(outputs, labels)}
