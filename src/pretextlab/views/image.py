"""Images as flat X1 and X2, scaled to [0, 1]."""

import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.seeds import generator
from pretextlab.sources.dataset import PIXELS, Dataset
from pretextlab.spec.images import ImageViews
from pretextlab.state import State
from pretextlab.views.base import Sample
from pretextlab.views.masks import CHROMA, LUMA, MID_GREY, Mask, make_mask


def pixels_of(rows: pa.Table, shape: tuple[int, int, int]) -> Array:
    """The images of `rows` as (n, height, width, channels) in uint8."""
    size = shape[0] * shape[1] * shape[2]
    images = np.empty((rows.num_rows, size), dtype=np.uint8)
    start = 0
    for chunk in rows[PIXELS].chunks:
        if len(chunk):
            fixed = chunk.cast(pa.binary(size))
            flat = np.frombuffer(
                fixed.buffers()[1], np.uint8, len(fixed) * size, fixed.offset * size
            )
            images[start : start + len(fixed)] = flat.reshape(-1, size)
            start += len(fixed)
    return images.reshape(-1, *shape)


@dataclass(frozen=True)
class ImageView:
    mask: Mask
    seed: int

    def images(self, rows: pa.Table) -> Array:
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
        return State("image", {**settings, "seed": self.seed}, {"hidden": mask.hidden})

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


def fit_image_view(spec: ImageViews, dataset: Dataset, seed: int) -> ImageView:
    if dataset.info.image_shape is None:
        raise InputError(
            f"The view `{spec.kind}` cuts images, and {dataset.info.title} holds none. "
            f"Choose a view for {dataset.info.modality} data."
        )
    height, width, channels = dataset.info.image_shape
    options = spec.model_dump(exclude={"kind"})
    return ImageView(make_mask(spec.kind, (height, width, channels), seed, **options), seed)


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
