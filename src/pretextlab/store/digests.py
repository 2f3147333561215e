"""SHA-256 of files and of settings."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

# `map`, or one that works in parallel.
Each = Callable[[Callable[[Path], str], Sequence[Path]], Iterable[str]]


def digest_of_json(value: object) -> str:
    """32 hex digits for anything that JSON can hold. The order of keys makes no difference."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def digest_of_file(path: Path) -> str:
    """The SHA-256 of a file's content. A file that has not changed is read only once."""
    status = path.stat()
    return _read_digest(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=4096)
def _read_digest(path: Path, version: tuple[int, int, int]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of_files(paths: Sequence[Path], each: Each = map) -> str:
    """One digest of the files' contents and relative names, which may hold labels.

    Moving them all together does not change it.
    """
    if not paths:
        return digest_of_json([])
    root = os.path.commonpath([path.absolute().parent for path in paths])
    names = [os.path.relpath(path, root) for path in paths]
    return digest_of_json(list(zip(names, each(digest_of_file, paths), strict=True)))
