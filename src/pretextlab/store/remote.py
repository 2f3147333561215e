"""The copy of a store that lives at an fsspec URL, such as an S3 bucket."""

import errno
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec

from pretextlab.errors import InputError, RunError, TransientError
from pretextlab.store.manifest import MANIFEST, Manifest, read_whole_manifest
from pretextlab.urls import is_passing, without_password

logger = logging.getLogger(__name__)


class Remote:
    """Uploads and downloads entries, by their name "kind/key".

    An entry exists once its manifest does.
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

    def download(self, name: str, folder: Path) -> bool:
        """Copy the entry into `folder`. False if it is absent or damaged."""
        with self._explained():
            if not self.files.exists(self._path(name, MANIFEST)):
                return False
            for file in self._listing(name):
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):  # removed since it was listed
                    self.files.get_file(self._path(name, file), str(folder / file))
            if read_whole_manifest(folder) is not None:
                return True
            # Without its manifest, a machine that still has a good copy uploads it again.
            logger.warning("The entry %s is damaged in %s.", name, self.url)
            self._withdraw(name)
            return False

    def upload(self, folder: Path, name: str) -> None:
        """Upload `folder`, its manifest last, so that an upload that is cut short is no entry."""
        paths = [path for path in folder.rglob("*") if path.is_file()]
        with self._explained():
            self._withdraw(name)
            for path in sorted(paths, key=lambda path: path == folder / MANIFEST):
                target = self._path(name, path.relative_to(folder).as_posix())
                # S3 has no folders, and would take this as leave to create a misspelt bucket.
                if "s3" not in self.files.protocol:
                    self.files.makedirs(target.rpartition("/")[0], exist_ok=True)
                self.files.put_file(str(path), target)

    def has(self, name: str, manifest: Manifest) -> bool:
        """Whether this very content is there. File contents are checked by `download` alone."""
        with self._explained():
            if not self._listing(name) >= {MANIFEST, *manifest["files"]}:
                return False
            try:
                there = json.loads(self.files.cat_file(self._path(name, MANIFEST)))
                return bool(there["digest"] == manifest["digest"])
            except (FileNotFoundError, ValueError, KeyError, TypeError):
                return False

    def remove(self, name: str) -> None:
        with self._explained(), suppress(FileNotFoundError):
            self._withdraw(name)
            self.files.rm(f"{self.root}/{name}", recursive=True)

    def names(self) -> list[str]:
        with self._explained():
            manifests = self.files.glob(f"{self.root}/*/*/{MANIFEST}")
        return sorted("/".join(path.split("/")[-3:-1]) for path in manifests)

    def _path(self, name: str, file: str) -> str:
        return f"{self.root}/{name}/{file}"

    def _listing(self, name: str) -> set[str]:
        prefix = self._path(name, "")
        files = {path.removeprefix(prefix) for path in self.files.find(prefix)}
        # An object's key can be any text; only plain relative paths may become local files.
        return {file for file in files if not {"", ".."} & set(file.split("/"))}

    def _withdraw(self, name: str) -> None:
        """Delete the entry's manifest. It looks first, so that adding needs no right to delete."""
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
                    "write it. Replacing an entry, and `clean`, also need permission to delete."
                ) from error
            raise
