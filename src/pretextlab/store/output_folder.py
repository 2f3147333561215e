"""The folder of `--out`, at a path or a URL, whose parts any worker may write.

A worker writes each part into a draft under a name of its own, and reports that name and the
part's digest. Only reported parts are moved into place, so a task that is killed, or that runs
twice, leaves nothing there. The folder lists its parts' digests, and is replaced only while it
holds nothing else.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from secrets import token_hex
from typing import TYPE_CHECKING

from fsspec.utils import glob_translate

from pretextlab.errors import InputError, RunError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.formats import require_format
from pretextlab.store.digests import digest_of_json
from pretextlab.store.drafts import draft_folder, replace_folder
from pretextlab.urls import as_path, file_system, is_url, is_web, reaching

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

FORMAT = 1
# Readers of Parquet folders skip a name that starts like this.
INDEX = "_pretextlab.json"
# A bucket cannot rename. While parts are moved into place, this file makes every reader fail.
UNFINISHED = "0-unfinished.parquet"
_UNFINISHED_CONTENT = b"PAR1\x15\npretextlab has not finished this folder. Repeat the command.\n"
_OPEN = "open"


def names_a_folder(place: str | Path) -> bool:
    """Whether the place ends in a slash, or has no suffix."""
    return str(place).endswith(("/", os.sep)) or not PurePosixPath(place).suffix


@dataclass(frozen=True)
class Part:
    """A whole file in a draft."""

    name: str
    digest: str
    """Its SHA-256."""


@dataclass(frozen=True)
class PartsDraft:
    """Where parts wait until all are written. It is sent to the workers."""

    place: str
    """An absolute path, or a URL."""

    def is_open(self) -> bool:
        """Whether this machine sees the draft, and may write there."""
        with suppress(OSError, InputError, RunError):
            files, path = _opened(self.place)
            with reaching(self.place):
                if files.exists(f"{path}/{_OPEN}"):
                    files.pipe_file(f"{path}/{_OPEN}", b"")
                    return True
        return False

    def add(self, content: memoryview) -> Part:
        name = token_hex(8)
        if is_url(self.place):
            files, path = file_system(self.place)
            with reaching(self.place):
                files.pipe_file(f"{path}/{name}", bytes(content))
        else:
            Path(self.place, name).write_bytes(content)
        return Part(name, hashlib.sha256(content).hexdigest())


class OutputFolder:
    """A folder that a command will write. Create it before the work, so that a bad place fails.

    Args:
        place: A path or an fsspec URL.
        kind: What its parts hold, such as "predictions".
        data: The path, glob or URL that the command reads, which must lie apart from it.
    """

    def __init__(self, place: str | Path, kind: str, data: str | Path) -> None:
        self.place, self._kind, self._place = str(place), kind, _resolved(place)
        self._local = None if is_url(place) else Path(self._place)
        if is_web(self.place):
            raise self._unwritable()
        self._files, self._path = _opened(self._place)
        self._require_room()
        self._found = self._listing()
        if "." in self._found:
            raise InputError(f"{self.place} is a file. Give --out another name for the folder.")
        self._require_apart_from(data)
        self._index = self._read_index()

    def require_unchanged(self, backend: Backend = LOCAL) -> None:
        """Raise InputError unless all that is there is as we wrote it. `backend` hashes it."""
        names = sorted(self._found.keys() - {INDEX, UNFINISHED})
        for name in names:
            if name not in self._index:
                raise InputError(
                    f"{self.place} holds {name}, which is no part of pretextlab's {self._kind}. "
                    "Give --out another name, or move that away."
                )
        digest_of = partial(_digest_if_seen, self._place)
        digests = backend.map(digest_of, [(name, self._found[name]) for name in names])
        for name, digest in zip(names, digests, strict=True):
            if (digest or _digest(self._place, name)) != self._index[name]:
                raise InputError(
                    f"{name} in {self.place} is not as pretextlab wrote it, and may hold your "
                    "corrections. Give --out another name, or move that folder away."
                )

    @contextmanager
    def drafting(self) -> Iterator[tuple[PartsDraft, Callable[[Sequence[Part]], None]]]:
        """Yields the draft, and the function that puts these of its parts in place, in order."""
        if self._local:
            with draft_folder(self._local.parent) as scratch:
                (scratch / _OPEN).touch()
                yield PartsDraft(str(scratch)), partial(self._publish, str(scratch))
            return
        parent, _, name = self._place.rpartition("/")
        # Always the same name, so that the next run removes the draft of one that was killed.
        drafts = f"{parent}/.pretextlab-{digest_of_json(name)}"
        draft = f"{drafts}/{token_hex(8)}"
        path, unwanted = file_system(draft)[1], draft
        try:
            with reaching(self.place):
                self._make_folder(path)
                # Without the right to delete, the folder could never be finished.
                self._files.pipe_file(f"{path}/{_OPEN}", b"")
                self._files.rm_file(f"{path}/{_OPEN}")
                self._files.pipe_file(f"{path}/{_OPEN}", b"")
            yield PartsDraft(draft), partial(self._publish, path)
            unwanted = drafts
        finally:
            with suppress(InputError, RunError), reaching(self.place):
                self._files.rm(file_system(unwanted)[1], recursive=True)

    def _publish(self, draft: str, parts: Sequence[Part]) -> None:
        # With its digest in its name, a new part never overwrites a different one.
        named = {f"part-{at:06d}-{it.digest[:12]}.parquet": it for at, it in enumerate(parts)}
        is_unchanged = self._listing() == self._found
        target = self._path if is_unchanged else f"{self._path}-{token_hex(3)}"
        if self._local:
            (whole := Path(draft, "whole")).mkdir()
            for name, part in named.items():
                Path(draft, part.name).rename(whole / name)
            (whole / INDEX).write_bytes(self._index_of(named))
            replace_folder(whole, Path(target))
        else:
            with reaching(self.place):
                self._copy(draft, named, target)
        if not is_unchanged:
            raise InputError(
                f"{self.place} was changed during the work. It was kept, and the result is beside "
                f"it, in {PurePosixPath(target).name}."
            )

    def _copy(self, draft: str, named: dict[str, Part], target: str) -> None:
        """The server copies. The earlier parts go only when all the new ones are there."""
        files, earlier = self._files, self._index if target == self._path else {}
        self._make_folder(target)
        files.pipe_file(f"{target}/{UNFINISHED}", _UNFINISHED_CONTENT)
        files.pipe_file(f"{target}/{INDEX}", self._index_of(named, earlier))
        files.copy(
            [f"{draft}/{part.name}" for part in named.values()],
            [f"{target}/{name}" for name in named],
        )
        for name in earlier.keys() & self._found.keys() - named.keys():
            files.rm_file(f"{target}/{name}")
        files.pipe_file(f"{target}/{INDEX}", self._index_of(named))
        files.rm_file(f"{target}/{UNFINISHED}")

    def _index_of(self, named: dict[str, Part], earlier: dict[str, str] | None = None) -> bytes:
        digests = (earlier or {}) | {name: part.digest for name, part in named.items()}
        index = {"format": FORMAT, "kind": self._kind, "parts": digests}
        return json.dumps(index, indent=1).encode()

    def _read_index(self) -> dict[str, str]:
        """The digest of each part that we wrote there, by its name."""
        if INDEX not in self._found:
            return {}
        with reaching(self.place):
            content = self._files.cat_file(f"{self._path}/{INDEX}")
        with suppress(json.JSONDecodeError, UnicodeError):
            if isinstance(index := json.loads(content), dict):
                require_format(index, FORMAT, self.place)
                if index.get("kind") == self._kind and isinstance(index.get("parts"), dict):
                    return dict(index["parts"])
        raise InputError(f"{self.place} exists and holds no {self._kind}. Give --out another name.")

    def _listing(self) -> dict[str, str]:
        """What lies directly in the folder, each with a text that changes when it does."""
        self._files.invalidate_cache()
        with reaching(self.place), suppress(FileNotFoundError):
            found = {it["name"].rstrip("/"): it for it in self._files.ls(self._path, detail=True)}
            # A bucket may list the folder itself.
            own = found.pop(self._path, {})
            if own.get("type") == "file" and not own["name"].endswith("/"):
                return {".": "a file"}
            return {PurePosixPath(name).name: _version(it) for name, it in found.items()}
        return {}

    def _make_folder(self, path: str) -> None:
        # Where a path starts with a bucket there are no folders, and this could create the bucket.
        if PurePosixPath(path).is_absolute():
            self._files.makedirs(path, exist_ok=True)

    def _require_room(self) -> None:
        if self._local:
            if not self._local.parent.is_dir():
                raise self._unwritable()
            if self._local.is_mount() or self._local == Path.cwd():
                raise InputError(
                    f"{self.place} cannot be replaced as a whole, since it is the working folder "
                    "or a mount point. Give --out a folder within it."
                )
        else:
            bucket, _, rest = self._path.partition("/")
            with reaching(self.place):
                if not rest or (bucket and not self._files.exists(bucket)):
                    raise self._unwritable()

    def _require_apart_from(self, data: str | Path) -> None:
        read, written = _resolved(data), self._place
        # Its parts would be read as data the next time.
        pattern = glob_translate(re.sub(r"\*{2,}(?=[^/])|(?<=[^/])\*{2,}", "*", read))
        is_within = f"{written}/".startswith(f"{read}/") or re.match(
            pattern, f"{written}/part-000000-0.parquet"
        )
        if is_within or read.startswith(f"{written}/"):
            raise InputError(
                f"{self.place} and the data, {data}, lie one within the other. Give --out a "
                "folder apart from the data."
            )

    def _unwritable(self) -> InputError:
        where = "a folder" if self._local else "a bucket or folder"
        return InputError(
            f"{self.place} cannot be written. Give --out a folder in {where} that exists."
        )


def _resolved(place: str | Path) -> str:
    return str(place).rstrip("/") if is_url(place) else str(as_path(place).resolve())


def _opened(place: str) -> tuple["AbstractFileSystem", str]:
    return file_system(place) if is_url(place) else (file_system("local:///")[0], place)


def _version(details: dict[str, object]) -> str:
    marks = (details.get(key) for key in ("ETag", "etag", "mtime", "created"))
    return f"{details['type']} {details['size']} {next(filter(None, marks), '')}"


def _digest_if_seen(folder: str, file: tuple[str, str]) -> str | None:
    """The digest of the file of this name and `_version`. None where this machine lacks it."""
    with suppress(OSError, InputError, RunError):
        files, path = _opened(folder)
        with reaching(folder):
            is_seen = _version(files.info(f"{path}/{file[0]}")) == file[1]
        return _digest(folder, file[0]) if is_seen else None
    return None


def _digest(folder: str, name: str) -> str:
    files, path = _opened(folder)
    with reaching(folder), files.open(f"{path}/{name}") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
