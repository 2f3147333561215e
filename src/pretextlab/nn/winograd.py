"""3x3 convolutions by Winograd's method (Lavin and Gray 2016), to train faster on a CPU.

A tile of m x m outputs takes (m + 2)^2 products for each pair of channels, in place of 9 m^2.
Tiles and kernels are transformed, multiplied and transformed back, all by matrix products.
"""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from pretextlab.arrays import Array

# Where the polynomials are evaluated, besides infinity. More points would lose precision.
POINTS = (0, 1, -1, 2, -0.5, 0.5, -2)
# Outside these limits, the transforms cost more than the products that they save.
MIN_CHANNELS, MIN_TILES, MAX_THREADS = 20, 64, 4
# A thread's tiles at a time: enough to repay reading the kernels, and few enough to stay in cache.
CHUNK_TILES = 256


class WinogradConv2d(nn.Conv2d):
    """A 3x3 convolution with padding 1 and no bias. With `pool`, a 2x2 max pooling follows it.

    It is torch's own convolution, except while it trains on small maps in float32 on a CPU.
    """

    def __init__(self, channels: int, width: int, stride: int = 1, *, pool: bool = False) -> None:
        super().__init__(channels, width, 3, stride, 1, bias=False)
        self.pool = pool

    def forward(self, maps: Tensor) -> Tensor:
        if self.training and not torch.compiler.is_compiling() and self._gains(maps):
            return convolve(maps, self.weight, pool=self.pool)
        maps = super().forward(maps)
        return _halved(maps) if self.pool else maps

    def _gains(self, maps: Tensor) -> bool:
        rows, sides = len(maps), maps.shape[2:]
        # The products grow with both numbers of channels, the transforms with their sum and a side.
        channels = self.in_channels * self.out_channels / (self.in_channels + self.out_channels)
        return (
            maps.is_cpu
            and maps.dtype == torch.float32
            and not torch.is_autocast_enabled("cpu")
            and torch.get_num_threads() <= MAX_THREADS
            and self.stride == (1, 1)
            and channels >= MIN_CHANNELS
            and all(1 < side <= channels for side in sides)
            and rows * math.prod(_tiling(side)[1] for side in sides) >= MIN_TILES
        )


def convolve(maps: Tensor, weight: Tensor, *, pool: bool = False) -> Tensor:
    """Maps (n, c, h, w) and kernels (k, c, 3, 3) -> (n, k, h, w), with channels last in memory.

    With `pool`, the result is the maximum of each 2x2 block, and has half the sides, rounded up.
    """
    _, channels, height, width = maps.shape
    (tall, down), (wide, across) = _tiling(height), _tiling(width)
    (into_h, kernel_h, back_h), (into_w, kernel_w, back_w) = (
        [torch.tensor(matrix, dtype=maps.dtype) for matrix in _transforms(side)]
        for side in (height, width)
    )
    points, outputs = (tall + 2) * (wide + 2), len(weight)
    kernels = torch.kron(kernel_w, kernel_h) @ weight.permute(3, 2, 1, 0).reshape(9, -1)
    kernels = kernels.view(points, channels, outputs)
    # If no block crosses a tile or the edge, pooling goes first and the large maps are never held.
    early = pool and not any(size % 2 for size in (tall, wide, height, width))
    pixels, chunks = maps.permute(0, 2, 3, 1).flatten(1, 2), []
    for chunk in pixels.split(math.ceil(CHUNK_TILES * torch.get_num_threads() / (down * across))):
        # Rows and channels go last, so that each transform is a product from the left.
        values = into_w @ chunk.transpose(0, 1).reshape(height, width, -1)
        values = into_h @ values.view(height, wide + 2, -1).transpose(0, 1)
        values = values.view(points, -1, channels) @ kernels
        values = back_w @ (back_h @ values.view(wide + 2, tall + 2, -1)).flatten(1)
        values = values.view(1, wide, tall, -1)
        if early:
            values = _halved(values.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        tiles = values.view(*values.shape[1:3], down, across, len(chunk), outputs)
        chunks.append(tiles.permute(4, 2, 1, 3, 0, 5))
    whole = torch.cat(chunks).flatten(3, 4).flatten(1, 2)
    sides = (height // 2, width // 2) if early else (height, width)
    if whole.shape[1:3] != sides:
        whole = whole[:, : sides[0], : sides[1]].contiguous()
    whole = whole.permute(0, 3, 1, 2)
    return _halved(whole) if pool and not early else whole


def _halved(maps: Tensor) -> Tensor:
    return max_pool2d(maps, 2, ceil_mode=True)


def _tiling(side: int) -> tuple[int, int]:
    """The size and the number of the tiles that cover `side` with the fewest products."""
    size = min(range(2, len(POINTS)), key=lambda size: math.ceil(side / size) * (size + 2))
    return size, math.ceil(side / size)


@cache
def _transforms(side: int) -> tuple[Array, Array, Array]:
    """Toom-Cook's matrices along one side, for t tiles of size m, at p = m + 2 points.

    They transform the whole side (p * t, side), a kernel (p, 3), and a tile's products back (m, p).
    """
    size, count = _tiling(side)

    def evaluation(terms: int) -> Array:
        powers = np.vander(POINTS[: size + 1], terms, increasing=True)
        return np.vstack([powers, np.eye(terms)[-1]])

    padded = np.zeros((size + 2, count, count * size + 2))
    for tile in range(count):
        padded[:, tile, tile * size :][:, : size + 2] = np.linalg.inv(evaluation(size + 2)).T
    return padded[:, :, 1 : side + 1].reshape(-1, side), evaluation(3), evaluation(size).T.copy()
