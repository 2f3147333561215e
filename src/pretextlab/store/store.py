"""Results named by what they were made from: caching, resume and sharing in one mechanism."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from pretextlab.errors import RunError
from pretextlab.execution.imports import importing
from pretextlab.execution.threads import this_thread
from pretextlab.home import home, store_url
from pretextlab.store.digests import digest_of_json
from pretextlab.store.drafts import DRAFTS, draft_folder, remove_abandoned_drafts
from pretextlab.store.manifest import MANIFEST, read_whole_manifest, write_manifest

if TYPE_CHECKING:
    from pretextlab.store.remote import Remote

logger = logging.getLogger(__name__)
RUNS = "runs"


@dataclass(frozen=True)
class Ref:
    """Points at an entry. `key` hashes its recipe and `digest` its content."""

    kind: str
    key: str
    digest: str
    facts: dict[str, Any]
    computed: bool
    """False when the entry was found in the store."""

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.key}"


@dataclass(frozen=True)
class Draft:
    """Where a step writes. `checkpoints` is not made for it, and outlives a failure."""

    folder: Path
    checkpoints: Path


class Store:
    """Holds only its URL, so that it can be sent to a worker on another machine."""

    def __init__(self, url: str | None = None) -> None:
        self.url = url or store_url()

    @property
    def root(self) -> Path:
        """The store itself, or this machine's copy of a remote one."""
        if "://" in self.url:
            return home() / "mirrors" / digest_of_json(self.url)
        return Path(self.url)

    @property
    def remote(self) -> "Remote | None":
        if "://" not in self.url:
            return None
        with importing:
            from pretextlab.store.remote import Remote

        return Remote(self.url)

    def make(
        self, kind: str, recipe: dict[str, Any], build: Callable[[Draft], dict[str, Any]]
    ) -> Ref:
        """Find the entry for `recipe`, or have `build` write it and return its facts."""
        key = digest_of_json([kind, recipe])
        name = f"{kind}/{key}"
        with self._making(name):
            manifest = self._find(name)
            computed = manifest is None
            if manifest is None:
                checkpoints = self.root / ".checkpoints" / name
                with self._staging(name) as folder:
                    manifest = write_manifest(folder, recipe, build(Draft(folder, checkpoints)))
                    self._publish(folder, name)
                shutil.rmtree(checkpoints, ignore_errors=True)
            remote = self.remote
            if remote and (computed or not remote.has(name, manifest)):
                remote.upload(self.root / name, name)
        # The manifest's time tells `clean` when the entry was last used.
        with suppress(OSError):
            os.utime(self.root / name / MANIFEST)
        return Ref(kind, key, manifest["digest"], manifest["facts"], computed)

    def folder(self, ref: Ref) -> Path:
        """The entry's files on this machine."""
        folder = self.root / ref.name
        if not (folder / MANIFEST).exists():
            with self.lock(ref.name):
                if self._find(ref.name) is None:
                    raise RunError(
                        f"{ref.name} is not in the store at {self.url}. If it was just deleted, "
                        "run the command again. On a cluster, set PRETEXTLAB_STORE to a path or "
                        "URL that every worker can reach."
                    )
        return folder

    def url_of(self, ref: Ref) -> str:
        return f"{self.url}/{ref.name}"

    def lock(self, name: str) -> FileLock:
        path = self.root / ".locks" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(path)

    @contextmanager
    def in_use(self, token: str) -> Iterator[None]:
        """Keeps `clean` away while a run is under way."""
        remove_abandoned_drafts(self.root / DRAFTS)
        with self.lock(f"{RUNS}/{token}") as held:
            try:
                yield
            finally:
                with suppress(OSError):
                    Path(held.lock_file).unlink()

    @contextmanager
    def _making(self, name: str) -> Iterator[None]:
        """Whoever holds the lock may need this worker's thread to finish."""
        lock = self.lock(name)
        while True:
            with suppress(Timeout):
                lock.acquire(blocking=False)
                break
            with this_thread.waiting(), lock:
                pass
        try:
            yield
        finally:
            lock.release()

    def _find(self, name: str) -> dict[str, Any] | None:
        folder = self.root / name
        manifest = read_whole_manifest(folder)
        if manifest is not None:
            return manifest
        if folder.exists():
            logger.warning("The store entry %s is damaged; making it again.", name)
            shutil.rmtree(folder)
        if remote := self.remote:
            with self._staging(name) as copy:
                if remote.download(name, copy) and (manifest := read_whole_manifest(copy)):
                    self._publish(copy, name)
        return manifest

    @contextmanager
    def _staging(self, name: str) -> Iterator[Path]:
        with draft_folder(self.root / DRAFTS) as scratch:
            (folder := scratch / name).mkdir(parents=True)
            yield folder

    def _publish(self, folder: Path, name: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        folder.rename(self.root / name)
