"""YAML 1.2: 1e6 is a number, `no` is a word, and a repeated key is an error."""

import re
import sys
from pathlib import Path

import yaml
from pydantic import JsonValue
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from pretextlab.errors import InputError
from pretextlab.parts.overlay import Document

MAX_BYTES = 2**20


class _Constructor(SafeConstructor):
    """A date stays as it was typed: it may name a folder or a column."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


class _Dumper(yaml.SafeDumper):
    """It quotes whatever text either version of YAML reads as something else, such as 1e6 or no."""


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(0o[0-7_]+|[\d_.]+([eE][-+]?\d+)?)$"),
    "+-.0123456789",
)


def to_yaml(value: JsonValue, *, one_line: bool = False) -> str:
    """The text that `parse_yaml` reads as `value`."""
    return yaml.dump(
        value,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=one_line,
        width=sys.maxsize if one_line else None,
    )


def parse_yaml(text: str | bytes, place: str) -> JsonValue:
    """Read YAML. A mistake in it is raised as an InputError that starts with `place`."""
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Constructor
    try:
        value: JsonValue = reader.load(text)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = re.sub(
            r'found duplicate key "(.*?)".*',
            r"the key '\1' appears twice",
            error.problem,
            flags=re.S,
        )
        raise InputError(f"{place}{line}: {problem}. Correct the YAML.") from None
    except YAMLError:
        raise InputError(f"{place} is not UTF-8 text. Save it as UTF-8.") from None
    return value


def parse_mapping(text: str | bytes, place: str) -> Document:
    """`parse_yaml`, for text that must hold `key: value` lines."""
    document = parse_yaml(text, place)
    if not isinstance(document, dict):
        raise InputError(
            f"{place} holds no `key: value` settings. `pretextlab init` prints a spec to start "
            "from."
        )
    return document


def read_mapping(path: Path) -> Document:
    """The keys in the file of a spec, a sweep or a benchmark."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too large for a spec. For a data file, see `pretextlab init`.")
    return parse_mapping(path.read_bytes(), str(path))
