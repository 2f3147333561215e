"""Reads further images in the way that a dataset's were read."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from pretextlab.errors import InputError
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.images.decode import (
    Decoder,
    UnreadableError,
    decode_parts,
    describe_unreadable,
)
from pretextlab.sources.images.files import open_files

log = logging.getLogger(__name__)


def read_new_images(path: Path | str, info: DatasetInfo) -> Iterator[pa.Table]:
    """The images of a folder, an archive or one file in order of name, a part at a time."""
    unreadable: dict[str, str] = {}
    with open_files(Path(path)) as files:
        for _, rows in decode_parts(files, files.images, Decoder.of(info), unreadable):
            yield rows
    named = describe_unreadable(unreadable)
    if len(unreadable) == len(files.images):
        raise InputError(f"{path} holds no readable image: {named}. Repair or replace them.")
    if unreadable:
        log.warning("%d unreadable images of %s were left out: %s.", len(unreadable), path, named)


def image_rows(images: Iterable[Any], info: DatasetInfo) -> pa.Table:
    """A row for each path, encoded file, Pillow image or array. None is left out."""
    decoder, names, pixels = Decoder.of(info), [], []
    for position, image in enumerate(images):
        is_path = isinstance(image, str | os.PathLike)
        names.append(os.fspath(image) if is_path else str(position))
        place = names[-1] if is_path else f"Image {position}"
        try:
            if is_path or isinstance(image, bytes | bytearray):
                encoded = Path(image).read_bytes() if is_path else bytes(image)
                pixels.append(decoder.from_bytes(encoded, place))
            else:
                opened = image if isinstance(image, Image.Image) else _from_array(image, place)
                pixels.append(decoder.from_image(opened, place))
        except (UnreadableError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{place} cannot be read ({cause}). Give an image file.") from None
    return decoder.table(names, pixels)


def _from_array(image: Any, place: str) -> Image.Image:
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
