"""A small convolutional network, for a CPU."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from pretextlab.encoders.networks.backbones.base import Backbone, FeatureNet
from pretextlab.nn.winograd import WinogradConv2d

# By default it sees images at a longer side within these limits.
SIDES = (16, 32)


class ConvNet(FeatureNet):
    """Images (n, c, h, w) -> (n, widths[-1]). Each stage but the last halves the image."""

    def __init__(self, channels: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.width, self.layers = widths[-1], nn.Sequential()
        for stage, (width, following) in enumerate(pairwise([channels, *widths])):
            if stage == 0:
                self.layers.append(nn.Conv2d(width, following, 4, 2, 1, bias=False))
            elif stage < len(widths) - 1:
                # Pooled before the norm, which then has a quarter of the work. The empty layer
                # keeps the numbers by which stored weights are named.
                self.layers.extend([WinogradConv2d(width, following, pool=True), nn.Identity()])
            else:
                self.layers.append(WinogradConv2d(width, following))
            self.layers.extend([nn.BatchNorm2d(following), nn.ReLU(inplace=True)])

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = self.layers(images)
        # In this order the gradient has its channels last too, as the layers' kernels want it.
        return maps.permute(0, 2, 3, 1).mean((1, 2))

    def features(self, rows: Tensor) -> Tensor:
        """(n, 2 * width): the upper and the lower half of the last maps, pooled apart."""
        maps = self.layers(rows)
        half = (maps.shape[2] + 1) // 2
        return torch.cat([maps[:, :, :half].mean((2, 3)), maps[:, :, -half:].mean((2, 3))], dim=1)


class ConvNetBackbone(Backbone):
    """A small convolutional network for a CPU. By default it sees images at 16 to 32 pixels."""

    weight_count = 1e6
    bytes_per_pixel = 400

    kind: Literal["convnet"] = "convnet"
    widths: tuple[PositiveInt, ...] = Field((32, 64, 128, 256), min_length=1)
    """The channels of each layer."""

    @property
    def feature_width(self) -> int:
        return 2 * self.widths[-1]

    @property
    def side_step(self) -> int:
        return 1

    def usual_side(self, stored: int) -> int:
        return min(max(stored, SIDES[0]), SIDES[1])

    def build(self, shape: tuple[int, ...], *, terms: bool = False) -> FeatureNet:
        return ConvNet(shape[0], self.widths)
