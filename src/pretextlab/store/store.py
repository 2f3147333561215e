"""Results named by what they were made from: caching, resume and sharing in one mechanism."""

import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from pretextlab.errors import RunError
from pretextlab.execution.imports import importing
from pretextlab.execution.threads import this_thread
from pretextlab.home import home, store_url
from pretextlab.store.digests import Each, digest_of_json
from pretextlab.store.drafts import DRAFTS, draft_folder, remove_abandoned_drafts
from pretextlab.store.manifest import (
    MANIFEST,
    Manifest,
    StoredFacts,
    read_whole_manifest,
    write_manifest,
)

if TYPE_CHECKING:
    from pretextlab.store.remote import Remote

logger = logging.getLogger(__name__)
RUNS = "runs"
CHECKPOINTS = ".checkpoints"
_making_in: ContextVar["Store | None"] = ContextVar("making_in", default=None)


@dataclass(frozen=True)
class Ref:
    """Points at an entry of the store. It is small, so steps pass it in place of the files."""

    kind: str
    """Which step made it, such as "ingest"."""
    key: str
    """The digest of its recipe."""
    digest: str
    """The digest of its content."""
    facts: StoredFacts
    computed: bool
    """False when the entry was found in the store."""

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.key}"


@dataclass(frozen=True)
class Draft:
    """Where a step writes its entry."""

    folder: Path
    """Empty at first. It becomes the entry if the step ends without an error."""
    checkpoints: Path
    """A folder that the step may create, and that a later try finds again after a failure."""


class Store:
    """A folder or bucket of entries, each a folder of files that is named by its recipe.

    It holds only its URL, so that it can be sent to a worker on another machine.
    """

    def __init__(self, url: str | None = None) -> None:
        self.url = url or store_url()

    @property
    def root(self) -> Path:
        """The local folder: the store itself, or this machine's copy of a remote one."""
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
        self,
        kind: str,
        recipe: Mapping[str, object],
        build: Callable[[Draft], Mapping[str, object]],
        each: Each = map,
    ) -> Ref:
        """Find an entry, or else make it. Of several processes that want it, only one makes it.

        Args:
            kind: Names the step, and the folder of its entries.
            recipe: JSON of everything that decides the result.
            build: Writes the files into the draft, and returns the facts, as JSON.
            each: Hashes the entry's files, when it is made and when it is found.
        """
        key = digest_of_json([kind, recipe])
        name = f"{kind}/{key}"
        with self._making(name):
            manifest = self._find(name, name, each=each)
            computed = manifest is None
            if manifest is None:
                checkpoints = self.root / CHECKPOINTS / name
                with self._staging(name) as folder:
                    facts = build(Draft(folder, checkpoints))
                    manifest = write_manifest(folder, recipe, facts, each)
                    self._publish(folder, name)
                shutil.rmtree(checkpoints, ignore_errors=True)
            if remote := self.remote:
                manifest = remote.share(self.root / name, name, manifest)
            if remote and computed:
                with suppress(RunError):  # It may lack the right to delete.
                    remote.remove(f"{CHECKPOINTS}/{name}")
        # The manifest's time tells `clean` when the entry was last used.
        with suppress(OSError):
            os.utime(self.root / name / MANIFEST)
        return Ref(kind, key, manifest["digest"], manifest["facts"], computed)

    def folder(self, ref: Ref) -> Path:
        """The local folder of the entry's files, which are downloaded if need be."""
        # This machine may have made a version of its own, which another's came before.
        for place in (ref.name, f"{ref.kind}/{digest_of_json([ref.key, ref.digest])}"):
            if not (manifest := self.root / place / MANIFEST).exists():
                with self.lock(place):
                    if self._find(ref.name, place, ref.digest) is None:
                        break
            if "://" not in self.url or json.loads(manifest.read_text())["digest"] == ref.digest:
                return manifest.parent
        raise RunError(
            f"{ref.name} is not in the store at {self.url}. If it was just deleted, run the "
            "command again. On a cluster, set PRETEXTLAB_STORE to a path or URL that every worker "
            "can reach."
        )

    def url_of(self, ref: Ref) -> str:
        """Where all machines find the entry's files."""
        return f"{self.url}/{ref.name}" + (f"/{ref.digest}" if "://" in self.url else "")

    def shared_place(self, path: Path) -> Path | str:
        """Where all machines find a file below `root`: at that path, or at its URL."""
        if "://" not in self.url or not path.is_relative_to(self.root):
            return path
        return f"{self.url}/{path.relative_to(self.root).as_posix()}"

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
        """Hold the entry's lock. The wait for it frees this worker's thread for its holder."""
        lock = self.lock(name)
        while True:
            with suppress(Timeout):
                lock.acquire(blocking=False)
                break
            with this_thread.waiting(), lock:
                pass
        token = _making_in.set(self)
        try:
            yield
        finally:
            _making_in.reset(token)
            lock.release()

    def _find(self, name: str, place: str, digest: str = "", each: Each = map) -> Manifest | None:
        """The manifest of a whole entry at `place`, to which a remote one is copied if need be.

        A damaged local one is removed. `digest` names the remote version, if not any will do.
        """
        folder = self.root / place
        manifest = read_whole_manifest(folder, each)
        if manifest is not None:
            return manifest
        if folder.exists():
            logger.warning("The store entry %s is damaged; making it again.", name)
            shutil.rmtree(folder)
        if remote := self.remote:
            with self._staging(name) as copy:
                if manifest := remote.download(name, copy, digest):
                    self._publish(copy, place)
        return manifest

    @contextmanager
    def _staging(self, name: str) -> Iterator[Path]:
        with draft_folder(self.root / DRAFTS) as scratch:
            (folder := scratch / name).mkdir(parents=True)
            yield folder

    def _publish(self, folder: Path, name: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        folder.rename(self.root / name)


def current_store() -> Store | None:
    """The store in which the calling step is making its entry."""
    return _making_in.get()
