"""A small convolutional network, for a CPU."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pretextlab.nn.joint.backbones.base import Backbone

WIDTHS = (32, 64, 128, 256)


class ConvNet(Backbone):
    """Images (n, c, h, w) -> (n, widths[-1]). Each stage but the last halves the image."""

    def __init__(self, channels: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.width, self.layers = widths[-1], nn.Sequential()
        for stage, (width, following) in enumerate(pairwise([channels, *widths])):
            kernel, stride = (3, 1) if stage else (4, 2)
            self.layers.append(nn.Conv2d(width, following, kernel, stride, 1, bias=False))
            if 0 < stage < len(widths) - 1:
                # Before the norm, which then has a quarter of the work.
                self.layers.append(nn.MaxPool2d(2, ceil_mode=True))
            self.layers.extend([nn.BatchNorm2d(following), nn.ReLU(inplace=True)])

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = self.layers(images)
        return maps.mean((2, 3))

    def features(self, rows: Tensor) -> Tensor:
        """(n, 2 * width): the upper and the lower half of the last maps, pooled apart."""
        maps = self.layers(rows)
        half = (maps.shape[2] + 1) // 2
        return torch.cat([maps[:, :, :half].mean((2, 3)), maps[:, :, -half:].mean((2, 3))], dim=1)
