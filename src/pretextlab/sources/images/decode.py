"""From an image file of any mode and size to the bytes that a dataset stores."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image, ImageOps, UnidentifiedImageError

from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.sources.dataset import NAME, PIXELS, DatasetInfo
from pretextlab.sources.images.files import Files
from pretextlab.sources.images.names import name_cells

PART_BYTES = 4 * 2**20
MOST_IN_A_PIECE = 512
# Named, because Pillow would hand PostScript under any file name to an outside program.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
# An image's name, with its bytes (encoded or decoded) or the reason why there are none.
NamedImage = tuple[str, bytes | str]


class UnreadableError(Exception):
    """An image cannot be decoded. The message says why."""


@dataclass(frozen=True)
class ImageDecoder:
    """Gives every image one shape, as height * width * channels bytes in that order."""

    height: int
    width: int
    channels: int
    resize: str = "stretch"
    max_pixels: int = 50_000_000

    @classmethod
    def of(cls, info: DatasetInfo) -> "ImageDecoder":
        """The decoder that read the dataset which `info` describes."""
        assert info.image_shape is not None
        height, width, channels = info.image_shape
        return cls(height, width, channels, info.images.resize, info.images.max_pixels)

    @property
    def row_bytes(self) -> int:
        return self.height * self.width * self.channels

    @property
    def part_rows(self) -> int:
        return max(PART_BYTES // self.row_bytes, 1)

    def from_bytes(self, encoded: bytes, place: str) -> bytes:
        """Decode a file's content, or raise UnreadableError. `place` names it in messages."""
        try:
            with opened(encoded) as image:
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
        """Turn the image upright, lay it over white, and resize it."""
        self._check_size(image.width * image.height, place)
        upright = in_eight_bits(ImageOps.exif_transpose(image))
        if upright.has_transparency_data:
            paper = Image.new("RGBA", upright.size, "white")
            upright = Image.alpha_composite(paper, upright.convert("RGBA"))
        plain = upright.convert("L" if self.channels == 1 else "RGB")
        size, method = (self.width, self.height), Image.Resampling.BICUBIC
        if self.resize == "crop":
            return ImageOps.fit(plain, size, method).tobytes()
        return plain.resize(size, method).tobytes()

    def table(self, names: Sequence[str], images: Sequence[bytes | None]) -> pa.Table:
        """The columns NAME and PIXELS."""
        pixels = pa.array(images, pa.binary(self.row_bytes))
        return pa.table({NAME: name_cells(names), PIXELS: pixels})

    def table_of(self, decoded: Sequence[NamedImage]) -> tuple[pa.Table, dict[str, str]]:
        """NAME and PIXELS, with null for each unreadable image, and the reasons by name."""
        pixels = [found if isinstance(found, bytes) else None for _, found in decoded]
        unreadable = {name: cause for name, cause in decoded if isinstance(cause, str)}
        return self.table([name for name, _ in decoded], pixels), unreadable

    def _check_size(self, pixels: int, place: str) -> None:
        if pixels > self.max_pixels:
            raise self._too_large(place, f"{pixels:,}")

    def _too_large(self, place: str, pixels: str) -> InputError:
        return InputError(
            f"{place}: the limit is {self.max_pixels:,} pixels, and this image has {pixels}. "
            "Shrink or remove it, or raise `source.max_pixels`."
        )


def opened(encoded: bytes) -> Image.Image:
    Image.init()
    return Image.open(io.BytesIO(encoded), formats=[name for name in FORMATS if name in Image.OPEN])


def suffix_of(encoded: bytes) -> str | None:
    """The suffix of the image's format, such as .png, or None if the bytes are no image."""
    try:
        with opened(encoded) as image:
            return f".{image.format}".lower().replace("mpo", "jpeg")
    except Image.DecompressionBombError:
        return ".image"
    except (OSError, ValueError, SyntaxError, EOFError):
        return None


def decode_images(
    files: Files, names: Sequence[str], decoder: ImageDecoder, backend: Backend
) -> Iterator[NamedImage]:
    """Each image's pixels, in order. `backend` decodes a few pieces ahead."""
    pieces = encoded_pieces(files, names, decoder)
    return chain.from_iterable(backend.map(partial(decode_piece, decoder, files.path), pieces))


def encoded_pieces(
    files: Files, names: Sequence[str], decoder: ImageDecoder
) -> Iterator[list[NamedImage]]:
    """The files' bytes in pieces of bounded size, so that a worker need not see the files."""
    piece: list[NamedImage] = []
    size = 0
    for name in names:
        try:
            piece.append((name, files.read(name)))
        except Exception as error:  # Each archive codec has errors of its own.
            piece.append((name, getattr(error, "strerror", None) or str(error)))
        size += len(piece[-1][1])
        if size >= PART_BYTES or len(piece) == min(decoder.part_rows, MOST_IN_A_PIECE):
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


def decode_piece(decoder: ImageDecoder, path: Path, piece: list[NamedImage]) -> list[NamedImage]:
    def decode(name: str, encoded: bytes | str) -> bytes | str:
        if isinstance(encoded, str):
            return encoded
        try:
            return decoder.from_bytes(encoded, f"{path}: {name}")
        except UnreadableError as error:
            return str(error)

    return [(name, decode(name, encoded)) for name, encoded in piece]


def describe_unreadable(unreadable: dict[str, str], limit: int = 20) -> str:
    shown = [f"{name!r} ({cause})" for name, cause in sorted(unreadable.items())[:limit]]
    more = f" and {len(unreadable) - limit} more" if len(unreadable) > limit else ""
    return ", ".join(shown) + more


def in_eight_bits(image: Image.Image) -> Image.Image:
    """Scale an image of 16 bits or of floats to 0..255. Any other is returned as it is."""
    # Pillow's own conversion clips at 255, which turns a 16-bit image white.
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    scale = 1 / 257 if image.mode != "F" else 255 if values.max() <= 1 else 1
    return Image.fromarray(np.rint(np.clip(values * scale, 0, 255)).astype(np.uint8))
