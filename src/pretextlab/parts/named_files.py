"""Digests of the files that a user's part names, so that it is fitted again when one changes."""

import os
from collections.abc import Iterator
from pathlib import Path

from pretextlab.home import home
from pretextlab.store.digests import digest_of_file, digest_of_files


def digests_of_named(value: object, beside: Path) -> list[str]:
    """The digest of each file or folder whose path is a string anywhere in the JSON `value`.

    A relative path is tried from the current folder and from `beside`.
    """
    texts = map(os.path.expanduser, _texts(value))
    paths = (root / text for text in texts for root in (Path.cwd(), beside.absolute()))
    return [digest for path in dict.fromkeys(paths) if (digest := _digest(path))]


def _texts(value: object) -> Iterator[str]:
    """The strings in nested lists and dicts, except "", ".", "/", "~" and the like."""
    if isinstance(value, str) and value.strip("./~"):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _digest(path: Path) -> str | None:
    """None if it cannot be read. In a folder, hidden files and the home do not count."""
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
    except ValueError:  # Such as a string with a null byte.
        return False
