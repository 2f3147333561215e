"""Specs before validation, and how a short overlay or a KEY=VALUE setting changes one."""

from collections.abc import Mapping
from typing import Annotated, TypeAlias

from pydantic import JsonValue, SkipValidation

from pretextlab.parts.kinds import NetworkFamily

Document: TypeAlias = dict[str, JsonValue]
"""The keys of a spec, or of a piece of one, as YAML gives them.

A caller in Python may also put a part or a path among the values. Those pass through untouched.
"""
Unchecked: TypeAlias = Annotated[JsonValue, SkipValidation]
"""A field of a sweep or a benchmark that is validated later, inside the spec that it goes into."""
# Settings of `joint_embedding` that are short for the setting of that name within one of its parts.
SHORT_KEYS: dict[NetworkFamily, tuple[str, ...]] = {
    "objective": ("projector", "temperature"),
    "augmentation": ("crop", "flip", "color", "corruption", "word_dropout"),
    "backbone": ("widths",),
    "optimizer": ("learning_rate", "weight_decay"),
}


def overlay(base: Mapping[str, JsonValue], changes: Mapping[str, JsonValue]) -> Document:
    """Returns `base` with `changes` laid over it.

    Mappings merge key by key, unless they name different kinds. Anything else is replaced.

    Example:
        >>> overlay({"head": {"kind": "svm", "C": 1}}, {"head": {"C": 10}})
        {'head': {'kind': 'svm', 'C': 10}}
        >>> overlay({"head": {"kind": "svm", "C": 1}}, {"head": {"kind": "forest"}})
        {'head': {'kind': 'forest'}}
    """
    if "kind" in base and changes.get("kind", base["kind"]) != base["kind"]:
        return dict(changes)
    if "given" in base and changes.get("given", base["given"]) != base["given"]:
        base = {key: base[key] for key in base.keys() & {"pairs"}}  # All pairings have this one.
    if base.get("kind") == "joint_embedding":
        base = _open_to_changes(base, changes)
    return {**base, **{key: overlay_value(base.get(key), new) for key, new in changes.items()}}


def _open_to_changes(
    network: Mapping[str, JsonValue], changes: Mapping[str, JsonValue]
) -> Document:
    """A network's settings, without the short forms that would undo `changes` to its parts."""
    opened = dict(network)
    for family, short_keys in SHORT_KEYS.items():
        if isinstance(new := changes.get(family), dict):
            if isinstance(old := opened.get(family), str) or callable(old):
                opened[family] = {"kind": old}
            for key in new.keys() & short_keys:
                opened.pop(key, None)
    return opened


def overlay_value(old: JsonValue, new: JsonValue) -> JsonValue:
    """`overlay`, for two values that need not be mappings. Keys from 0 change a list's items."""
    if isinstance(old, list) and isinstance(new, dict):
        changes, places = {str(key): new[key] for key in new}, list(map(str, range(len(old))))
        if changes and changes.keys() <= set(places):
            return [*overlay(dict(zip(places, old, strict=True)), changes).values()]
    return overlay(old, new) if isinstance(old, dict) and isinstance(new, dict) else new


def mapping_at(document: Document, key: str) -> Document:
    """The mapping under `key`. Empty if anything else is there, which validation will explain."""
    value = document.get(key)
    return value if isinstance(value, dict) else {}


def nested(dotted_key: str, value: JsonValue) -> Document:
    """Turns ("a.b", 1) into {"a": {"b": 1}}."""
    first, _, rest = dotted_key.partition(".")
    return {first: nested(rest, value) if rest else value}


def flattened(document: Mapping[str, JsonValue], prefix: str = "") -> Document:
    """Turns {"a": {"b": 1}} into {"a.b": 1}."""
    flat: Document = {}
    for key, value in document.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
