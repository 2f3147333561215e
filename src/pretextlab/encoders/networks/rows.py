"""The form in which rows reach a network."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor
from torch.nn.functional import interpolate

from pretextlab.arrays import Array

Form = Literal["images", "dense", "sparse", "tokens"]
Size = tuple[int, int]  # (height, width)


@dataclass(frozen=True)
class RowFormat:
    """What an augmentation is built for."""

    form: Form
    size: Size = (0, 0)
    """The size at which the backbone sees a whole image."""
    side_step: int | None = None
    """The backbone also takes smaller images, whose sides are multiples of this. None if not."""
    sample: Array | None = None
    """For dense features, some training rows (m, d)."""

    def scaled(self, share: float) -> Size:
        """`share` of each side of `size`, or the nearest size that the backbone takes."""
        if not (step := self.side_step):
            return self.size
        height, width = (max(round(share * side / step), 1) * step for side in self.size)
        return height, width


def resized(images: Tensor, size: Size) -> Tensor:
    """Images (n, c, h, w) as (n, c, *size)."""
    if images.shape[2:] == size:
        return images
    smaller: Tensor = interpolate(images, size, mode="bilinear", antialias=True)
    return smaller


def described(value: object) -> str:
    """What a part was given or returned, for a message."""
    if isinstance(value, Tensor):
        dtype = str(value.dtype).removeprefix("torch.")
        return f"a tensor {tuple(value.shape)}" + ("" if dtype == "float32" else f" of {dtype}")
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(described, value[:8]))}]"
    return "None" if value is None else f"an object of type {type(value).__name__}"
