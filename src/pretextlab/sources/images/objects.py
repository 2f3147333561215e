"""Images that are Python objects: paths, encoded bytes, Pillow images, arrays or base64 text."""

import base64
import io
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image, ImageOps

from pretextlab.errors import InputError
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.images.decode import ImageDecoder, UnreadableError, in_eight_bits, suffix_of
from pretextlab.sources.images.files import is_image

_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")


def image_rows(images: object, info: DatasetInfo, from_request: bool = False) -> pa.Table:
    """NAME and PIXELS for one image, a sequence of them, or a table with a column of them.

    In a request to a served model, a string is base64 and no path is ever opened. There an
    unreadable image gets null as its pixels, so that it fails no other, unless none is readable.
    """
    decoder, names, errors = ImageDecoder.of(info), [], []
    pixels: list[bytes | None] = []
    for position, given in enumerate(_each_image(images, info)):
        path = None if from_request else path_of(given)
        names.append(path or str(position))
        try:
            pixels.append(_decoded(given, path or f"Image {position}", decoder, from_request))
        except InputError as error:
            if not from_request:
                raise
            errors.append(error)
            pixels.append(None)
    if errors and not any(pixels):
        raise errors[0]
    return decoder.table(names, pixels)


def _decoded(given: object, place: str, decoder: ImageDecoder, from_request: bool) -> bytes:
    image = _from_request(given, place) if from_request else _loaded(given, place)
    try:
        if isinstance(image, bytes):
            return decoder.from_bytes(image, place)
        return decoder.from_image(image, place)
    except (UnreadableError, OSError) as error:
        raise InputError(f"{place} cannot be read ({error}). Give an image file.") from None


def encoded_image(given: object, place: str) -> bytes:
    """The content of an image file, which decodes to what the object itself would."""
    image = _loaded(given, place)
    if isinstance(image, bytes):
        return image
    upright, file = in_eight_bits(ImageOps.exif_transpose(image)), io.BytesIO()
    if upright.mode not in _PNG_MODES:
        upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
    upright.save(file, "PNG", compress_level=1)
    return file.getvalue()


def looks_like_image(value: object) -> bool:
    """Whether `value` is in one of the forms that an image may take, without decoding it."""
    if isinstance(value, Mapping):
        return value.keys() == {"bytes", "path"}
    if isinstance(value, str):
        return is_image(value) and os.path.isfile(value)  # noqa: PTH113 (Path raises on long text)
    if isinstance(value, bytes | bytearray):
        return suffix_of(bytes(value)) is not None
    return isinstance(value, Image.Image | os.PathLike) or getattr(value, "ndim", 0) in (2, 3)


def path_of(given: object) -> str | None:
    """The path of an image that is given as one, or as a dict of `bytes` and `path`."""
    path = given.get("path") if isinstance(given, Mapping) else given
    return str(path) if isinstance(path, str | os.PathLike) else None


def _each_image(images: Any, info: DatasetInfo) -> Iterable[object]:
    """The column of images in a DataFrame, an Arrow table or a dict, or else `images` itself."""
    if isinstance(images, pa.Table):
        images = images.to_pydict()
    if hasattr(images, "keys") and getattr(images, "ndim", 2) == 2 and "bytes" not in images:
        names = list(images.keys())
        wanted = [name for name in (info.images.column, "image") if name in names] or names
        if len(wanted) != 1 and "image" not in wanted:
            raise InputError(f"The given data has {len(names)} columns. Call the images' `image`.")
        images = images[wanted[0]]
    is_one = isinstance(images, str | bytes | os.PathLike | Image.Image | Mapping)
    return [images] if is_one else images


def _loaded(given: object, place: str) -> bytes | Image.Image:
    if isinstance(given, Mapping):  # As Hugging Face's datasets hold an image.
        given = given.get("bytes") or given.get("path")
    if isinstance(given, str | os.PathLike):
        try:
            return Path(given).expanduser().read_bytes()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"{place:.200} cannot be read ({cause}). Give an image file."
            ) from None
    if isinstance(given, bytes | bytearray | memoryview):
        return bytes(given)
    return given if isinstance(given, Image.Image) else _from_array(given, place)


def _from_request(given: object, place: str) -> bytes | Image.Image:
    given = given.get("bytes") if isinstance(given, Mapping) else given
    if given is not None and not isinstance(given, str | os.PathLike | Mapping):
        return _loaded(given, place)
    try:
        content = base64.b64decode(re.sub(r"^data:[\w/+.-]*;base64,|\s", "", str(given)))
    except ValueError:
        content = b""
    if suffix_of(content) is None:
        raise InputError(f"{place} is not an image file in base64. Send its content, not its path.")
    return content


def _from_array(image: object, place: str) -> Image.Image:
    array = np.asarray(image)
    array = array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array
    if not (array.size and (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4)))):
        raise InputError(
            f"{place} has the shape {array.shape}. Give (height, width), or (height, width, "
            "channels) with 1, 3 or 4 channels."
        )
    white = {"f": 1, "b": 1, "i": 255, "u": 65535 if array.dtype == np.uint16 else 255}
    kind = array.dtype.kind
    if kind not in white or not (array.min() >= 0 and array.max() <= white[kind]):
        raise InputError(
            f"{place} holds {array.dtype} values that are no pixels. Give whole numbers from 0 "
            "to 255, uint16, or floats from 0 to 1."
        )
    return Image.fromarray(np.rint(array * (255 / white[kind])).astype(np.uint8))
