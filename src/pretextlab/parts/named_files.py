"""The files and folders that a part from outside the package names, for its store key."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pretextlab.home import home
from pretextlab.store.digests import digest_of_file, digest_of_files


def digests_of_named(value: Any, beside: Path) -> list[str]:
    """Of each file or folder that a text in the JSON `value` names, from here or from `beside`."""
    texts = map(os.path.expanduser, _texts(value))
    paths = (root / text for text in texts for root in (Path.cwd(), beside.absolute()))
    return [digest for path in dict.fromkeys(paths) if (digest := _digest(path))]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value.strip("./~"):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _digest(path: Path) -> str | None:
    if not _is_readable(path):
        return None
    if not path.is_dir():
        return digest_of_file(path) if path.is_file() else None
    files, written_by_runs = [], home().resolve()
    for folder, inner, names in os.walk(path):
        inner[:] = [
            name
            for name in inner
            if not name.startswith((".", "__pycache__"))
            and Path(folder, name).resolve() != written_by_runs
        ]
        files += [Path(folder, name) for name in names if not name.startswith(".")]
    return digest_of_files(sorted(one for one in files if _is_readable(one) and one.is_file()))


def _is_readable(path: Path) -> bool:
    try:
        return os.access(path, os.R_OK)
    except ValueError:  # The text can be no path.
        return False
