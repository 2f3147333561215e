"""A network of features under a linear layer, trained on labels."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from pretextlab.arrays import Array
from pretextlab.nn.batches import Batch
from pretextlab.nn.context_encoder import Architecture, ContextNetwork
from pretextlab.nn.masking import Masking, augmented
from pretextlab.nn.masks import Mask
from pretextlab.nn.trainable import Inputs, RandomNumbers, Trainable, load_weights, weights_of

# The share of the learning rate for a model from the hub. The whole rate would erase it.
PRETRAINED_SHARE = 0.1


class Tunable(nn.Module):
    """An encoder's network, from what `prepare` gives to features (n, d)."""

    pretrained = False
    third_party = False
    """See `Trainable.third_party`."""

    def prepare(self, rows: Tensor, draws: RandomNumbers | None = None) -> Tensor:
        """Stored rows as `forward` takes them. With `draws`, images are augmented."""
        return rows

    def features(self, rows: Tensor) -> Tensor:
        """The encoder's features (n, d) of stored rows."""
        features: Tensor = self(self.prepare(rows))
        return features

    def weights(self) -> dict[str, Array]:
        """Its weights, by their names in the encoder's state."""
        return weights_of(self)

    def backbone(self) -> nn.Module:
        """The module for a user to take away."""
        return self

    def backbone_inputs(self, rows: Tensor) -> Tensor:
        """Stored rows as `backbone` takes them."""
        return self.prepare(rows)


class OnVisiblePixels(Tunable):
    """An `encoder` of images (n, c, h, w) in [-1, 1], which sees only X1, the visible part."""

    def __init__(self, mask: Mask, encoder: Callable[[], nn.Module], flip: bool = True) -> None:
        super().__init__()
        self.masking, self.encoder, self.flip = Masking(mask), encoder(), flip

    def prepare(self, rows: Tensor, draws: RandomNumbers | None = None) -> Tensor:
        if draws:
            # Hidden first, so that no shift brings X2 into sight.
            rows = augmented(self.masking.blanked(rows), draws, flip=self.flip)
        return self.masking.visible(rows)

    def forward(self, visible: Tensor) -> Tensor:
        features: Tensor = self.encoder(visible)
        return features

    def backbone(self) -> nn.Module:
        return self.encoder


def encoder_half(mask: Mask, architecture: Architecture, weights: dict[str, Array]) -> nn.Module:
    """The encoder of a trained context encoder, without its decoder."""
    encoder = ContextNetwork(Masking(mask).input_shape, architecture)
    load_weights(encoder, {name: weights[f"encoder.{name}"] for name in encoder.state_dict()})
    return encoder


class SupervisedNetwork(nn.Module):
    """A `network`, and a `layer` with a logit for each class or one number.

    `sample` is a stored row (1, ...), which shows how many features the network gives.
    """

    def __init__(self, network: Callable[[], Tunable], sample: Array, outputs: int) -> None:
        super().__init__()
        self.network = network().eval()
        with torch.no_grad():
            width = self.network.features(torch.tensor(sample)).shape[1]
        self.layer = nn.Linear(width, outputs)
        # A random layer would send noise into pretrained features.
        nn.init.zeros_(self.layer.weight)
        nn.init.zeros_(self.layer.bias)

    def predict(self, rows: Tensor) -> Tensor:
        """Stored rows (n, ...) -> (n, outputs)."""
        outputs: Tensor = self.layer(self.network.features(rows))
        return outputs


class Supervision(Trainable):
    """Cross-entropy where the labels are class codes, and squared error where they are floats."""

    model: SupervisedNetwork

    def __init__(self, build: Callable[[], SupervisedNetwork], augment: bool) -> None:
        super().__init__()
        self.model, self.augment = build(), augment
        self.third_party = self.model.network.third_party

    def prepare(self, batch: Batch, draws: RandomNumbers) -> Inputs:
        rows, labels = batch
        assert isinstance(rows, Tensor)
        return self.model.network.prepare(rows, draws if self.augment else None), labels

    def forward(self, inputs: Tensor, labels: Tensor) -> dict[str, Tensor]:
        outputs = self.model.layer(self.model.network(inputs)).float()
        if labels.is_floating_point():
            return {"loss": nn.functional.mse_loss(outputs[:, 0], labels)}
        return {"loss": nn.functional.cross_entropy(outputs, labels)}

    def rates(self) -> list[tuple[nn.Module, float]]:
        network = self.model.network
        return [(network, PRETRAINED_SHARE if network.pretrained else 1.0), (self.model, 1.0)]
