"""Copies of the files at URLs, since readers seek, and read a file more than once."""

import json
import re
import shutil
from contextlib import suppress
from datetime import datetime
from glob import glob, has_magic
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypedDict

from pretextlab import progress
from pretextlab.errors import InputError
from pretextlab.store.digests import digest_of_json
from pretextlab.store.drafts import DRAFTS, draft_folder
from pretextlab.store.manifest import MANIFEST
from pretextlab.store.store import Store
from pretextlab.urls import as_path, file_system, is_url, is_web, reaching

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

FILES_AT_ONCE = 64
# What back ends call the mark that changes with a file. One without it is fetched every time.
_VERSIONS = ("ETag", "etag", "mtime", "created")


class FileDetails(TypedDict):
    """What fsspec says of a file. Each back end adds keys of its own, such as `_VERSIONS`."""

    name: str
    size: int
    type: str


class Copies:
    """Downloads the files at URLs into this machine's folder of the store, and keeps them current.

    An InputError that leaves its `with` block names the URLs, and not the copies.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self.origins: dict[str, str] = {}
        """For each folder of copies, the start of the URLs that it stands for."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError):
            for start, origin in self.origins.items():
                error.args = (str(error).replace(start, origin),)

    def path(self, place: str | Path) -> Path:
        """The local file, folder or glob for `place`. A URL's copy is brought up to date first."""
        if not is_url(place):
            return as_path(place)
        url = str(place)
        address, _, query = url.partition("?") if is_web(url) else (url, "", "")
        origin, rest = re.findall(r"(.*?://+)(.*)", address)[0]
        # One for each bucket or host, so that labels which lie among the data do so here too.
        name = f"copies/{digest_of_json([origin, rest.partition('/')[0], query])}"
        top = self._store.root / name / "files"
        self.origins[f"{top}/"] = origin
        with self._store.lock(name):
            files, found, depth = listing(url)
            base = Path(top, *Path(rest).parts[: -depth or None])
            wanted = {base / below: info for below, info in found.items()}
            copied = glob(str(top / rest), recursive=True) if depth else base.rglob("*")  # noqa: PTH207
            for gone in [path for path in map(Path, copied) if path not in wanted]:
                if gone.is_file():
                    gone.unlink()
            self._fetch(files, url, wanted, name)
        return Path(top, rest)

    def _fetch(
        self, files: "AbstractFileSystem", url: str, wanted: dict[Path, FileDetails], name: str
    ) -> None:
        """Download those of the `wanted` files whose copy is missing or out of date."""
        # With this name, `clean` takes it for the time of the folder's last use.
        index = self._store.root / name / MANIFEST
        held: dict[str, str | None] = {}
        with suppress(FileNotFoundError, ValueError):
            held = json.loads(index.read_text())
        stale = [
            path
            for path, info in wanted.items()
            if not (path.is_file() and _version(info) and held.get(str(path)) == _version(info))
        ]
        index.parent.mkdir(parents=True, exist_ok=True)
        with draft_folder(self._store.root / DRAFTS) as drafts:
            try:
                for start in range(0, len(stale), FILES_AT_ONCE):
                    some = stale[start : start + FILES_AT_ONCE]
                    new = [str(drafts / str(number)) for number in range(len(some))]
                    with reaching(url):
                        files.get([wanted[path]["name"] for path in some], new)
                    for draft, path in zip(new, some, strict=True):
                        _make_way(path)
                        Path(draft).replace(path)
                        held[str(path)] = _version(wanted[path])
                    progress.advance("Downloading", start + len(some), len(stale))
            finally:
                index.write_text(json.dumps(held))


def listing(url: str) -> tuple["AbstractFileSystem", dict[str, FileDetails], int]:
    """List the files that a URL names: one file, all below a folder, or those that a glob matches.

    Returns:
        The URL's file system; each file's details, by its path below the part of the URL that has
        no wildcard ("" for a single file); and how many segments of the URL follow that part.
    """
    files, path = file_system(url)
    parts = path.split("/")
    fixed = next((at for at, part in enumerate(parts) if has_magic(part)), len(parts))
    with reaching(url):
        if fixed < len(parts) and not is_web(url) and not files.exists(path):
            found = files.glob(path, detail=True)
        elif (info := files.info(path))["type"] == "file":
            return files, {"": info}, 0
        else:
            found, fixed = files.find(path, detail=True), len(parts)
    below = {"/".join(name.split("/")[fixed:]): info for name, info in found.items()}
    # An object's key can be any text; only plain relative paths may become local files.
    plain = {
        name: info
        for name, info in below.items()
        if info["type"] == "file" and not {"", ".", ".."} & set(name.split("/"))
    }
    if not plain:
        raise InputError(f"{url} holds and matches no file. Check the address.")
    return files, plain, len(parts) - fixed


def _version(info: FileDetails) -> str | None:
    """A text that changes when the file does, if its back end tells that much."""
    if not (mark := next(filter(None, map(info.get, _VERSIONS)), None)):
        return None
    return f"{info['size']} {mark.timestamp() if isinstance(mark, datetime) else mark}"


def _make_way(path: Path) -> None:
    """Make room for a file at `path`: what was a file may now be a folder, and the reverse."""
    if path.is_dir():
        shutil.rmtree(path)
    if not path.parent.is_dir():
        for file in filter(Path.is_file, path.parents):
            file.unlink()
        path.parent.mkdir(parents=True)
