"""Copies of data that was given in memory, each in a folder that is named by its content."""

import re
import shutil
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from pretextlab.home import home
from pretextlab.store.digests import digest_of_file
from pretextlab.store.drafts import draft_folder, remove_abandoned_drafts

_COPY = re.compile(r"given[/\\]+([0-9a-f]{32})")


def given_folder() -> Path:
    return home() / "given"


def temporary_folder() -> AbstractContextManager[Path]:
    """A folder for copies that no run will refer to, which is removed when its block ends."""
    return draft_folder(given_folder())


def keep_copy(draft: Path, folder: Path) -> Path:
    """Move the file `draft` into `folder`, under the digest of its content. Returns its path."""
    path = folder / digest_of_file(draft)[:32] / draft.name
    path.parent.mkdir(exist_ok=True)
    if not path.exists():
        draft.replace(path)
    path.parent.touch()  # Its time tells when it was last used.
    return path


def remove_copies(specs: Iterable[Path], *, keep_days: float, dry_run: bool) -> list[int]:
    """Remove the copies that none of `specs` names and that were not used for `keep_days`.

    Returns the size of each, in bytes.
    """
    named = {name for spec in specs for name in _COPY.findall(spec.read_text(errors="replace"))}
    limit, sizes = time.time() - keep_days * 86400, []
    if not dry_run:
        remove_abandoned_drafts(given_folder())
    for folder in filter(Path.is_dir, given_folder().glob("[!.]*")):
        if folder.name not in named and folder.stat().st_mtime <= limit:
            sizes.append(sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()))
            if not dry_run:
                shutil.rmtree(folder)
    return sizes
