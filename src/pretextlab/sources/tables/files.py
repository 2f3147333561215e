"""Finds the files behind a path, and opens them whatever their compression."""

import bz2
import glob
import gzip
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from pretextlab.errors import InputError

SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".pq"}
_BZIP2 = re.compile(rb"BZh[1-9]1AY&SY")


def table_files(path: str | Path) -> list[Path]:
    """The file itself, the tables under a folder, or a glob's matches, in a fixed order."""
    location = Path(path).expanduser()
    if location.is_file():
        return [location]
    if location.is_dir():
        found = [file for file in location.rglob("*") if _is_table(file, location)]
        if not found:
            raise InputError(
                f"{path} holds no table ({', '.join(sorted(SUFFIXES))}). "
                "Give a file, or a glob in quotes."
            )
        return sorted(found)
    matches = map(Path, glob.glob(str(location), recursive=True))  # noqa: PTH207
    found = sorted(match for match in matches if match.is_file())
    if not found:
        raise InputError(f"{path} does not exist and matches no file. Check the path.")
    return found


def _is_table(file: Path, folder: Path) -> bool:
    # Spark, Hadoop and editors leave side files that start with these.
    hidden = any(part.startswith((".", "_", "~$")) for part in file.relative_to(folder).parts)
    name = re.sub(r"\.(gz|bz2|xz)$", "", file.name.lower())
    described = name.startswith(("readme", "license"))
    return file.is_file() and Path(name).suffix in SUFFIXES and not (hidden or described)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, decompressed. Compression is told by content, not by name."""
    try:
        with path.open("rb") as raw:
            magic = raw.read(10)
            raw.seek(0)
            if magic.startswith(b"\x1f\x8b"):
                yield cast(IO[bytes], gzip.GzipFile(fileobj=raw))
            elif magic.startswith(b"\xfd7zXZ\x00"):
                with lzma.LZMAFile(raw) as stream:
                    yield stream
            elif _BZIP2.match(magic):
                yield bz2.BZ2File(raw)
            else:
                yield raw
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
