"""Free the space that a store takes. Everything in it can be made again."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from pretextlab.errors import RunError
from pretextlab.store.drafts import DRAFTS, remove_abandoned_drafts
from pretextlab.store.manifest import MANIFEST
from pretextlab.store.store import RUNS, Store

_KEY = "[0-9a-f]" * 32


@dataclass(frozen=True)
class Cleaned:
    folders: int
    size: int


def clean(store: Store, *, keep_days: float, checkpoints: bool, dry_run: bool) -> Cleaned:
    """Remove drafts, and entries unused for `keep_days`. Of a remote store, the local copy."""
    root = store.root
    for path in (root / ".locks" / RUNS).glob("*"):
        try:
            with FileLock(path, blocking=False):
                pass
        except Timeout:
            raise RunError("A run is using the store. Clean up when it has ended.") from None
    if not dry_run:
        remove_abandoned_drafts(root / DRAFTS)
    limit = time.time() - keep_days * 86400
    # Only what has a lock is ours, should the store share its folder with other files.
    names = [path.relative_to(root / ".locks") for path in root.glob(f".locks/*/{_KEY}")]
    names += [path.parent.relative_to(root) for path in root.glob(f"[!.]*/{_KEY}/{MANIFEST}")]
    folders = size = 0
    for name in sorted(set(names)):
        doomed = [root / DRAFTS / name]  # Where release 0.2 kept them.
        if checkpoints:
            doomed.append(root / ".checkpoints" / name)
        if _last_use(root / name) <= limit:
            doomed.append(root / name)
        with store.lock(name.as_posix()):
            for folder in filter(Path.exists, doomed):
                folders += 1
                size += sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
                if not dry_run:
                    shutil.rmtree(folder)
    return Cleaned(folders, size)


def _last_use(entry: Path) -> float:
    manifest = entry / MANIFEST
    return manifest.stat().st_mtime if manifest.exists() else 0.0
