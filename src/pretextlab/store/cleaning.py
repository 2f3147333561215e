"""Free the space that a store takes. Everything in it can be made again."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from pretextlab.errors import RunError
from pretextlab.store.drafts import DRAFTS, is_locked, remove_abandoned_drafts
from pretextlab.store.manifest import MANIFEST
from pretextlab.store.store import CHECKPOINTS, RUNS, Store

_KEY = "[0-9a-f]" * 32


@dataclass(frozen=True)
class Cleaned:
    """What was removed, or in a dry run would be."""

    folders: int
    size: int
    """In bytes."""


def clean(store: Store, *, keep_days: float, checkpoints: bool, dry_run: bool) -> Cleaned:
    """Remove abandoned drafts, and the entries that have not been used for `keep_days`.

    With `checkpoints`, those of unfinished trainings go too. Of a remote store, only this machine's
    copy is cleaned.
    """
    root = store.root
    if any(map(is_locked, (root / ".locks" / RUNS).glob("*"))):
        raise RunError("A run is using the store. Clean up when it has ended.")
    if not dry_run:
        remove_abandoned_drafts(root / DRAFTS)
    limit = time.time() - keep_days * 86400
    # Only what has a lock is ours, should the store share its folder with other files.
    names = [path.relative_to(root / ".locks") for path in root.glob(f".locks/*/{_KEY}")]
    names += [path.parent.relative_to(root) for path in root.glob(f"[!.]*/{_KEY}/{MANIFEST}")]
    folders = size = 0
    for name in sorted(set(names)):
        unwanted = [root / CHECKPOINTS / name] if checkpoints else []
        if _last_use(root / name) <= limit:
            unwanted.append(root / name)
        with store.lock(name.as_posix()):
            for folder in filter(Path.exists, unwanted):
                folders += 1
                size += sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
                if not dry_run:
                    shutil.rmtree(folder)
    return Cleaned(folders, size)


def _last_use(entry: Path) -> float:
    manifest = entry / MANIFEST
    return manifest.stat().st_mtime if manifest.exists() else 0.0
