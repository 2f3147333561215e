"""A supervised ResNet-18."""

from functools import partial
from pathlib import Path
from typing import Literal

from pretextlab.encoders.pretext.views.image import ImageView
from pretextlab.heads.network import Supervised
from pretextlab.nn.resnet import PRETRAINED, find_weights, resnet_features
from pretextlab.nn.supervised import Features
from pretextlab.store.digests import digest_of_file
from pretextlab.store.state import State


class ResNet18(Supervised):
    """ResNet-18 on X1, trained on the labels of each budget."""

    kind: Literal["resnet18"] = "resnet18"
    pretrained: bool | str = False
    """Start from `timm/resnet18.a1_in1k` (true), another hub model, or a safetensors file."""

    def content(self) -> str | None:
        weights = self._weights()
        return digest_of_file(weights) if weights else None

    def backbone(self, view: ImageView, start: State) -> Features:
        return partial(resnet_features, self._weights())

    def _weights(self) -> Path | None:
        """The file of pretrained weights, fetched if need be, or None to start at random."""
        source = self.pretrained
        return find_weights(PRETRAINED if source is True else source) if source else None
