"""The masked autoencoder (He et al. 2022)."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.backbones.vit import VisionTransformer, transformer
from pretextlab.encoders.networks.objectives.base import Heads, Loss, Network, Objective
from pretextlab.encoders.networks.objectives.minibatch import Minibatch
from pretextlab.errors import InputError
from pretextlab.parts.overlay import Document

HEAD_WIDTH = 32
EPSILON = 1e-6


class Mae(Objective):
    """A `vit` sees a few patches, and a small decoder predicts the pixels of the others."""

    defaults: ClassVar[Document] = {
        "backbone": "vit",
        "augmentation": {"side": 1.0, "crop": 0.6, "color": 0.0},
        "optimizer": {"learning_rate": 0.003},
        "batch_size": 64,
    }

    kind: Literal["mae"] = "mae"
    hidden: float = Field(0.75, gt=0, lt=1)
    """The share of the patches that are hidden."""
    decoder_width: int = Field(64, gt=0, multiple_of=HEAD_WIDTH)
    """The width of the decoder's tokens, with an attention head for every 32."""
    decoder_depth: PositiveInt = 1
    """The number of the decoder's blocks."""
    normalise: bool = True
    """Standardise the pixels of each patch that is to be predicted."""

    def build(self, backbone: FeatureNet) -> Heads:
        vit, width = getattr(backbone, "network", None), self.decoder_width
        if not isinstance(vit, VisionTransformer):
            raise InputError(
                "`mae` hides an image's patches from a vision transformer. Give it images and "
                "`backbone: vit`, or choose another objective."
            )
        return {
            "to_decoder": nn.Linear(vit.width, width),
            "mask_token": nn.Parameter(0.02 * torch.randn(width)),
            "decoder": transformer(width, self.decoder_depth, width // HEAD_WIDTH),
            "to_pixels": nn.Linear(width, vit.embedding.in_features),
        }

    def views(self, batch: Minibatch) -> Sequence[Tensor]:
        images = batch.view()
        # Only `embed` knows how many patches there are, so each pixel gets a random number.
        return images, batch.draws.uniform(len(images), 1, *images.shape[2:])

    def embed(self, net: Network, *views: Tensor) -> Sequence[Tensor]:
        """The predicted and the true pixels of the hidden patches, each (n, hidden, pixels)."""
        (images, noise), vit = views, net.get_submodule("model.network")
        assert isinstance(vit, VisionTransformer)
        order = vit.patches(noise)[:, :, 0].argsort(1)
        patches, count = vit.patches(images).take_along_dim(order[:, :, None], 1), order.shape[1]
        if count < 2:
            raise InputError("`mae` needs several patches. Raise `size` or lower `backbone.patch`.")
        seen = min(max(round((1 - self.hidden) * count), 1), count - 1)
        tokens = vit.encode(patches[:, :seen], vit.positions(images, vit.width)[order[:, :seen]])
        # The tokens stay shuffled. Attention knows their places only by the positions added.
        masks = net.mask_token.expand(len(images), count - seen, -1)
        tokens = torch.cat([net.to_decoder(tokens), masks], dim=1)
        decoded = net.decoder(tokens + vit.positions(images, self.decoder_width)[order])
        return net.to_pixels(decoded[:, seen:]), patches[:, seen:]

    def loss(self, net: Network, predicted: Tensor, pixels: Tensor) -> Loss:
        if self.normalise:
            centred = pixels - pixels.mean(2, keepdim=True)
            variance = centred.square().sum(2, keepdim=True) / max(pixels.shape[2] - 1, 1)
            pixels = centred / (variance + EPSILON).sqrt()
        error = (predicted - pixels).square().mean()
        return {"loss": error, "explained_variance": 1 - error / (pixels.var() + EPSILON)}
