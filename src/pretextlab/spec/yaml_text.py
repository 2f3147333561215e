"""YAML as people mean it: 1e6 is a number, `no` is a word, and a repeated key is an error."""

import re
from pathlib import Path
from typing import Any

import yaml

from pretextlab.errors import InputError

MAX_BYTES = 2**20
_BOOLEAN = "tag:yaml.org,2002:bool"
_DATE = "tag:yaml.org,2002:timestamp"


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} appears twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag not in (_BOOLEAN, _DATE)]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
_Loader.add_implicit_resolver(_BOOLEAN, re.compile(r"^(true|false)$", re.I), list("tTfF"))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def parse_yaml(text: str | bytes, place: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{place}{line}: {error.problem}. Correct the YAML.") from None
    except yaml.YAMLError:
        raise InputError(f"{place} is not UTF-8 text. Save it as UTF-8.") from None


def read_mapping(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too large for a spec. For a data file, see `pretextlab init`.")
    document = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(document, dict):
        raise InputError(
            f"{path} holds no `key: value` settings. `pretextlab init` prints a spec to start from."
        )
    return document
