"""Checks whether another machine sees a source's files as this one does."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from glob import glob
from pathlib import Path

from pretextlab.errors import InputError, RunError
from pretextlab.sources.base import Reader
from pretextlab.store.copies import listing
from pretextlab.urls import file_system, is_url, reaching

FILES_COMPARED = 32
# A file's inode, size and time of change. A copy has another.
FileIdentity = tuple[int, int, int]


@dataclass(frozen=True)
class Fingerprint:
    """What tells one file from a copy of it, as found on the machine that reads the source."""

    place: str
    look: Callable[[], object]
    """Takes the fingerprint on the machine that calls it."""
    seen: object


def fingerprints(reader: Reader) -> list[Fingerprint]:
    """The fingerprints of a few of the source's files. To see those is to share its file system."""
    places = reader.places()
    return fingerprints_at(places, None if any(map(is_url, places)) else reader.files())


def fingerprints_at(
    places: Sequence[str], files: Sequence[Path] | None = None
) -> list[Fingerprint]:
    """Those of the URLs among `places`, and of a few `files`: by default, the other places."""
    urls = list(filter(is_url, places))
    looks: dict[str, Callable[[], object]] = {
        url: partial(_remote_size, url, next(iter(listing(url)[1].values()))["name"])
        for url in urls
    }
    matches = (match for place in places for match in glob(place) or [place])  # noqa: PTH207
    files = list(filter(Path.exists, map(Path, matches))) if files is None else files
    for file in [*files[:: len(files) // FILES_COMPARED + 1], *files[-1:]]:
        looks[str(file)] = partial(identity_of, file)
    return [Fingerprint(place, look, look()) for place, look in looks.items()]


def first_unseen(given: Sequence[Fingerprint]) -> str | None:
    """The first of these files that this machine lacks, or has only a copy of."""
    for file in given:
        with suppress(OSError, InputError, RunError):
            if file.look() == file.seen:
                continue
        return file.place
    return None


def identity_of(file: Path) -> FileIdentity:
    """What tells this file from a copy of it. Raises OSError if it cannot be read."""
    if file.is_file():
        file.open("rb").close()
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _remote_size(url: str, name: str) -> object:
    with reaching(url):
        return file_system(url)[0].info(name)["size"]
