"""Reads Parquet parts where the work is done: from a shared path or any fsspec URL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.errors import InputError

ROWS_IN_A_BATCH = 2**17


@contextmanager
def _opened(url: str) -> Iterator[pq.ParquetFile]:
    try:
        filesystem, path = fsspec.core.url_to_fs(url)
        with filesystem.open(path, "rb") as file:
            yield pq.ParquetFile(file)
    except FileNotFoundError:
        raise InputError(
            f"A Dask worker cannot find {url}. Keep the data on a path that all workers share, "
            "or at a URL such as s3://BUCKET/FOLDER."
        ) from None
    except pa.ArrowInvalid as error:
        raise InputError(f"{url} cannot be read as Parquet ({error}). Write it again.") from None


def read_batches(
    url: str, columns: Sequence[str] | None, size: int = ROWS_IN_A_BATCH
) -> Iterator[pa.Table]:
    """Dask gives each task one thread, so Arrow is kept to one too."""
    with _opened(url) as file:
        for batch in file.iter_batches(size, columns=columns, use_threads=False):
            yield pa.Table.from_batches([batch])


def read_column(url: str, column: str) -> pa.ChunkedArray:
    with _opened(url) as file:
        return file.read([column], use_threads=False)[column]
