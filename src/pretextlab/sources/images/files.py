"""The files of a folder, zip or tar, by name. Nothing is ever extracted under its own name."""

import os
import re
import shutil
import tarfile
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from pretextlab.errors import InputError
from pretextlab.sources.tables.read import Batch

MAX_FILE_BYTES = 2**30
# Pillow cannot read HEIC. It is listed so that such files are reported and not passed over.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".heic", ".heif"),
)
TABLE_ENDINGS = (".csv", ".tsv", ".jsonl", ".parquet", ".csv.gz", "labels.txt", "labels.json")
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError)


@dataclass(frozen=True)
class Files:
    """An open container of images: a folder, a zip, a tar or Parquet files."""

    path: Path
    images: list[str]
    """Relative names with forward slashes, sorted. For Parquet, the rows' names in their order."""
    tables: list[str]
    """The names of the files that may hold labels."""
    read: Callable[[str], bytes]
    """Gives the content of the file of that name. Safe to call from several threads."""
    column: str | None = None
    """For Parquet: the name of the column that holds the images."""
    rows: list[Batch] = field(default_factory=list)
    """For Parquet: its other columns, as strings."""


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def is_archive(path: Path) -> bool:
    if not path.is_file() or is_image(path.name):
        return False
    named = path.name.lower().endswith((".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"))
    try:
        return named or zipfile.is_zipfile(path) or tarfile.is_tarfile(path)
    except DAMAGE:
        return False


def is_wanted(name: str) -> bool:
    """Whether it is an image or a table, and no hidden file of macOS, an editor or git."""
    if any(part.startswith((".", "~$")) or part == "__MACOSX" for part in name.split("/")):
        return False
    return is_image(name) or name.lower().endswith(TABLE_ENDINGS)


def walk(folder: Path) -> Iterator[str]:
    """The relative names of all images and tables. Links are followed unless they lead up."""
    for place, folders, names in os.walk(folder, followlinks=True):
        here = Path(place)
        above = {each.resolve() for each in (here, *here.parents)}
        folders[:] = [f for f in folders if f[0] != "." and (here / f).resolve() not in above]
        inside = PurePosixPath(*here.relative_to(folder).parts)
        yield from filter(is_wanted, (str(inside / name) for name in names))


@contextmanager
def open_files(path: Path, scratch: Path | None = None) -> Iterator[Files]:
    """Open a folder, zip or tar. A compressed tar is unpacked into one file in `scratch`."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder, zip or tar of images.")
    with ExitStack() as stack:
        try:
            names, read = _open(path, scratch, stack)
        except DAMAGE as error:
            raise InputError(
                f"{path} is not a whole zip or tar archive ({str(error).splitlines()[0]}). "
                "Copy or download it again."
            ) from None
        images = sorted(filter(is_image, names))
        if not images:
            raise InputError(
                f"{path} holds no images. Their names must end in one of "
                f"{', '.join(IMAGE_SUFFIXES[:-2])}."
            )
        yield Files(path, images, sorted(name for name in names if not is_image(name)), read)


def _open(
    path: Path, scratch: Path | None, stack: ExitStack
) -> tuple[list[str], Callable[[str], bytes]]:
    if path.is_dir():
        return list(walk(path)), lambda name: (path / name).read_bytes()
    if not is_archive(path):
        return [path.name], lambda name: path.read_bytes()
    if zipfile.is_zipfile(path) or path.suffix.lower() == ".zip":
        return _open_zip(path, stack)
    return _open_tar(path, scratch, stack)


def _open_zip(path: Path, stack: ExitStack) -> tuple[list[str], Callable[[str], bytes]]:
    archive = stack.enter_context(zipfile.ZipFile(path))
    members = {}
    for member in archive.infolist():
        name = _checked(path, _zip_name(member), member.file_size)
        if member.flag_bits & 1:
            raise InputError(f"{path} is encrypted. Unpack it, and give the folder.")
        if is_wanted(name) and not member.is_dir():
            members[name] = member
    lock = threading.Lock()

    def read(name: str) -> bytes:
        with lock:
            return archive.read(members[name])

    return list(members), read


def _zip_name(member: zipfile.ZipInfo) -> str:
    # macOS and Linux write UTF-8 names without the flag that says so.
    try:
        return (
            member.filename
            if member.flag_bits & 0x800
            else member.filename.encode("cp437").decode()
        )
    except UnicodeError:
        return member.filename


def _open_tar(
    path: Path, scratch: Path | None, stack: ExitStack
) -> tuple[list[str], Callable[[str], bytes]]:
    raw = stack.enter_context(path.open("rb"))
    archive = stack.enter_context(tarfile.open(fileobj=raw))  # noqa: SIM115
    compressed = archive.fileobj is not raw
    content: IO[bytes] = raw
    if compressed:
        content = stack.enter_context(tempfile.TemporaryFile(dir=scratch))  # noqa: SIM115
    places: dict[str, tuple[int, int]] = {}
    for member in archive:
        name = _checked(path, member.name, member.size)
        if member.islnk() or member.issym():
            base = os.path.dirname(name) if member.issym() else ""  # noqa: PTH120
            target = _checked(path, os.path.normpath(Path(base, member.linkname)), 0)
            if target in places and is_wanted(name):
                places[name] = places[target]
        elif member.isfile() and is_wanted(name):
            places[name] = content.tell() if compressed else member.offset_data, member.size
            if compressed and (source := archive.extractfile(member)):
                shutil.copyfileobj(source, content)
    return list(places), reader_of(content, places)


def reader_of(content: IO[bytes], places: dict[str, tuple[int, int]]) -> Callable[[str], bytes]:
    """A function from a name to its bytes, whose start and size in `content` are in `places`."""
    lock = threading.Lock()

    def read(name: str) -> bytes:
        start, size = places[name]
        with lock:
            content.seek(start)
            return content.read(size)

    return read


def _checked(archive: Path, member: str, size: int) -> str:
    """A member's name with forward slashes. Refuses one that is huge or points outside."""
    name = PurePosixPath(member.replace("\\", "/"))
    if name.is_absolute() or ".." in name.parts or re.match(r"[A-Za-z]:/", str(name)):
        raise InputError(
            f"{archive} holds the path {member!r}, which points outside the archive. "
            "Pack it again with relative paths."
        )
    if size > MAX_FILE_BYTES and is_wanted(str(name)):
        raise InputError(
            f"{archive}: {member} unpacks to {size:,} bytes, and the limit for one file is "
            f"{MAX_FILE_BYTES:,}. Remove it or shrink it."
        )
    return str(name)
