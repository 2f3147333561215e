"""The file that makes a folder a store entry, and tells whether the entry is whole."""

import json
from pathlib import Path
from typing import Any

from pretextlab.formats import require_format
from pretextlab.store.digests import digest_of_file, digest_of_json

FORMAT = 1
MANIFEST = "manifest.json"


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
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_text())
        newer = manifest["format"] > FORMAT
        whole = newer or (
            manifest["digest"] == digest_of_json([manifest["files"], manifest["facts"]])
            and all(
                digest_of_file(folder / name) == kept for name, kept in manifest["files"].items()
            )
        )
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    if newer:
        require_format(manifest, FORMAT, folder)
    return manifest if whole else None
