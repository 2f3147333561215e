"""From a built-in name or a YAML file, and overrides, to a validated spec."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, JsonValue, ValidationError

from pretextlab.errors import InputError
from pretextlab.execution.gpu import has_workstation_gpu
from pretextlab.parts import code
from pretextlab.parts.overlay import Document, nested, overlay
from pretextlab.sources.base import PATH_KEYS
from pretextlab.spec.anchoring import anchored
from pretextlab.spec.experiment import Experiment, Spec, Study
from pretextlab.spec.migration import migrated
from pretextlab.spec.yaml_text import parse_yaml, read_mapping, to_yaml
from pretextlab.urls import absolute

BUILTIN = Path(__file__).parent / "builtin"
BUILTIN_NAMES = (
    "sst",
    "digits",
    "yearbook",
    "yearbook-small",
    "yearbook-paper",
    "images-small",
    "images-gpu",
    "simulation",
    "topics",
    "walk",
)
Model = TypeVar("Model", bound=BaseModel)


def load_spec(
    name: str | Mapping[str, Any],
    *,
    data: str | None = None,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    before: Mapping[str, JsonValue] | None = None,
) -> Spec:
    """Read a spec, apply changes to it, and validate it.

    Args:
        name: A built-in name, the path of a YAML file, or the keys of a spec, whose values may
            also be parts.
        data: Takes the place of `source.path`.
        seed: Takes the place of the spec's.
        overrides: Settings of the form KEY=VALUE, as for `--set`.
        before: Values by dotted key, applied before those three.

    Raises:
        InputError: With one line that names the file, the key and the remedy.
    """
    document = spec_document(name, data, seed, overrides, before=before)
    return _validated_spec(document, name if isinstance(name, str) else "The spec")


def spec_document(
    name: str | Mapping[str, Any],
    data: str | None,
    seed: int | None,
    overrides: Sequence[str],
    *,
    before: Mapping[str, JsonValue] | None = None,
    folder: Path | None = None,
) -> Document:
    """The keys that `load_spec` validates. They extend no file, and their paths are absolute.

    Args:
        folder: Where the relative paths of `before` and of a mapping start. By default, here.
    """
    here = Path.cwd()
    folder = folder or here
    if isinstance(name, str):
        document = _read(name, here, ())
    else:
        document, name = _extended({"name": "custom", **name}, "The spec", folder, ()), "The spec"
    given = list(map(parse_setting, overrides))
    if seed is not None:
        given.append(("seed", seed))
    if data is not None:
        source = document.get("source", {})
        if "study" in document or not isinstance(source, dict) or source.get("kind") == "digits":
            raise InputError(
                f"{name} reads no data file. Leave out --data, or see `pretextlab init`."
            )
        given.append(("source.path", data))
        if "kind" not in source:
            given.append(("source.kind", "table"))
    document = with_settings(document, (before or {}).items(), name, folder)
    return with_settings(document, given, name, here)


def with_settings(
    document: Document, settings: Iterable[tuple[str, JsonValue]], place: str, folder: Path
) -> Document:
    """Lay values over a spec's keys, each at its dotted key. Paths start from `folder`."""
    # A change of kind replaces a part, so it must come before the keys that refine it.
    for key, value in sorted(settings, key=lambda setting: not setting[0].endswith(".kind")):
        document = _changed(document, nested(key, value), place, folder)
    return document


def absolute_setting(key: str, value: JsonValue, folder: Path) -> JsonValue:
    """The `value` of a dotted key, with the paths that `with_settings` would give it."""
    found: JsonValue = anchored(_absolute_keys(nested(key, value), folder))
    for step in key.split("."):
        assert isinstance(found, dict)
        found = found[step]
    return found


def validate_spec(document: Document, place: str, folder: Path | str) -> Spec:
    """Validate a spec that was put together in code. Relative paths start from `folder`."""
    return _validated_spec(_changed({}, document, place, folder), place)


def spec_yaml(spec: BaseModel) -> str:
    """A spec, sweep or benchmark as YAML, with every default written out.

    It loads as itself, from any working folder.
    """
    return to_yaml(anchored(spec.model_dump(mode="json")))


def setting_option(key: str, value: JsonValue) -> list[str]:
    """The words of a `--set` that gives this value, from any working folder."""
    # Within a list, so that a single word gets no end mark.
    return ["--set", f"{key}={to_yaml([anchored(value)], one_line=True).strip()[1:-1]}"]


def parse_setting(text: str) -> tuple[str, JsonValue]:
    """Split KEY=VALUE into the dotted key and the value, which is read as YAML."""
    key, equals, value = text.partition("=")
    if not equals or not all(key.strip().split(".")):
        raise InputError(f"{text!r} is no setting. Write KEY=VALUE, such as pairing.pairs=100000.")
    return key.strip(), parse_yaml(value, f"the setting {text!r}")


def validated(model: type[Model], document: Document, place: str) -> Model:
    """Validate `document`. Its first fault is raised as an InputError that starts with `place`."""
    try:
        return model.model_validate(document)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing":
        message = "this key is missing. Add it"
    elif error["type"] == "union_tag_not_found":
        message = "`kind` is missing. Add it; docs/reference/spec.md lists the kinds"
    elif error["type"] == "union_tag_invalid":
        context = error["ctx"]
        message = f"unknown kind {context['tag']!r}. Use one of {context['expected_tags']}"
    elif error["type"] != "value_error":
        message = f"{error['input']!r:.80} does not fit. {message}"
    key = _dotted(error["loc"], document, error["type"] == "missing")
    where = f", at {key}" if key else ""
    raise InputError(f"{place}{where}: {message}{'' if message[-1] in '.?' else '.'}")


def _dotted(location: tuple[int | str, ...], within: JsonValue, missing: bool) -> str:
    """The keys that lead to an error, less the kinds and types that pydantic puts among them."""
    keys = []
    for step in location:
        if isinstance(within, list) and step in range(len(within)):
            within = within[int(step)]
        elif isinstance(within, dict) and step in within:
            within = within[step]
        else:
            continue
        keys.append(str(step))
    if missing and location:
        keys.append(str(location[-1]))
    return ".".join(keys)


def path_of_file(file: str, built_in: Sequence[str], what: str) -> Path:
    """The YAML file that `file` names: a path, or one of `built_in`. `what` is for the error."""
    path = BUILTIN / f"{file}.yaml" if file in built_in else Path(file).expanduser()
    if not path.is_file():
        raise InputError(
            f"{file!r} is neither a YAML file nor a built-in {what}. "
            f"Check the path, or use {' or '.join(built_in)}."
        )
    return path


def name_of_file(path: Path) -> str:
    """The default `name` of a spec, sweep or benchmark: its file's, made safe for a folder."""
    return re.sub(r"[^\w.-]", "_", path.stem).strip("-.")[:80] or "custom"


def _validated_spec(document: Document, place: str) -> Spec:
    if "study" in document:
        return validated(Study, document, place)
    return validated(Experiment, document, place)


def _read(name: str, folder: Path, extended_by: tuple[Path, ...]) -> Document:
    """The keys of a built-in spec or a file, with those of the specs that it extends."""
    if name in BUILTIN_NAMES:
        if name == "yearbook" and not has_workstation_gpu():
            name = "yearbook-small"
        return read_mapping(BUILTIN / f"{name.removesuffix('-paper')}.yaml")
    path = (folder / Path(name).expanduser()).resolve()
    if not path.is_file():
        raise InputError(
            f"{name!r} is neither a YAML file nor a built-in spec. "
            f"Check the path, or use one of {', '.join(BUILTIN_NAMES)}."
        )
    if path in extended_by:
        raise InputError(f"{path} extends itself. Remove an `extends` from the circle.")
    code.search_in([path.parent])
    document = {"name": name_of_file(path), **read_mapping(path)}
    return _extended(document, name, path.parent, (*extended_by, path))


def _extended(
    document: Document, place: str, folder: Path, extended_by: tuple[Path, ...]
) -> Document:
    parent = document.pop("extends", None)
    base = {} if parent is None else _read(str(parent), folder, extended_by)
    return _changed(base, document, place, folder)


def _changed(base: Document, changes: Document, place: str, folder: Path | str) -> Document:
    """Every key that a user wrote enters a spec here, whether from a file, a dict or a setting."""
    return overlay(base, _absolute_keys(migrated(changes, base, place), folder))


def _absolute_keys(document: Document, folder: Path | str) -> Document:
    return {
        key: _with_absolute_paths(value, PATH_KEYS if key == "source" else ["path"], folder)
        for key, value in document.items()
    }


def _with_absolute_paths(value: JsonValue, keys: Sequence[str], folder: Path | str) -> JsonValue:
    """Make absolute the paths under these `keys` of `value`, and under any `path` deeper in it."""
    if isinstance(value, list):
        return [_with_absolute_paths(item, keys, folder) for item in value]
    if not isinstance(value, dict):
        return value
    # The `run` of a saved model may also be an id or a name.
    if isinstance(run := value.get("run"), str) and value.get("kind") == "saved":
        keys = [*keys, "run"] if Path(folder, Path(run).expanduser()).is_dir() else keys
    return {
        key: _absolute(inner, folder)
        if key in keys and not isinstance(inner, dict)
        else _with_absolute_paths(inner, ["path"], folder)
        for key, inner in value.items()
    }


def _absolute(paths: JsonValue | Path, folder: Path | str) -> JsonValue:
    if isinstance(paths, list):
        return [_absolute(one, folder) for one in paths]
    return absolute(paths, folder) if isinstance(paths, str | Path) else paths
