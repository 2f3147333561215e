"""How a short overlay, or a KEY=VALUE setting, changes a spec."""

from collections.abc import Mapping
from typing import Any


def overlay(base: Any, changes: Any) -> Any:
    """Mappings merge key by key, unless they name different kinds. Anything else replaces."""
    if not isinstance(base, dict) or not isinstance(changes, dict):
        return changes
    if "kind" in base and changes.get("kind", base["kind"]) != base["kind"]:
        return changes
    if "given" in base and changes.get("given", base["given"]) != base["given"]:
        base = {key: base[key] for key in base.keys() & {"pairs"}}  # All pairings have this one.
    return base | {key: overlay(base.get(key), value) for key, value in changes.items()}


def nested(dotted_key: str, value: Any) -> dict[str, Any]:
    """("a.b", 1) as {"a": {"b": 1}}."""
    first, _, rest = dotted_key.partition(".")
    return {first: nested(rest, value) if rest else value}


def flattened(document: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": 1}} as {"a.b": 1}."""
    flat: dict[str, Any] = {}
    for key, value in document.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
