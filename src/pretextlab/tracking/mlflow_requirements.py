"""The packages that a saved model needs, from the settings of its parts. No code is imported."""

import json
from collections.abc import Iterator
from importlib.metadata import (
    EntryPoint,
    distribution,
    entry_points,
    packages_distributions,
    requires,
)
from pathlib import Path

from pydantic import JsonValue

from pretextlab.parts.code import modules_needed

_HUB = '; extra == "hub"'


def requirements_of(model: Path) -> list[str]:
    """Lines for pip. pretextlab is left out: its name is not ours on any package index."""
    declared = requires("pretextlab") or []
    lines = [line for line in declared if "extra ==" not in line]
    plugins = {point.name: point.value for point in _plugins()}
    for part in _mappings(json.loads((model / "model.json").read_text())):
        kind = str(part.get("kind") or part.get("given"))
        if kind in ("pretrained", "sentence_encoder", "joint_embedding") and part.get("model"):
            lines += [line.removesuffix(_HUB) for line in declared if line.endswith(_HUB)]
        if ":" in (target := plugins.get(kind, kind)):
            lines += [f"# Also the code of {target!r}", *_of_code(target.partition(":")[0])]
    return list(dict.fromkeys(lines))


def _plugins() -> Iterator[EntryPoint]:
    installed = entry_points()
    for family in ("encoder", "view", "pairing", "learner", "backbone"):
        yield from installed.select(group=f"pretextlab.{family}s")


def _of_code(module: str) -> Iterator[str]:
    """The installed packages that a module of the user's imports, each with its version."""
    providers = packages_distributions()
    for name in sorted(modules_needed(module) - {"pretextlab"}):
        for package in map(distribution, providers.get(name, ())):
            # One that was installed from source may share its name with a stranger's.
            if package.read_text("direct_url.json") is None:
                yield f"{package.name}=={package.version.partition('+')[0]}"


def _mappings(value: JsonValue) -> Iterator[dict[str, JsonValue]]:
    """Every object within a JSON value, at any depth."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _mappings(item)
