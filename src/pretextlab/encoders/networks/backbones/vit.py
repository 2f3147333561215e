"""A vision transformer (Dosovitskiy et al. 2021), with fixed positions and no class token."""

from typing import ClassVar, Literal, Self

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from pretextlab.encoders.networks.backbones.base import Backbone, FeatureNet
from pretextlab.errors import InputError
from pretextlab.parts.overlay import Document

# By default, the longer side of an image has a number of patches within these limits.
PATCHES = (4, 14)
# The slowest of the waves that encode a position turns by a radian in about so many patches.
LONGEST_WAVE = 100


class TransformerBlock(nn.Module):
    """Self-attention and a perceptron, each after a norm, on tokens (n, count, width)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.perceptron = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        by_head = self.project(tokens).unflatten(2, (3, self.heads, -1))
        queries, keys, values = (one.transpose(1, 2) for one in by_head.unbind(2))
        attended = scaled_dot_product_attention(queries, keys, values)
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        changed: Tensor = tokens + self.perceptron(tokens)
        return changed


def transformer(width: int, depth: int, heads: int) -> nn.Sequential:
    """`depth` blocks and a last norm."""
    blocks = (TransformerBlock(width, heads) for _ in range(depth))
    return nn.Sequential(*blocks, nn.LayerNorm(width))


class VisionTransformer(FeatureNet):
    """Images (n, c, h, w) -> (n, width), the mean of the patches' tokens.

    It takes any sides that are multiples of `patch`. `shape` is that of a whole image.
    """

    def __init__(
        self, shape: tuple[int, ...], patch: int, width: int, depth: int, heads: int
    ) -> None:
        super().__init__()
        self.shape, self.patch, self.width = shape, patch, width
        self.embedding = nn.Linear(shape[0] * patch**2, width)
        self.blocks = transformer(width, depth, heads)

    def forward(self, images: Tensor) -> Tensor:
        return self.encode(self.patches(images), self.positions(images, self.width)).mean(1)

    def patches(self, images: Tensor) -> Tensor:
        """(n, count, patch * patch * c): the pixels of each patch, row by row."""
        if any(side % self.patch for side in images.shape[2:]):
            raise InputError(
                f"`vit` cannot cut {images.shape[2]} x {images.shape[3]} pixels into patches of "
                f"{self.patch}. Make each side of a view a multiple of `backbone.patch`."
            )
        grid: Tensor = images.unflatten(3, (-1, self.patch)).unflatten(2, (-1, self.patch))
        return grid.permute(0, 2, 4, 3, 5, 1).flatten(3).flatten(1, 2)

    def positions(self, images: Tensor, width: int) -> Tensor:
        """(count, width): the sines and cosines of each patch's row and column.

        A smaller view spans the same range of positions as a whole image.
        """
        centres = [
            (torch.arange(side // self.patch, device=images.device) + 0.5) * whole / side
            for side, whole in zip(images.shape[2:], self.shape[1:], strict=True)
        ]
        places = torch.stack(torch.meshgrid(centres, indexing="ij"), dim=2).view(-1, 2, 1)
        waves = torch.arange(width // 4, device=images.device)
        angles = places * LONGEST_WAVE ** (-waves / len(waves))
        return torch.cat([angles.sin(), angles.cos()], dim=2).flatten(1)

    def encode(self, patches: Tensor, positions: Tensor) -> Tensor:
        """Tokens (n, count, width), from any of the `patches` and the `positions` of those."""
        tokens: Tensor = self.blocks(self.embedding(patches) + positions)
        return tokens


class VitBackbone(Backbone):
    """A vision transformer, by default a tiny one for a CPU and images of 32 pixels."""

    defaults: ClassVar[Document] = {"optimizer": {"learning_rate": 0.001, "warm_up": 0.1}}

    kind: Literal["vit"] = "vit"
    patch: PositiveInt = 4
    """A patch's side in pixels. Without `size`, an image's longer side has 4 to 14 patches."""
    width: PositiveInt = 96
    """The width of a token. ViT-Ti has 192, ViT-S 384 and ViT-B 768."""
    depth: PositiveInt = 4
    """The number of blocks. Those three have 12."""
    heads: PositiveInt = 3
    """The number of attention heads. Those three have 3, 6 and 12."""

    @model_validator(mode="after")
    def _width_divides(self) -> Self:
        if self.width % 4 or self.width % self.heads:
            raise ValueError(f"`width` must be a multiple of 4, and of the {self.heads} `heads`")
        return self

    @property
    def weight_count(self) -> float:  # type: ignore[override]
        return 12 * self.depth * self.width**2

    @property
    def bytes_per_pixel(self) -> float:  # type: ignore[override]
        # A block keeps about 20 times its input for the gradient, in float32.
        return 80 * self.depth * self.width / self.patch**2

    @property
    def feature_width(self) -> int:
        return self.width

    @property
    def side_step(self) -> int:
        return self.patch

    def usual_side(self, stored: int) -> int:
        return min(max(stored, PATCHES[0] * self.patch), PATCHES[1] * self.patch)

    def build(self, shape: tuple[int, ...], *, terms: bool = False) -> FeatureNet:
        return VisionTransformer(shape, self.patch, self.width, self.depth, self.heads)
