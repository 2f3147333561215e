"""From a built-in name or a YAML file, and overrides, to a validated spec."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.gpu import has_gpu
from pretextlab.spec.experiment import FORMAT, Experiment, Spec, Study
from pretextlab.spec.overlay import nested, overlay
from pretextlab.spec.yaml_text import parse_yaml, read_mapping

BUILTIN = Path(__file__).parent / "builtin"
BUILTIN_NAMES = (
    "sst",
    "digits",
    "yearbook",
    "yearbook-small",
    "yearbook-paper",
    "simulation",
    "topics",
)
PATH_KEYS = ("path", "labels", "test", "train_lists", "test_lists")
Model = TypeVar("Model", bound=BaseModel)


def load_spec(
    name: str,
    *,
    data: str | None = None,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
    folder: Path | None = None,
) -> Spec:
    """The spec `name`, changed by the KEY=VALUE `overrides`, by `seed` and by `data`.

    A sweep's dotted settings come `before` and `after` those, with paths relative to `folder`.
    """
    here = Path.cwd()
    document = _read(name, here, ())
    given = [*map(parse_setting, overrides), *([] if seed is None else [("seed", seed)])]
    if data is not None:
        source = document.get("source")
        if not isinstance(source, dict) or source.get("kind") == "digits":
            raise InputError(
                f"{name} reads no data file. Leave out --data, or see `pretextlab init`."
            )
        given.append(("source.path", data))
    layers = [((before or {}).items(), folder), (given, here), ((after or {}).items(), folder)]
    for settings, anchor in layers:
        # A change of kind replaces a part, so it must come before the keys that refine it.
        for key, value in sorted(settings, key=lambda setting: not setting[0].endswith(".kind")):
            document = overlay(document, _anchored(nested(key, value), anchor or here))
    return validate_spec(document, name, here)


def validate_spec(document: dict[str, Any], place: str, folder: Path) -> Spec:
    """Relative paths in the source are taken from `folder`."""
    require_format({"format": FORMAT} | document, FORMAT, place)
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


def name_of_file(path: Path) -> str:
    return re.sub(r"[^\w.-]", "_", path.stem).strip("-.")[:80] or "custom"


def _read(name: str, folder: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if name in BUILTIN_NAMES:
        if name == "yearbook" and not has_gpu():
            name = "yearbook-small"
        return read_mapping(BUILTIN / f"{name.removesuffix('-paper')}.yaml")
    path = (folder / Path(name).expanduser()).resolve()
    if not path.is_file():
        raise InputError(
            f"{name!r} is neither a YAML file nor a built-in spec. "
            f"Check the path, or use one of {', '.join(BUILTIN_NAMES)}."
        )
    if path in children:
        raise InputError(f"{path} extends itself. Remove an `extends` from the circle.")
    document = {"name": name_of_file(path)} | _anchored(read_mapping(path), path.parent)
    if (parent := document.pop("extends", None)) is not None:
        document = overlay(_read(str(parent), path.parent, (*children, path)), document)
    return document


def _anchored(document: dict[str, Any], folder: Path) -> dict[str, Any]:
    def absolute(value: Any) -> Any:
        if isinstance(value, list):
            return [absolute(item) for item in value]
        return str(folder / Path(value).expanduser()) if isinstance(value, str) else value

    source = document.get("source")
    if not isinstance(source, dict):
        return document
    paths = {key: absolute(source[key]) for key in PATH_KEYS if key in source}
    return document | {"source": source | paths}
