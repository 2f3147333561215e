"""The file that tells whether a store entry, or a model, is whole."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from pretextlab.formats import require_format
from pretextlab.store.digests import Each, digest_of_file, digest_of_json

FORMAT = 1
MANIFEST = "manifest.json"


StoredFacts: TypeAlias = dict[str, Any]
"""The JSON that a step keeps beside its files. Only that step knows its keys and their types."""


class Manifest(TypedDict):
    """The content of manifest.json."""

    format: int
    recipe: Mapping[str, object]
    """What the folder was made from."""
    files: dict[str, str]
    """The digest of each file, by its relative path."""
    facts: StoredFacts
    digest: str
    """Of `files` and `facts` together."""


class DamagedError(Exception):
    """The message is the name of a file that is missing or changed."""


def write_manifest(
    folder: Path, recipe: Mapping[str, object], facts: Mapping[str, object], each: Each = map
) -> Manifest:
    """List the files that are in `folder` now, and so declare it whole."""
    paths = sorted(filter(Path.is_file, folder.rglob("*")))
    names = [path.relative_to(folder).as_posix() for path in paths]
    files = dict(zip(names, each(digest_of_file, paths), strict=True))
    stored = json.loads(json.dumps(facts))  # as a later reader will get them
    digest = digest_of_json([files, stored])
    manifest = Manifest(format=FORMAT, recipe=recipe, files=files, facts=stored, digest=digest)
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return manifest


def read_whole_manifest(folder: Path, each: Each = map) -> Manifest | None:
    """The manifest, or None when it or any file that it lists is missing or changed."""
    try:
        return checked_manifest(folder, each)
    except DamagedError:
        return None


def checked_manifest(folder: Path, each: Each = map) -> Manifest:
    """The manifest. Raises DamagedError if it or any file that it lists is missing or changed."""
    try:
        manifest = parsed_manifest((folder / MANIFEST).read_bytes(), folder)
    except (FileNotFoundError, NotADirectoryError):
        raise DamagedError(MANIFEST) from None
    files = manifest["files"]
    for name in files:
        if not (folder / name).is_file():
            raise DamagedError(name)
    for name, digest in zip(
        files, each(digest_of_file, [folder / it for it in files]), strict=True
    ):
        if digest != files[name]:
            raise DamagedError(name)
    return manifest


def parsed_manifest(text: bytes, folder: Path) -> Manifest:
    """The manifest of `folder`, whose files are not checked. Raises DamagedError if changed."""
    try:
        manifest: Manifest = json.loads(text)
        newer = manifest["format"] > FORMAT
        whole = newer or manifest["digest"] == digest_of_json(
            [manifest["files"], manifest["facts"]]
        )
    except (ValueError, KeyError, TypeError):
        raise DamagedError(MANIFEST) from None
    if newer:
        require_format(manifest, FORMAT, folder)
    if not whole:
        raise DamagedError(MANIFEST)
    return manifest
