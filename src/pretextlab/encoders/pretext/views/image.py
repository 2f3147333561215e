"""Images as flat X1 and X2, scaled to [0, 1]."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from pretextlab.arrays import Array
from pretextlab.encoders.base import Training, Transform, memory_to_read
from pretextlab.encoders.pixels import pixels_of
from pretextlab.encoders.pretext.views.base import FittedView, Sample, View
from pretextlab.errors import InputError
from pretextlab.nn.masks import CHROMA, LUMA, MID_GREY, Mask, make_mask
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.seeds import generator
from pretextlab.sources.dataset import Dataset
from pretextlab.store.state import State

Fraction = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class ImageView(FittedView):
    """Splits images by a mask. `seed` decides the noise of the view `denoise`."""

    mask: Mask
    seed: int

    def images(self, rows: pa.Table) -> Array:
        """Return the rows' images, (n, height, width, channels) in uint8."""
        return pixels_of(rows, self.mask.shape)

    def split(self, rows: pa.Table) -> tuple[Array, Array]:
        images = self.images(rows)
        if self.mask.kind == "denoise":
            return _flat(self._noisy(images)), _flat(_scaled(images))
        if self.mask.kind == "color":
            return self._visible(images), _flat(np.clip(_mixed(images, CHROMA) + 0.5, 0, 1))
        return self._visible(images), _flat(_scaled(images[:, self.mask.hidden]))

    def visible(self, rows: pa.Table) -> Array:
        return self._visible(self.images(rows))

    def whole(self, rows: pa.Table) -> Array:
        return _flat(_scaled(self.images(rows)))

    def samples(self, rows: pa.Table) -> list[tuple[Sample, Sample]]:
        images = self.images(rows)
        if self.mask.kind == "denoise":
            first, second = _bytes(self._noisy(images)), images
        elif self.mask.kind == "color":
            grey = _mixed(images, LUMA)
            first, second = _bytes(grey), _bytes(_scaled(images) - grey + 0.5)
        else:
            first, second = images.copy(), images.copy()
            first[:, self.mask.hidden] = MID_GREY
            second[:, ~self.mask.hidden] = MID_GREY
        return list(zip(first, second, strict=True))

    def state(self) -> State:
        mask = self.mask
        settings = {"view": mask.kind, "shape": list(mask.shape), "options": mask.options}
        return State({**settings, "seed": self.seed}, {"hidden": mask.hidden})

    @classmethod
    def from_state(cls, state: State) -> "ImageView":
        found = state.settings
        mask = Mask(found["view"], tuple(found["shape"]), state.arrays["hidden"], found["options"])
        return cls(mask, found["seed"])

    def _visible(self, images: Array) -> Array:
        if self.mask.kind == "color":
            return _flat(np.clip(_mixed(images, LUMA), 0, 1))
        return _flat(_scaled(images[:, ~self.mask.hidden]))

    def _noisy(self, images: Array) -> Array:
        noisy = _scaled(images)
        for image, target in zip(images, noisy, strict=True):
            # Seeded by content, so that an image gets the same noise in any batch.
            random = generator(self.seed, "noise", zlib.crc32(image.tobytes()))
            target += self.mask.options["noise"] * random.standard_normal(image.shape, np.float32)
        return np.clip(noisy, 0, 1)


class ImageCut(View):
    """A way to cut an image into X1 and X2. `nn.masks` knows each kind's shape."""

    def output_width(self, sizes: Sizes) -> tuple[int, int] | None:
        return self._widths(sizes.image_shape) if sizes.image_shape else None

    def _widths(self, shape: tuple[int, int, int]) -> tuple[int, int]:
        mask = make_mask(self.kind, shape, 0, **self.model_dump(exclude={"kind"}))
        hidden = shape[2] * int(mask.hidden.sum())
        return math.prod(shape) - hidden, hidden

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        self.require_input(training.dataset, "image")
        return fit_image_view(self, training.dataset, training.seed).state()

    def restore(self, state: State, inputs: Sequence[Transform]) -> ImageView:
        return ImageView.from_state(state)


class Center(ImageCut):
    """Predict the centre from the rim."""

    kind: Literal["center"] = "center"
    size: Share = 0.5
    """The side of the hidden centre, as a share of the image's side."""


class Half(ImageCut):
    """Predict one half from the other."""

    kind: Literal["half"] = "half"
    hide: Literal["top", "bottom", "left", "right"] = "bottom"
    """The half that is X2."""


class Stripes(ImageCut):
    """Predict every other row or column from the rest."""

    kind: Literal["stripes"] = "stripes"
    hide: Literal["odd_rows", "even_rows", "odd_columns", "even_columns"] = "odd_rows"
    """The lines that are X2, counted from 0."""


class Box(ImageCut):
    """Predict a rectangle from what lies around it."""

    kind: Literal["box"] = "box"
    top: Fraction = 0.0
    """The upper edge, as a share of the height."""
    bottom: Fraction = 1.0
    """The lower edge, as a share of the height."""
    left: Fraction = 0.0
    """The left edge, as a share of the width."""
    right: Fraction = 1.0
    """The right edge, as a share of the width."""

    @model_validator(mode="after")
    def _has_an_inside(self) -> Self:
        if self.top >= self.bottom or self.left >= self.right:
            raise ValueError("a box needs top < bottom and left < right")
        return self


class RandomBlocks(ImageCut):
    """Predict blocks that the seed picks. A context encoder trains on fresh ones every step."""

    kind: Literal["random_blocks"] = "random_blocks"
    grid: int = Field(8, ge=2)
    """The image is cut into this many blocks along each side."""
    fraction: Share = 0.25
    """The share of the blocks that is hidden."""


class Color(ImageCut):
    """Predict the two colour channels (Cb and Cr) from the grey image."""

    kind: Literal["color"] = "color"

    def _widths(self, shape: tuple[int, int, int]) -> tuple[int, int]:
        return shape[0] * shape[1], 2 * shape[0] * shape[1]


class Denoise(ImageCut):
    """Predict the image from a noisy copy. Downstream, psi is given the clean image."""

    kind: Literal["denoise"] = "denoise"
    noise: float = Field(0.2, gt=0)
    """The standard deviation of the Gaussian noise, where white is 1."""

    def _widths(self, shape: tuple[int, int, int]) -> tuple[int, int]:
        return math.prod(shape), math.prod(shape)


def fit_image_view(spec: ImageCut, dataset: Dataset, seed: int) -> ImageView:
    assert dataset.info.image_shape
    height, width, channels = dataset.info.image_shape
    options = spec.model_dump(exclude={"kind"})
    return ImageView(make_mask(spec.kind, (height, width, channels), seed, **options), seed)


def require_images(view: FittedView, what: str) -> ImageView:
    """Return the view if it is one of images. Otherwise tell the user that `what` needs one."""
    if not isinstance(view, ImageView):
        raise InputError(f"`{what}` works on images only. For other data, use the learner `mlp`.")
    return view


def image_column(view: ImageView, rows: pa.Table) -> tuple[Array]:
    """Return the rows' images as the only column of a network's training data."""
    return (view.images(rows),)


def _scaled(images: Array) -> Array:
    return np.asarray(np.divide(images, 255, dtype=np.float32))


def _mixed(images: Array, weights: Array) -> Array:
    # Not a matrix product, whose rounding depends on the size of the batch.
    scaled = _scaled(images)
    return np.asarray(sum(scaled[..., [channel]] * weights[channel] for channel in range(3)))


def _bytes(images: Array) -> Array:
    return np.asarray(np.rint(np.clip(images, 0, 1) * 255), dtype=np.uint8)


def _flat(images: Array) -> Array:
    return np.ascontiguousarray(images.reshape(len(images), int(np.prod(images.shape[1:]))))
