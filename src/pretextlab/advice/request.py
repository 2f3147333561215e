"""From a path and a few column names to the source part of a spec."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pretextlab.errors import InputError
from pretextlab.spec.images import Images
from pretextlab.spec.loading import PATH_KEYS, parse_setting, validated
from pretextlab.spec.overlay import nested, overlay
from pretextlab.spec.tables import Arrays, Table

# Large enough to show what a pretext does, and small enough for a CPU.
IMAGE_SIZE = 32

OwnSource = Table | Arrays | Images


def source_for(
    path: str, label: str | None, text: Sequence[str] = (), settings: Sequence[str] = ()
) -> OwnSource:
    """`settings` are KEY=VALUE for the source, with or without `source.` before the key."""
    document: dict[str, Any] = {"path": path}
    if label is not None:
        document["label"] = label
    if text:
        document["text"] = text[0] if len(text) == 1 else list(text)
    for setting in settings:
        key, _, typed = setting.partition("=")
        key = key.strip().removeprefix("source.")
        # These take a bare mark such as : or | or a comma, which YAML would read as syntax.
        bare = key in ("separator", "decimal", "label_before") and len(typed) == 1
        document = overlay(document, nested(key, typed if bare else parse_setting(setting)[1]))
    for key in document.keys() & set(PATH_KEYS):
        document[key] = _absolute(document[key])
    kind = document.setdefault("kind", None) or _kind(Path(document["path"]), "text" in document)
    document["kind"] = kind
    if kind == "images":
        return validated(Images, {"size": IMAGE_SIZE} | document, f"The settings for {path}")
    if kind == "arrays":
        return validated(Arrays, document, f"The settings for {path}")
    if kind == "table":
        return validated(Table, document, f"The settings for {path}")
    raise InputError(f"source.kind is {kind!r}. Use table, arrays or images.")


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return [_absolute(item) for item in value]
    return str(Path(value).expanduser().absolute()) if isinstance(value, str) else value


def _kind(path: Path, has_text: bool) -> str:
    from pretextlab.sources.images.ingest import is_image_source

    if path.suffix.lower() == ".npz":
        return "arrays"
    return "images" if not has_text and path.exists() and is_image_source(path) else "table"
