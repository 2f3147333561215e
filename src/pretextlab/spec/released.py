"""The spellings of spec format 1, which stay valid: `probe` and `network` are both `head`."""

from typing import Any


def respelled(document: dict[str, Any]) -> dict[str, Any]:
    """For a file or an override alike, before it is laid over another."""
    document = dict(_with_head(document))
    if isinstance(methods := document.get("methods"), dict):
        return document | {"methods": {name: _with_head(own) for name, own in methods.items()}}
    return document


def features_under_network(method: dict[str, Any]) -> dict[str, Any]:
    """`use: network` left it to the network whether it starts from psi or from X1."""
    if method.get("use") != "network":
        return method
    kind = method["head"].get("kind") if isinstance(method["head"], dict) else None
    if kind not in ("finetune", "resnet18"):
        raise ValueError("`use: network` and a `network` go together. Give both or neither")
    return method | {"use": "psi" if kind == "finetune" else "x1"}


def _with_head(keys: Any) -> Any:
    if not isinstance(keys, dict):
        return keys
    heads = [keys[key] for key in ("probe", "head", "network") if keys.get(key) is not None]
    rest = {key: value for key, value in keys.items() if key not in ("probe", "network")}
    return rest | {"head": heads[-1]} if heads else rest
