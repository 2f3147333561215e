"""Finds the files behind a path, and opens them whatever their compression."""

import bz2
import glob
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from pretextlab.errors import InputError

PIECE_BYTES = 2_000_000
# A folder's files are those of the first group that it has: a workbook beside a CSV is its copy.
_SUFFIXES = (
    r"\.(csv|tsv|tab|txt|jsonl|ndjson|json|parquet|pq)",
    r"\.(arff|xlsx|xlsm|xlsb|xls|ods)",
    r"(\.(\d+|md|text|eml|html?))?",
)


def table_files(path: str | Path) -> list[Path]:
    """The file itself, the data under a folder, or a glob's matches, in a fixed order."""
    location = Path(path).expanduser()
    if location.is_file():
        return [location]
    if location.is_dir():
        files = sorted(file for file in location.rglob("*") if _may_be_data(file, location))
        found = [[file for file in files if re.fullmatch(s, suffix_of(file))] for s in _SUFFIXES]
        if len(found[2]) > 10 * len(
            found[0] + found[1]
        ):  # Texts, with at most a few tables among them.
            return sorted(found[2] + [file for file in found[0] if suffix_of(file) == ".txt"])
        if not (found[0] or found[1]):
            raise InputError(f"{path} holds no table and no text. Give a file, or a quoted glob.")
        return found[0] or found[1]
    matches = map(Path, glob.glob(str(location), recursive=True))  # noqa: PTH207
    if not (files := sorted(match for match in matches if match.is_file())):
        raise InputError(f"{path} does not exist and matches no file. Check the path.")
    return files


def one_file(path: str) -> Path:
    """The file behind `path`, which must stand for no more than one."""
    files = table_files(path)
    if len(files) > 1:
        raise InputError(f"{path} stands for {len(files)} files. Give one file here.")
    return files[0]


def in_pieces(files: Sequence[Path]) -> list[range]:
    """Group the files, by their positions, into pieces that are each worth a task of their own.

    The groups depend on the files' sizes alone, and so not on the number of workers.
    """
    starts, size = list[int](), PIECE_BYTES
    for number, file in enumerate(files):
        if size >= PIECE_BYTES:
            starts, size = [*starts, number], 0
        size += max(file.stat().st_size, PIECE_BYTES // 100)
    return [range(*ends) for ends in pairwise([*starts, len(files)])]


def _may_be_data(file: Path, folder: Path) -> bool:
    return file.is_file() and not is_side_file(file.relative_to(folder))


def is_side_file(name: Path) -> bool:
    """Whether a file of this name within a folder is no part of its data."""
    # Spark, Hadoop and editors leave side files that start with these.
    hidden = any(part.startswith((".", "_", "~$")) for part in name.parts)
    return hidden or name.name.lower().startswith(("readme", "license"))


def suffix_of(file: Path) -> str:
    """The file's extension in lower case, without that of its compression."""
    return Path(re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", file.name.lower())).suffix


def is_parquet(path: Path) -> bool:
    try:
        with open_bytes(path) as stream:
            return stream.read(5) == b"PAR1\x15"
    except SeveralFilesError:
        return False


def unreadable_parquet(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is not readable Parquet ({error}). Write it again.")


def shown_name(file: Path, files: Sequence[Path]) -> str:
    """The FILE of a row's name FILE:LINE: with its folder only if it is one of several `files`."""
    return file.name if len(files) == 1 else str(file)


class SeveralFilesError(InputError):
    """A zip archive holds other than one file."""


def _members(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]


def zipped_files(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each file in a zip archive."""
    with _naming_damage(path), zipfile.ZipFile(path) as archive:
        yield from ((name, archive.read(name)) for name in sorted(_members(archive)))


def _only_member(raw: IO[bytes]) -> IO[bytes]:
    """The one file within a zip archive."""
    archive = zipfile.ZipFile(raw)
    names = _members(archive)
    if "_rels/.rels" in names or "mimetype" in names:  # A workbook is read as it is.
        raw.seek(0)
        return raw
    if len(names) != 1:
        raise SeveralFilesError(
            f"{raw.name} holds {len(names)} files. Unpack it, and give the folder."
        )
    return archive.open(names[0])


_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {  # By their magic bytes.
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda raw: io.BufferedReader(pa.CompressedInputStream(raw, "zstd")),
    rb"PK\x03\x04": _only_member,
    rb"": lambda raw: raw,
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, decompressed. Compression is told by content, not by name."""
    with _naming_damage(path), path.open("rb") as raw:
        yield next(f for magic, f in _OPENERS.items() if re.match(magic, raw.peek(10)))(raw)


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy it again.") from None
    except (OSError, RuntimeError) as error:  # zipfile says so of a password or a rare method.
        raise InputError(f"{path} cannot be read: {error}.") from None
