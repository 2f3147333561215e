"""The commit of a folder's repository, asked of git so that it runs nothing that it names.

A repository may come from anywhere, and `git status` would run programs of its configuration.
"""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

SECONDS = 5
_HARMLESS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}")
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",  # The index is not written, nor locked against the user's own git.
    "GIT_ALLOW_PROTOCOL": "none",  # A partial clone fetches nothing.
    "GIT_LITERAL_PATHSPECS": "1",
}


class GitState(NamedTuple):
    commit: str
    dirty: bool | None
    """None where git could not tell."""


def git_state(folder: Path, code: Iterable[Path] = ()) -> GitState | None:
    """None without git, a repository or a commit.

    It is dirty if a tracked file differs from the commit, or a file of `code` is not in it.
    """
    found = _git(folder, "rev-parse", "--show-toplevel", "--verify", "HEAD^{commit}")
    if not found:
        return None
    top, _, commit = found.removesuffix("\n").rpartition("\n")
    paths = (path.resolve() for path in code)
    own = {path.relative_to(top).as_posix() for path in paths if path.is_relative_to(top)}
    return GitState(commit, _is_dirty(folder, own))


def _is_dirty(folder: Path, code: set[str]) -> bool | None:
    if (names := _git(folder, "config", "--list", "--name-only", "-z")) is None:
        return None
    filters = {name.rpartition(".")[0] for name in names.split("\0") if name.startswith("filter.")}
    if any("=" in name for name in filters):  # -c cannot turn it off.
        return None
    off = [f"{name}.{key}=" for name in filters for key in ("clean", "process", "required")]
    # A submodule's files would be compared under its own configuration.
    options = ("--porcelain", "--untracked-files=no", "--ignore-submodules=dirty", "--no-renames")
    if (changes := _git(folder, "status", *options, settings=off)) is None:
        return None
    if changes or not code:
        return bool(changes)
    tracked = _git(folder, "ls-tree", "-rz", "--full-tree", "--name-only", "HEAD", "--", *code)
    return None if tracked is None else not code <= set(tracked.split("\0"))


def _git(folder: Path, *arguments: str, settings: Iterable[str] = ()) -> str | None:
    """What git prints, or None if it fails or takes long."""
    options = [word for setting in (*_HARMLESS, *settings) for word in ("-c", setting)]
    try:
        done = subprocess.run(
            ["git", "-C", folder, *options, *arguments],
            env={**os.environ, **_VARIABLES},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout)
