"""Specs of format 1, turned into today's format as they are loaded. No other module knows it.

Format 1 called a method's head `probe`, or `network` if it was a neural network. With
`use: network`, the kind of that network decided which features it started from.

Hand-written files and settings seldom state their format, so the old keys are recognised by name.
"""

from pydantic import JsonValue

from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.parts.overlay import Document, mapping_at
from pretextlab.spec.experiment import FORMAT

_USE_OF_NETWORK = {"finetune": "psi", "resnet18": "x1"}


def migrated(changes: Document, base: Document, place: str) -> Document:
    """Returns `changes` in today's format.

    Args:
        changes: A whole spec, or any part of one: a file that extends another, or one setting.
        base: What `changes` will be laid over, in today's format. Empty for a whole spec.
        place: Names `changes` in an error.
    """
    changes = _with_head(changes)
    if "format" in changes:
        require_format(changes, FORMAT, place)
        changes["format"] = FORMAT
    if isinstance(methods := changes.get("methods"), dict):
        shared_kind = _kind_at(changes, "head") or _kind_at(base, "head")
        earlier = mapping_at(base, "methods")
        changes["methods"] = {
            name: _method(own, mapping_at(earlier, name), shared_kind, place)
            for name, own in methods.items()
        }
    return changes


def _method(own: JsonValue, earlier: Document, shared_kind: str | None, place: str) -> JsonValue:
    if not isinstance(own, dict):
        return own
    method = _with_head(own)
    kind = _kind_at(method, "head") or _kind_at(earlier, "head") or shared_kind
    if own.get("use") == "network":
        if kind not in _USE_OF_NETWORK:
            raise InputError(
                f"{place}: `use: network` and a `network` go together. Give both or neither."
            )
        method["use"] = _USE_OF_NETWORK[kind]
    # A setting that swaps the network also swaps its features, unless they are named.
    names_features = "use" in own or (earlier | own).get("encoder")
    if _kind_at(own, "network") in _USE_OF_NETWORK and kind and not names_features:
        method["use"] = _USE_OF_NETWORK[kind]
    return method


def _with_head(keys: Document) -> Document:
    renamed = {key: value for key, value in keys.items() if key not in ("probe", "network")}
    # Of several, the last one counts: a method with a `network` had no use for its `probe`.
    for key in ("probe", "head", "network"):
        if keys.get(key) is not None:
            renamed["head"] = keys[key]
    return renamed


def _kind_at(keys: Document, key: str) -> str | None:
    kind = mapping_at(keys, key).get("kind")
    return kind if isinstance(kind, str) else None
