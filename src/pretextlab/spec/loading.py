"""From a built-in name or a YAML file, and overrides, to a validated spec."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from pretextlab.errors import InputError
from pretextlab.execution.gpu import has_workstation_gpu
from pretextlab.formats import require_format
from pretextlab.parts import code
from pretextlab.sources.base import PATH_KEYS
from pretextlab.spec.experiment import FORMAT, Experiment, Spec, Study
from pretextlab.spec.overlay import nested, overlay
from pretextlab.spec.released import respelled
from pretextlab.spec.yaml_text import parse_yaml, read_mapping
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
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
    folder: Path | None = None,
) -> Spec:
    """The spec `name`, or a mapping of its keys, changed by `overrides`, `seed` and `data`.

    A sweep's dotted settings come `before` and `after` those, with paths relative to `folder`.
    """
    here = Path.cwd()
    if isinstance(name, str):
        document = _read(name, here, ())
    else:
        document, name = _extended({"name": "custom", **name}, here, ()), "The spec"
    given = [*map(parse_setting, overrides), *([] if seed is None else [("seed", seed)])]
    if data is not None:
        source = document.get("source", {})
        if "study" in document or not isinstance(source, dict) or source.get("kind") == "digits":
            raise InputError(
                f"{name} reads no data file. Leave out --data, or see `pretextlab init`."
            )
        given += [("source.path", data), *[("source.kind", "table")] * ("kind" not in source)]
    layers = [((before or {}).items(), folder), (given, here), ((after or {}).items(), folder)]
    for settings, anchor in layers:
        # A change of kind replaces a part, so it must come before the keys that refine it.
        for key, value in sorted(settings, key=lambda setting: not setting[0].endswith(".kind")):
            document = overlay(document, _anchored(respelled(nested(key, value)), anchor or here))
    return validate_spec(document, name, here)


def validate_spec(document: dict[str, Any], place: str, folder: Path | str) -> Spec:
    """Relative paths in the source are taken from `folder`."""
    require_format({"format": FORMAT} | document, FORMAT, place)
    document = respelled(document) | {"format": FORMAT}
    if "study" in document:
        return validated(Study, document, place)
    return validated(Experiment, _anchored(document, folder), place)


def spec_yaml(spec: Spec) -> str:
    """The resolved spec, with every default written out. It loads as the same spec."""
    return yaml.safe_dump(spec.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def parse_setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not all(key.strip().split(".")):
        raise InputError(f"{text!r} is no setting. Write KEY=VALUE, such as pairing.pairs=100000.")
    return key.strip(), parse_yaml(value, f"the setting {text!r}")


def validated(model: type[Model], document: dict[str, Any], place: str) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing":
        message = "this key is missing. Add it"
    elif error["type"] == "union_tag_not_found":
        message = "`kind` is missing. Add it; docs/spec.md lists the kinds"
    elif error["type"] == "union_tag_invalid":
        context = error["ctx"]
        message = f"unknown kind {context['tag']!r}. Use one of {context['expected_tags']}"
    elif error["type"] != "value_error":
        message = f"{error['input']!r:.80} does not fit. {message}"
    key = _dotted(error["loc"], document, error["type"] == "missing")
    where = f", at {key}" if key else ""
    raise InputError(f"{place}{where}: {message}{'' if message[-1] in '.?' else '.'}")


def _dotted(location: tuple[int | str, ...], document: Any, missing: bool) -> str:
    """The keys that lead to an error, less the kinds and types that pydantic puts among them."""
    keys = []
    for step in location:
        in_list = isinstance(document, list) and step in range(len(document))
        if in_list or (isinstance(document, dict) and step in document):
            document = document[step]
            keys.append(str(step))
    return ".".join(keys + [str(location[-1])] * missing if location else [])


def path_of_file(file: str, built_in: Sequence[str], what: str) -> Path:
    """Of a sweep or a benchmark, which `what` says: one of the `built_in` names, or a path."""
    path = BUILTIN / f"{file}.yaml" if file in built_in else Path(file).expanduser()
    if not path.is_file():
        raise InputError(
            f"{file!r} is neither a YAML file nor a built-in {what}. "
            f"Check the path, or use {' or '.join(built_in)}."
        )
    return path


def name_of_file(path: Path) -> str:
    return re.sub(r"[^\w.-]", "_", path.stem).strip("-.")[:80] or "custom"


def _read(name: str, folder: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if name in BUILTIN_NAMES:
        if name == "yearbook" and not has_workstation_gpu():
            name = "yearbook-small"
        return respelled(read_mapping(BUILTIN / f"{name.removesuffix('-paper')}.yaml"))
    path = (folder / Path(name).expanduser()).resolve()
    if not path.is_file():
        raise InputError(
            f"{name!r} is neither a YAML file nor a built-in spec. "
            f"Check the path, or use one of {', '.join(BUILTIN_NAMES)}."
        )
    if path in children:
        raise InputError(f"{path} extends itself. Remove an `extends` from the circle.")
    code.search_in([path.parent])
    document = {"name": name_of_file(path)} | read_mapping(path)
    return _extended(document, path.parent, (*children, path))


def _extended(document: dict[str, Any], folder: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    document = _anchored(respelled(document), folder)
    if (parent := document.pop("extends", None)) is not None:
        document = overlay(_read(str(parent), folder, children), document)
    return document


def _anchored(document: dict[str, Any], folder: Path | str) -> dict[str, Any]:
    """With absolute paths: the source's, and any part's `path`."""

    def anchored(value: Any) -> Any:
        if isinstance(value, list):
            return [anchored(item) for item in value]
        return absolute(value, folder) if isinstance(value, str | Path) else value

    def within(value: Any, keys: Sequence[str]) -> Any:
        if isinstance(value, list):
            return [within(item, keys) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            k: anchored(v) if k in keys and not isinstance(v, dict) else within(v, ["path"])
            for k, v in value.items()
        }

    return {k: within(v, PATH_KEYS if k == "source" else ["path"]) for k, v in document.items()}
