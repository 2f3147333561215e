"""Folders for unfinished work, which a killed process does not leave behind for long."""

import ctypes
import os
import shutil
import socket
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from tempfile import gettempdir

from filelock import FileLock, Timeout

from pretextlab.errors import InputError

DRAFTS = ".drafts"
_PREFIX, _HEX = ".pretextlab-", "[0-9a-f]"
# Some cluster file systems show a lock only on the machine that holds it.
_SECONDS_KEPT_FOR_OTHER_MACHINES = 7 * 86400


@contextmanager
def draft_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yields an empty folder in `parent`, or among the temporary files, and then removes it.

    A lock beside it shows that its process lives. If that is killed, the next draft removes both.
    """
    parent = parent or Path(gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned_drafts(parent)
    lock = parent / f"{_PREFIX}{_machine()}{token_hex(8)}.lock"
    with FileLock(lock, thread_local=False):
        try:
            (folder := lock.with_suffix("")).mkdir(0o700)
            yield folder
        finally:
            _remove(lock)


@contextmanager
def new_folder(folder: Path, drafts: Path | None = None) -> Iterator[Path]:
    """Yields an empty draft, which is renamed to `folder` if the block ends without an error.

    The draft lies in `drafts`, or else beside `folder`.
    """
    with draft_folder(drafts or folder.parent) as scratch:
        if folder.exists():
            raise InputError(f"{folder} exists. Name a new folder.")
        (draft := scratch / folder.name).mkdir()
        yield draft
        draft.rename(folder)


def replace_folder(draft: Path, folder: Path) -> None:
    """Put `draft` in the place of `folder`, whose earlier content is then at `draft`."""
    if not folder.exists():
        draft.rename(folder)
        return
    shutil.copymode(folder, draft)
    if _exchanged(draft, folder):
        return
    # In plain sight, where a kill between the two steps would leave it.
    earlier = folder.with_name(f"{folder.name}-earlier-{token_hex(3)}")
    try:
        folder.rename(earlier)
        draft.rename(folder)
    finally:
        if earlier.exists():
            earlier.rename(draft if folder.exists() else folder)


def _exchanged(one: Path, other: Path) -> bool:
    """Swap two folders in one step, as Linux can on most file systems, but not on NFS."""
    if sys.platform != "linux" or not (rename := getattr(ctypes.CDLL(None), "renameat2", None)):
        return False
    here, exchange = -100, 2  # AT_FDCWD and RENAME_EXCHANGE
    return bool(rename(here, os.fsencode(one), here, os.fsencode(other), exchange) == 0)


def replace_text(path: Path, text: str, drafts: Path) -> None:
    """Write the file whole or not at all, by way of a draft in the folder `drafts`."""
    with draft_folder(drafts) as scratch:
        (draft := scratch / path.name).write_text(text)
        draft.replace(path)


def remove_abandoned_drafts(parent: Path) -> None:
    """Remove the drafts in `parent` whose process has died."""
    for lock in parent.glob(f"{_PREFIX}{_HEX * 24}.lock"):
        # The lock is held, or is another user's, or has just gone.
        with suppress(OSError):
            is_old = time.time() - lock.stat().st_mtime > _SECONDS_KEPT_FOR_OTHER_MACHINES
            if is_old or lock.name.startswith(_PREFIX + _machine()):
                with FileLock(lock, blocking=False):
                    _remove(lock)


def is_locked(path: Path) -> bool:
    """Whether a living process holds the file lock at `path`."""
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True


def _remove(lock: Path) -> None:
    shutil.rmtree(folder := lock.with_suffix(""), ignore_errors=True)
    if not folder.exists():
        lock.unlink(missing_ok=True)


def _machine() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"
