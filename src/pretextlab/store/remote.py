"""The copy of a store that lives at an fsspec URL, such as an S3 bucket."""

from pathlib import Path
from typing import Any

import fsspec

from pretextlab.store.manifest import MANIFEST


class Remote:
    """Moves whole entries. An entry is named "kind/key", and exists once its manifest does."""

    def __init__(self, url: str) -> None:
        self.files, self.root = fsspec.url_to_fs(url, use_listings_cache=False)

    def download(self, name: str, folder: Path) -> bool:
        prefix = f"{self.root}/{name}/"
        if not self.files.exists(prefix + MANIFEST):
            return False
        for path in self.files.find(prefix):
            target = folder / path.removeprefix(prefix)
            target.parent.mkdir(parents=True, exist_ok=True)
            self.files.get_file(path, str(target))
        return True

    def upload(self, folder: Path, name: str) -> None:
        paths = [path for path in folder.rglob("*") if path.is_file()]
        for path in sorted(paths, key=lambda path: path == folder / MANIFEST):
            target = f"{self.root}/{name}/{path.relative_to(folder).as_posix()}"
            self.files.makedirs(target.rpartition("/")[0], exist_ok=True)
            self.files.put_file(str(path), target)

    def has(self, name: str, manifest: dict[str, Any]) -> bool:
        prefix = f"{self.root}/{name}/"
        found = {path.removeprefix(prefix) for path in self.files.find(prefix)}
        return found >= {MANIFEST, *manifest["files"]}

    def remove(self, name: str) -> None:
        self.files.rm(f"{self.root}/{name}", recursive=True)

    def names(self) -> list[str]:
        manifests = self.files.glob(f"{self.root}/*/*/{MANIFEST}")
        return ["/".join(path.split("/")[-3:-1]) for path in manifests]
