"""Where pretextlab keeps what it makes."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from pretextlab.errors import InputError

_OWNER_ONLY = 0o700
_OTHERS = 0o077


def home() -> Path:
    """PRETEXTLAB_HOME, or the platform's folder for user data. Only its owner can enter it.

    That keeps everything below it from other users, whatever the modes of the files.
    """
    chosen = os.environ.get("PRETEXTLAB_HOME")
    folder = Path(chosen).expanduser().resolve() if chosen else user_data_path("pretextlab")
    if _make(folder) and (mode := folder.stat().st_mode) & _OTHERS:
        _close(folder, mode)
    return folder


def store_url() -> str:
    """PRETEXTLAB_STORE (a path or an fsspec URL), or the store inside the home.

    A folder that exists keeps its mode, since it may be shared on purpose. A new one is private.
    """
    chosen = os.environ.get("PRETEXTLAB_STORE", "").removeprefix("file://")
    if "://" in chosen:
        return chosen.rstrip("/")
    if not chosen:
        return str(home() / "store")
    _make(folder := Path(chosen).expanduser().resolve())
    return str(folder)


def _make(folder: Path) -> bool:
    """Create the folder, and return whether it exists now.

    A failure is left to the first write, since a saved model predicts without any home.
    """
    with suppress(OSError):
        folder.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        return True
    return False


def _close(folder: Path, mode: int) -> None:
    """Take all rights on the folder from other users."""
    # A sticky folder, such as /tmp, is everybody's, although root could close it.
    if not mode & stat.S_ISVTX:
        with suppress(PermissionError):
            return folder.chmod(stat.S_IMODE(mode) & ~_OTHERS)
    raise InputError(
        f"The home {folder} is open to other users, and is not yours to close. Set "
        "PRETEXTLAB_HOME to a folder of your own. To share results, use PRETEXTLAB_STORE."
    )
