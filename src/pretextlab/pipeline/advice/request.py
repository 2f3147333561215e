"""From a path and a few column names to the source part of a spec."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.sources.base import PATH_KEYS
from pretextlab.sources.images.source import Images
from pretextlab.sources.tables.source import Arrays, Table
from pretextlab.spec.loading import parse_setting, validated
from pretextlab.spec.overlay import nested, overlay
from pretextlab.spec.recipes import image_side
from pretextlab.store.copies import Copies
from pretextlab.store.store import Store
from pretextlab.urls import absolute

OwnSource = Table | Arrays | Images


def source_for(
    data: Any,
    label: str | None,
    text: Sequence[str] = (),
    settings: Sequence[str] = (),
    encoder: str | None = None,
) -> OwnSource:
    """`data` is a path or a DataFrame. `settings` are KEY=VALUE, with or without `source.`.

    Images are read at the size that the pretrained `encoder` needs.
    """
    if isinstance(data, str | Path):
        path, document = str(data), dict[str, Any](path=str(data))
    else:
        with importing:
            from pretextlab.sources.in_memory import stored_source

        path, document = "the data", stored_source(data)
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
    kind = document.setdefault("kind", None) or _kind(document["path"], "text" in document)
    document["kind"] = kind
    if kind == "images":
        return validated(
            Images, {"size": image_side(encoder)} | document, f"The settings for {path}"
        )
    if kind == "arrays":
        return validated(Arrays, document, f"The settings for {path}")
    if kind == "table":
        return validated(Table, document, f"The settings for {path}")
    raise InputError(f"source.kind is {kind!r}. Use table, arrays or images.")


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return [_absolute(item) for item in value]
    return absolute(value) if isinstance(value, str) else value


def _kind(place: str, has_text: bool) -> str:
    with importing:
        from pretextlab.sources.images.ingest import is_image_source

    if place.lower().endswith(".npz"):
        return "arrays"
    return "images" if not has_text and is_image_source(Copies(Store()).path(place)) else "table"
