"""From an image file of any mode and size to the bytes that a dataset stores."""

import io
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image, ImageOps, UnidentifiedImageError

from pretextlab.errors import InputError
from pretextlab.sources.dataset import NAME, PIXELS, DatasetInfo
from pretextlab.sources.images.files import Files

PART_BYTES = 4 * 2**20
# Named, because Pillow would hand PostScript under any file name to an outside program.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")


class UnreadableError(Exception):
    """The message is the cause."""


@dataclass(frozen=True)
class Decoder:
    height: int
    width: int
    channels: int
    resize: str = "stretch"
    max_pixels: int = 50_000_000

    @classmethod
    def of(cls, info: DatasetInfo) -> "Decoder":
        assert info.image_shape is not None
        height, width, channels = info.image_shape
        options = {key: info.reader[key] for key in ("resize", "max_pixels") if key in info.reader}
        return cls(height, width, channels, **options)

    @property
    def row_bytes(self) -> int:
        return self.height * self.width * self.channels

    def from_bytes(self, encoded: bytes, place: str) -> bytes:
        Image.init()
        try:
            formats = [name for name in FORMATS if name in Image.OPEN]
            with Image.open(io.BytesIO(encoded), formats=formats) as image:
                self._check_size(image.width * image.height, place)
                # A large JPEG decodes several times faster at a fraction of its size.
                image.draft(None, (4 * max(self.height, self.width),) * 2)
                return self.from_image(image, place)
        except Image.DecompressionBombError:
            raise self._too_large(place, "far more") from None
        except UnidentifiedImageError:
            raise UnreadableError("not a known image format" if encoded else "empty") from None
        except InputError:
            raise
        except (OSError, ValueError, SyntaxError, EOFError) as error:
            raise UnreadableError(str(error)) from None

    def from_image(self, image: Image.Image, place: str) -> bytes:
        self._check_size(image.width * image.height, place)
        upright = _in_eight_bits(ImageOps.exif_transpose(image))
        if upright.has_transparency_data:
            paper = Image.new("RGBA", upright.size, "white")
            upright = Image.alpha_composite(paper, upright.convert("RGBA"))
        plain = upright.convert("L" if self.channels == 1 else "RGB")
        size, method = (self.width, self.height), Image.Resampling.BICUBIC
        if self.resize == "crop":
            return ImageOps.fit(plain, size, method).tobytes()
        return plain.resize(size, method).tobytes()

    def table(self, names: Sequence[str], images: Sequence[bytes]) -> pa.Table:
        # A file name may hold bytes that are no UTF-8.
        text = [name.encode(errors="backslashreplace").decode() for name in names]
        pixels = pa.array(images, pa.binary(self.row_bytes))
        return pa.table({NAME: pa.array(text, pa.string()), PIXELS: pixels})

    def _check_size(self, pixels: int, place: str) -> None:
        if pixels > self.max_pixels:
            raise self._too_large(place, f"{pixels:,}")

    def _too_large(self, place: str, pixels: str) -> InputError:
        return InputError(
            f"{place}: the limit is {self.max_pixels:,} pixels, and this image has {pixels}. "
            "Shrink or remove it, or raise `source.max_pixels`."
        )


def decode_parts(
    files: Files, names: Sequence[str], decoder: Decoder, unreadable: dict[str, str]
) -> Iterator[tuple[list[str], pa.Table]]:
    """The readable images in order, a part at a time. The others go into `unreadable`."""

    def decode(name: str) -> bytes | UnreadableError:
        try:
            encoded = files.read(name)
        except Exception as error:  # Each archive codec has errors of its own.
            return UnreadableError(getattr(error, "strerror", None) or str(error))
        try:
            return decoder.from_bytes(encoded, f"{files.path}: {name}")
        except UnreadableError as error:
            return error.with_traceback(None)

    rows = max(PART_BYTES // decoder.row_bytes, 1)
    # Threads, as Pillow decodes and resizes without the GIL.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        for start in range(0, len(names), rows):
            some, found = names[start : start + rows], {}
            for name, result in zip(some, pool.map(decode, some), strict=True):
                if isinstance(result, bytes):
                    found[name] = result
                else:
                    unreadable[name] = str(result)
            if found:
                yield list(found), decoder.table(list(found), list(found.values()))


def describe_unreadable(unreadable: dict[str, str], limit: int = 20) -> str:
    shown = [f"{name!r} ({cause})" for name, cause in sorted(unreadable.items())[:limit]]
    more = f" and {len(unreadable) - limit} more" if len(unreadable) > limit else ""
    return ", ".join(shown) + more


def _in_eight_bits(image: Image.Image) -> Image.Image:
    # Pillow's own conversion clips at 255, which turns a 16-bit image white.
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    values: Any = np.nan_to_num(np.asarray(image, dtype=np.float32))
    scale = 1 / 257 if image.mode != "F" else 255 if values.max() <= 1 else 1
    return Image.fromarray(np.rint(np.clip(values * scale, 0, 255)).astype(np.uint8))
