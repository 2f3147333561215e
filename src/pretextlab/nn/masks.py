"""Which part of an image is hidden. Plain NumPy, shared by the views and the torch code."""

from dataclasses import dataclass, field
from typing import TypedDict, Unpack

import numpy as np

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.seeds import generator

MID_GREY = 128
# JPEG's YCbCr: grey = rgb @ LUMA, and (Cb, Cr) = rgb @ CHROMA + 0.5.
LUMA = np.array([[0.299], [0.587], [0.114]], dtype=np.float32)
CHROMA = np.array([[-0.168736, 0.5], [-0.331264, -0.418688], [0.5, -0.081312]], dtype=np.float32)

_HALVES = {
    "top": (0, 0.5, 0, 1),
    "bottom": (0.5, 1, 0, 1),
    "left": (0, 1, 0, 0.5),
    "right": (0, 1, 0.5, 1),
}


class MaskOptions(TypedDict, total=False):
    """The settings of an image view. Each kind has only its own; see docs/reference/spec.md."""

    size: float
    hide: str
    grid: int
    fraction: float
    noise: float
    top: float
    bottom: float
    left: float
    right: float


@dataclass(frozen=True, eq=False)
class Mask:
    """What a view of this `kind` hides in images of one `shape`, (height, width, channels)."""

    kind: str
    shape: tuple[int, int, int]
    hidden: Array
    """(height, width) booleans. All false for `color` and `denoise`, which hide no pixel."""
    options: MaskOptions = field(default_factory=MaskOptions)

    @property
    def hides_places(self) -> bool:
        return self.kind not in ("color", "denoise")

    def target_box(self) -> tuple[slice, slice]:
        """The rows and columns that hold everything a network may be asked to predict."""
        if not self.hides_places or self.kind in ("random_blocks", "stripes"):
            return slice(0, self.shape[0]), slice(0, self.shape[1])
        rows, columns = np.nonzero(self.hidden)
        return (
            slice(int(rows.min()), int(rows.max()) + 1),
            slice(int(columns.min()), int(columns.max()) + 1),
        )


def make_mask(
    kind: str, shape: tuple[int, int, int], seed: int = 0, **options: Unpack[MaskOptions]
) -> Mask:
    """The mask of a view. Raises InputError if it would hide every pixel, or none."""
    height, width, channels = shape
    if kind == "color" and channels != 3:
        raise InputError(
            "The view `color` needs colour images, and these are grey. "
            "Set source.color=rgb, or choose another view."
        )
    mask = Mask(kind, shape, _hidden(kind, height, width, seed, options), options)
    if mask.hides_places and (mask.hidden.all() or not mask.hidden.any()):
        amount = "every" if mask.hidden.all() else "no"
        raise InputError(
            f"The view `{kind}` with {options} hides {amount} pixel of a {height} x {width} image. "
            "Change its settings so that a part is hidden and a part stays visible."
        )
    return mask


def block_numbers(height: int, width: int, grid: int) -> Array:
    """The block that each pixel lies in, (height, width)."""
    rows, columns = np.arange(height) * grid // height, np.arange(width) * grid // width
    return rows[:, None] * grid + columns


def hidden_block_count(grid: int, fraction: float) -> int:
    return min(max(round(fraction * grid**2), 1), grid**2 - 1)


def _hidden(kind: str, height: int, width: int, seed: int, options: MaskOptions) -> Array:
    hidden = np.zeros((height, width), dtype=bool)
    if kind == "stripes":
        parity, direction = options["hide"].split("_")
        lines = hidden if direction == "rows" else hidden.T
        lines[int(parity == "odd") :: 2] = True
    elif kind == "random_blocks":
        grid = options["grid"]
        if grid > min(height, width):
            raise InputError(
                f"The view `random_blocks` cannot cut a {height} x {width} image into "
                f"{grid} x {grid} blocks. Set its `grid` to {min(height, width)} or less."
            )
        order = generator(seed, "blocks").permutation(grid**2)
        chosen = order[: hidden_block_count(grid, options["fraction"])]
        hidden = np.isin(block_numbers(height, width, grid), chosen)
    elif kind in ("center", "half", "box"):
        top, bottom, left, right = _edges(kind, options)
        rows = slice(round(top * height), round(bottom * height))
        hidden[rows, round(left * width) : round(right * width)] = True
    return hidden


def _edges(kind: str, options: MaskOptions) -> tuple[float, float, float, float]:
    """The hidden rectangle's top, bottom, left and right, as shares of the image's sides."""
    if kind == "center":
        margin = (1 - options["size"]) / 2
        return margin, 1 - margin, margin, 1 - margin
    if kind == "half":
        return _HALVES[options["hide"]]
    return options["top"], options["bottom"], options["left"], options["right"]
