"""The copy of a store that lives at an fsspec URL, such as an S3 bucket."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec

from pretextlab.errors import InputError, RunError, TransientError
from pretextlab.store.manifest import (
    MANIFEST,
    DamagedError,
    Manifest,
    parsed_manifest,
    read_whole_manifest,
)
from pretextlab.urls import is_passing, without_password

logger = logging.getLogger(__name__)


class Remote:
    """Uploads and downloads entries, by their name "kind/key".

    There are no locks, so several machines may make one entry, and their bytes may differ. Each
    such version has a folder of its own, kind/key/DIGEST. The entry exists once a copy of one
    version's manifest lies at kind/key, and that version counts.
    """

    def __init__(self, url: str) -> None:
        self.url = without_password(url)
        try:
            self.files, root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(
                f"The store {self.url} cannot be opened: {error}. Set PRETEXTLAB_STORE to a path "
                "or an fsspec URL; for s3://, install pretextlab[s3]."
            ) from error
        self.root = root.rstrip("/")

    def download(self, name: str, folder: Path, digest: str = "") -> Manifest | None:
        """Copy the entry, or its version `digest`, into `folder`. None if absent or damaged."""
        with self._explained():
            if not (digest := digest or self._chosen(name)):
                return None
            files, place = self._listing(name), name
            # Release 0.2 kept the files beside the entry's manifest.
            if f"{digest}/{MANIFEST}" in files:
                files, place = _below(digest, files), f"{name}/{digest}"
            elif self._chosen(name) != digest:
                return None
            for file in files:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):  # removed since it was listed
                    self.files.get_file(self._path(place, file), str(folder / file))
            if (manifest := read_whole_manifest(folder)) and manifest["digest"] == digest:
                return manifest
            # Without its manifest, a machine that still has a good copy uploads it again.
            logger.warning("The entry %s is damaged in %s.", name, self.url)
            self._withdraw(place)
            return None

    def share(self, folder: Path, name: str, manifest: Manifest) -> Manifest:
        """Upload `folder` unless the entry is there. Returns the manifest of the one that counts.

        Nothing is deleted or written over with other content, so a machine that comes late, or
        is lost halfway, harms no reader.
        """
        with self._explained():
            if first := self._whole(name):
                return first
            # The manifest last, so that an upload that is cut short is no version.
            for file in (*manifest["files"], MANIFEST):
                self._put(folder / file, self._path(f"{name}/{manifest['digest']}", file))
            if first := self._whole(name):
                return first
            self._put(folder / MANIFEST, self._path(name, MANIFEST))
            return manifest

    def remove(self, name: str) -> None:
        with self._explained(), suppress(FileNotFoundError):
            self._withdraw(name)
            self.files.rm(f"{self.root}/{name}", recursive=True)

    def names(self) -> list[str]:
        with self._explained():
            manifests = self.files.glob(f"{self.root}/*/*/{MANIFEST}")
        return sorted("/".join(path.split("/")[-3:-1]) for path in manifests)

    def _chosen(self, name: str) -> str:
        """The digest of the version that counts, or nothing."""
        manifest = self._manifest(name)
        return manifest["digest"] if manifest else ""

    def _whole(self, name: str) -> Manifest | None:
        """Its manifest, if all its files are there. Only `download` checks their content."""
        if manifest := self._manifest(name):
            there = _below(manifest["digest"], self._listing(name))
            return manifest if there >= {MANIFEST, *manifest["files"]} else None
        return None

    def _manifest(self, name: str) -> Manifest | None:
        try:
            text = self.files.cat_file(self._path(name, MANIFEST))
            return parsed_manifest(text, Path(self.url, name))
        except (FileNotFoundError, DamagedError):
            return None

    def _put(self, path: Path, target: str) -> None:
        # S3 has no folders, and would take this as leave to create a misspelt bucket.
        if "s3" not in self.files.protocol:
            self.files.makedirs(target.rpartition("/")[0], exist_ok=True)
        self.files.put_file(str(path), target)

    def _path(self, name: str, file: str) -> str:
        return f"{self.root}/{name}/{file}"

    def _listing(self, name: str) -> set[str]:
        prefix = self._path(name, "")
        files = {path.removeprefix(prefix) for path in self.files.find(prefix)}
        # An object's key can be any text; only plain relative paths may become local files.
        return {file for file in files if not {"", ".."} & set(file.split("/"))}

    def _withdraw(self, name: str) -> None:
        """Delete its manifest. It looks first, so that adding needs no right to delete."""
        if self.files.exists(manifest := self._path(name, MANIFEST)):
            with suppress(FileNotFoundError):
                self.files.rm_file(manifest)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn the errors of fsspec's back ends into ours, with a remedy."""
        try:
            yield
        except Exception as error:
            kinds = type(error).__mro__
            code = getattr(error, "errno", None)
            if is_passing(error):
                raise TransientError(
                    f"The store at {self.url} does not answer ({error}). Check the network and "
                    "the endpoint, then repeat the command: finished steps are kept."
                ) from error
            from_s3 = any(kind.__module__.startswith("botocore") for kind in kinds)
            if from_s3 or (isinstance(error, OSError) and code != errno.ENOSPC):
                raise RunError(
                    f"The store at {self.url} cannot be used ({error}). Check that the bucket "
                    "or folder exists, and that this machine's credentials may list, read and "
                    "write it. Mending a damaged entry also needs permission to delete."
                ) from error
            raise


def _below(folder: str, files: set[str]) -> set[str]:
    return {file.partition("/")[2] for file in files if file.startswith(f"{folder}/")}
