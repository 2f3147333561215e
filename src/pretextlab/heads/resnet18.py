"""A supervised ResNet-18."""

from functools import partial
from pathlib import Path
from typing import Literal

from torch import nn

from pretextlab.encoders.base import Encoder
from pretextlab.encoders.pretext.views.base import EncoderOnViews, FittedView
from pretextlab.encoders.pretext.views.image import require_images
from pretextlab.encoders.trained_network import TrainedNetwork
from pretextlab.heads.base import RowExamples
from pretextlab.heads.network import Supervised
from pretextlab.nn.resnet import PRETRAINED, find_weights, resnet_features
from pretextlab.nn.supervised import OnVisiblePixels
from pretextlab.store.digests import digest_of_file


class ResNet18(Supervised):
    """ResNet-18 on X1, trained on the labels of each budget."""

    kind: Literal["resnet18"] = "resnet18"
    pretrained: bool | str = False
    """Start from `timm/resnet18.a1_in1k` (true), another hub model, or a safetensors file."""

    def content(self) -> str | None:
        weights = self._weights()
        return digest_of_file(weights) if weights else None

    def check(self, encoder: Encoder) -> None:
        if not isinstance(encoder, EncoderOnViews):
            raise ValueError(f"{self.kind} trains on one view of an image. Give this method one")

    def network(self, examples: RowExamples) -> TrainedNetwork:
        assert isinstance(examples.start, FittedView)
        view = require_images(examples.start, self.kind)
        build = partial(OnVisiblePixels, view.mask, self._resnet)
        return TrainedNetwork(build, view.images, view.images, reads_images=True)

    def _resnet(self) -> nn.Module:
        """It is called where the training runs, which may be another machine."""
        return resnet_features(self._weights())[0]

    def _weights(self) -> Path | None:
        """The file of pretrained weights, fetched if need be, or None to start at random."""
        source = self.pretrained
        return find_weights(PRETRAINED if source is True else source) if source else None
