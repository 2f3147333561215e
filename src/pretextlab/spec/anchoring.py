"""Settings that a part reads as a path from the working folder, made to hold from any folder.

Loading makes every `path` absolute. These others are left as typed until a run writes them down.
"""

import os
import sys
from pathlib import Path

from pydantic import JsonValue


def anchored(settings: JsonValue) -> JsonValue:
    """`settings` with an absolute path for a local model, and for a file of a user's own part."""
    if isinstance(settings, list):
        return list(map(anchored, settings))
    if not isinstance(settings, dict):
        return settings
    if folders := _folders_of_own_part(settings):
        return _with_files(settings, folders)
    return {
        key: anchored_model(value) if key == "model" and isinstance(value, str) else anchored(value)
        for key, value in settings.items()
    }


def anchored_within(settings: JsonValue, key: str, value: JsonValue) -> JsonValue:
    """`value` with its files made absolute, if its dotted `key` leads into a user's own part."""
    for step in key.split("."):
        if isinstance(settings, list):
            settings = {str(position): item for position, item in enumerate(settings)}
        if not isinstance(settings, dict):
            break
        if folders := _folders_of_own_part(settings):
            return _with_files(value, folders)
        settings = settings.get(step)
    return value


def anchored_model(model: str) -> str:
    """The absolute path of a model's folder, or else its name on the hub."""
    is_local = any(os.access(Path(model, one), os.F_OK) for one in ("config.json", "modules.json"))
    return str(Path(model).absolute()) if is_local else model


def _folders_of_own_part(settings: dict[str, JsonValue]) -> list[Path]:
    """Where its relative paths may start. Empty for the settings of anything else."""
    module, is_own, _ = str(settings.get("kind") or settings.get("given")).partition(":")
    file = getattr(sys.modules.get(module), "__file__", None)
    return [Path(), *([Path(file).parent] if file else [])] if is_own else []


def _with_files(value: JsonValue, folders: list[Path]) -> JsonValue:
    """A text is a path if it looks like one and exists. A plain word may be meant as one."""
    if isinstance(value, list):
        return [_with_files(item, folders) for item in value]
    if isinstance(value, dict):
        return {key: _with_files(item, folders) for key, item in value.items()}
    if isinstance(value, str) and value.strip("./") and {".", "/"} & set(value):
        paths = (folder.absolute() / value for folder in folders)
        return next((str(path) for path in paths if os.path.exists(path)), value)  # noqa: PTH110
    return value
