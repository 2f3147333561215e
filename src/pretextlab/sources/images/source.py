"""The image sources that a spec can name. The readers are imported late, for a quick start."""

from pathlib import Path
from typing import Literal

from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.execution.local import LOCAL
from pretextlab.sources.base import Reader
from pretextlab.sources.download import RemoteFile, fetch
from pretextlab.sources.images.settings import ImageSettings

_ARCHIVE = "faces_aligned_small_mirrored_co_aligned_cropped_cleaned.tar.gz"
YEARBOOK = RemoteFile(
    url=f"https://www.dropbox.com/s/ubjjoo0b2wz4vgz/{_ARCHIVE}?dl=1",
    file_name=_ARCHIVE,
    checksum="md5:ab853c17ca6630c191457ff1fb16c1a4",
)


class _ImageReader(ImageSettings):
    def files(self) -> list[Path]:
        with importing:
            from pretextlab.sources.images.ingest import input_files

        return input_files(self)

    def write(self, folder: Path, seed: int, backend: Backend = LOCAL) -> None:
        with importing:
            from pretextlab.sources.images.ingest import ingest_images

        ingest_images(self, folder, seed, backend)


class Images(_ImageReader):
    """Any set of images: with a labels table, in class folders, or without labels."""

    kind: Literal["images"] = "images"


class Yearbook(_ImageReader):
    """The Yearbook portraits, which are downloaded unless `path` names them or other portraits."""

    kind: Literal["yearbook"] = "yearbook"

    def reader(self) -> Reader:
        return self if self.path else self.model_copy(update={"path": fetch(YEARBOOK)})
