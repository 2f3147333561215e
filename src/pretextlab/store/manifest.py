"""The file that tells whether a store entry, or a model, is whole."""

import json
from pathlib import Path
from typing import Any

from pretextlab.formats import require_format
from pretextlab.store.digests import digest_of_file, digest_of_json

FORMAT = 1
MANIFEST = "manifest.json"


class DamagedError(Exception):
    """The message is the name of a file that is missing or changed."""


def write_manifest(folder: Path, recipe: dict[str, Any], facts: dict[str, Any]) -> dict[str, Any]:
    files = {
        path.relative_to(folder).as_posix(): digest_of_file(path)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }
    facts = json.loads(json.dumps(facts))
    digest = digest_of_json([files, facts])
    manifest = {"format": FORMAT, "recipe": recipe, "files": files, "facts": facts}
    manifest["digest"] = digest
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return manifest


def read_whole_manifest(folder: Path) -> dict[str, Any] | None:
    """The manifest, or None when it or any file that it lists is missing or changed."""
    try:
        return checked_manifest(folder)
    except DamagedError:
        return None


def checked_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_text())
        newer = manifest["format"] > FORMAT
        whole = newer or manifest["digest"] == digest_of_json(
            [manifest["files"], manifest["facts"]]
        )
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise DamagedError(MANIFEST) from None
    if newer:
        require_format(manifest, FORMAT, folder)
    if not whole:
        raise DamagedError(MANIFEST)
    for name, digest in manifest["files"].items():
        if not (folder / name).is_file() or digest_of_file(folder / name) != digest:
            raise DamagedError(name)
    return manifest
