"""From a source's spec to its reader. Readers are imported late, since each costs start-up time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.download import fetch
from pretextlab.spec.images import Images, Yearbook
from pretextlab.spec.parts import Digits, Source, Sst


def with_download(source: Source) -> Source:
    """A public data set with no path gets that of its download."""
    if isinstance(source, Sst) and source.path is None:
        from pretextlab.sources.sst import SST

        return source.model_copy(update={"path": fetch(SST)})
    if isinstance(source, Yearbook) and source.path is None:
        from pretextlab.sources.images.yearbook import YEARBOOK

        return source.model_copy(update={"path": fetch(YEARBOOK)})
    return source


def input_files(source: Source) -> list[Path]:
    """Every file whose content decides the dataset."""
    if isinstance(source, Digits):
        return []
    if isinstance(source, Sst):
        from pretextlab.sources import sst

        return sst.input_files(source.path or fetch(sst.SST))
    if isinstance(source, Images | Yearbook):
        from pretextlab.sources.images import ingest as images

        return images.input_files(source)
    from pretextlab.sources.tables import ingest as tables

    return tables.input_files(source)


def read_source(source: Source, folder: Path, seed: int) -> None:
    """Write the dataset into `folder`."""
    if isinstance(source, Digits):
        from pretextlab.sources.digits import ingest_digits

        ingest_digits(folder, seed)
    elif isinstance(source, Sst):
        from pretextlab.sources import sst

        sst.ingest_sst(source.path or fetch(sst.SST), folder)
    elif isinstance(source, Images | Yearbook):
        from pretextlab.sources.images.ingest import ingest_images

        ingest_images(source, folder, seed)
    else:
        from pretextlab.sources.tables.ingest import ingest_table

        ingest_table(source, folder, seed)


def rows_of_file(path: Path, info: DatasetInfo) -> Iterator[pa.Table]:
    """New data in the form of a dataset's inputs, a batch at a time."""
    if info.modality == "image":
        from pretextlab.sources.images.ingest import read_new_images

        return read_new_images(path, info)
    from pretextlab.sources.tables.ingest import read_new_rows

    return read_new_rows(path, info)


def rows_of_objects(data: Any, info: DatasetInfo) -> pa.Table:
    """Texts, records or images in memory, in the form of a dataset's inputs."""
    if info.modality == "image":
        from pretextlab.sources.images.ingest import image_rows

        return image_rows(data, info)
    from pretextlab.sources.tables.ingest import table_rows

    return table_rows(data, info)
