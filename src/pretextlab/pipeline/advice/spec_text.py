"""A short, commented spec for a user's data, as text."""

import re
import textwrap
from collections.abc import Mapping, Sequence

import yaml

from pretextlab.parts.overlay import Document
from pretextlab.pipeline.advice.candidates import PilotCandidate, keys_of
from pretextlab.pipeline.user_source import OwnSource, name_of

WIDTH = 100


def spec_text(
    source: OwnSource,
    baselines: Mapping[str, Document],
    learned: Sequence[PilotCandidate],
    seed: int,
    remarks: Sequence[str],
    note: str | None = None,
) -> str:
    """Return the YAML of a spec that compares `learned` with `baselines` on `source`.

    The first of `learned` is named psi, and is exported. `remarks` head the spec as comments, and
    `note` is shown with the run's results.
    """
    psi, *others = learned
    # At the top of the spec, `--set learner.kind=mlp` reaches it.
    shared = {"learner": psi.keys["learner"]} if psi.masks else {}
    methods = {"psi": {key: value for key, value in psi.keys.items() if key not in shared}}
    methods |= {f"psi_{other.name}": other.keys for other in others}
    header = {"name": name_of(source), "seed": seed} | ({"note": note} if note else {})
    lines = [
        *(line for remark in remarks for line in _comment(remark)),
        *_block(header),
        "source:",
        *_block(keys_of(source), "  "),
        *_block(shared),
        "methods:",
        "  # The curves to beat. The constant guess is always scored too.",
        *_block(baselines, "  "),
        "  # Learned without labels.",
        *_block(methods, "  "),
        "evaluation:",
        "  draws: 20  # Of each label budget. To choose those: budgets: [20, 100, all]",
    ]
    return "\n".join(lines) + "\n"


def _block(keys: Mapping[str, object], indent: str = "") -> list[str]:
    """Return a line for each key, or several where one would be too long."""
    lines = []
    for key, value in keys.items():
        head, deeper = f"{indent}{_flow(key)}:", f"{indent}  "
        if len(line := f"{head} {_flow(value)}") <= WIDTH or not isinstance(value, dict | list):
            lines.append(line)
        elif isinstance(value, dict):
            lines += [head, *_block(value, deeper)]
        else:
            lines += [head, *(line for item in value for line in _item(item, deeper))]
    return lines


def _item(value: object, indent: str) -> list[str]:
    if len(line := f"{indent}- {_flow(value)}") <= WIDTH or not isinstance(value, dict):
        return [line]
    first, *rest = _block(value, f"{indent}  ")
    return [f"{indent}- {first.lstrip()}", *rest]


def _flow(value: object) -> str:
    """Return YAML on one line. Text is quoted unless it is a plain word, so that it stays text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if not isinstance(value, str):
        return yaml.safe_dump([value], default_flow_style=True).strip("[]\n")
    if re.fullmatch(r"[a-z][a-z0-9_]*", value) and yaml.safe_load(value) == value:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**30).strip()


def _comment(remark: str) -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in remark)
    return textwrap.wrap(printable, WIDTH, initial_indent="# ", subsequent_indent="#   ")
