"""SimCLR's crops, flips and colour changes, each a matrix product for the whole batch."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from pretextlab.nn.masks import CHROMA, LUMA
from pretextlab.nn.trainable import RandomNumbers

WIDEST_CROP = 4 / 3
# The shares of the images whose colours are changed, and that are turned grey.
JITTERED, GREYED = 0.8, 0.2


class ImageAugmentation(nn.Module):
    """From images (n, c, h, w) to views (n, c, *size), both in [-1, 1].

    A crop keeps between `crop` and all of the area. `color` is SimCLR's strength.
    """

    to_ycbcr: Tensor
    to_rgb: Tensor

    def __init__(self, size: tuple[int, int], crop: float, flip: bool, color: float) -> None:
        super().__init__()
        self.size, self.crop, self.flip, self.color = size, crop, flip, color
        matrix = np.hstack([LUMA, CHROMA]).T
        self.register_buffer("to_ycbcr", torch.tensor(matrix), persistent=False)
        self.register_buffer("to_rgb", torch.tensor(np.linalg.inv(matrix)), persistent=False)

    def forward(self, images: Tensor, draws: RandomNumbers) -> Tensor:
        geometry, colours = draws.uniform(len(images), 11).split([5, 6], dim=1)
        views = random_crops(images, self.size, (self.crop, 1), geometry, flip=self.flip)
        if self.color:
            views = self._recoloured(views, colours)
        return views.clamp_(-1, 1).contiguous(memory_format=torch.channels_last)

    def _recoloured(self, views: Tensor, chance: Tensor) -> Tensor:
        change = (2 * chance[:, :4] - 1) * self.color * (chance[:, 4:5] < JITTERED)
        brightness, contrast, saturation = (1 + 0.8 * change[:, :3]).unbind(1)
        pixels = views.flatten(2)
        grey = pixels.mean(2)
        if views.shape[1] == 3:
            hue, saturation = 0.4 * math.pi * change[:, 3], saturation * (chance[:, 5] >= GREYED)
            cos, sin, zero = saturation * hue.cos(), saturation * hue.sin(), torch.zeros_like(hue)
            # In YCbCr, hue turns the two colour axes and saturation scales them.
            turn = torch.stack([zero + 1, zero, zero, zero, cos, -sin, zero, sin, cos], dim=1)
            pixels = self.to_rgb @ turn.view(-1, 3, 3) @ self.to_ycbcr @ pixels
            grey = grey @ self.to_ycbcr[:1].T
        # Brightness scales the distance from black, which is -1.
        gain, offset = brightness * contrast, brightness * (1 + (1 - contrast) * grey[:, 0]) - 1
        return torch.addcmul(offset[:, None, None], gain[:, None, None], pixels).view_as(views)


def random_crops(
    images: Tensor,
    size: tuple[int, int],
    areas: tuple[float, float],
    chance: Tensor,
    *,
    flip: bool = False,
) -> Tensor:
    """Crop images (n, c, h, w) to a share of their area within `areas`, and resize to `size`.

    `chance` (n, 5) holds uniform random numbers. With `flip`, half of the crops are mirrored.
    """
    area, aspect, down, across, mirror = chance.unbind(1)
    least, most = areas
    # A crop that is not square cannot be as large. Favouring large crops instead costs accuracy.
    aspect = max(least, 1 / WIDEST_CROP) ** (1 - 2 * aspect)
    area = least + (torch.minimum(aspect, 1 / aspect).clamp(max=most) - least) * area
    rows = _resampling(images.shape[2], size[0], (area / aspect).sqrt(), down)
    columns = _resampling(images.shape[3], size[1], (area * aspect).sqrt(), across)
    if flip:
        columns = torch.where(mirror[:, None, None] < 0.5, columns.flip(1), columns)
    pixels = images.permute(0, 2, 3, 1)
    shorter = (rows @ pixels.flatten(2)).unflatten(2, pixels.shape[2:])
    lines: Tensor = shorter.permute(0, 3, 1, 2).flatten(1, 2)
    return (lines @ columns.mT).view(len(images), -1, *size)


def _resampling(old: int, new: int, share: Tensor, place: Tensor) -> Tensor:
    """Matrices (n, new, old) that crop one side to whole pixels and resize it, antialiased.

    Each crop keeps `share` (n,) of the side. `place` (n,), from 0 to below 1, says where.
    """
    length = (share * old).round().clamp(min=1)
    start = (place * (old - length + 1)).floor()
    step = (length / new)[:, None, None]
    places = torch.arange(max(old, new), device=share.device) + 0.5
    centres = start[:, None, None] + step * places[:new, None]
    weights = (places[:old] - centres).abs_().div_(-step.clamp(min=1)).add_(1).relu_()
    return weights.div_(weights.sum(2, keepdim=True))
