"""A short, commented spec for a user's data, as text."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from pretextlab.advice.candidates import Candidate
from pretextlab.advice.request import OwnSource
from pretextlab.spec.base import Part
from pretextlab.spec.parts import Views

_LEARNERS = {
    "ridge": "A linear psi. Others: rbf, ace, mlp.",
    "rbf": "Ridge on Gaussian kernel features. Others: ridge (linear), ace, mlp.",
}


def spec_text(
    source: OwnSource, baseline: Views, candidate: Candidate, seed: int, remarks: Sequence[str]
) -> str:
    """Compares `candidate` with the plain features of `baseline`. `remarks` head it as comments."""
    views = list(candidate.pretexts.values())
    # A method's views overlay the experiment's, so those must hold no setting of their own.
    shared = {"kind": views[0].kind}
    whole = "" if _settings(baseline) == shared else f", views: {_flow(_settings(baseline))}"
    first = "" if _settings(views[0]) == shared else f", views: {_flow(_settings(views[0]))}"
    lines = [
        *(line for remark in remarks for line in _comment(remark)),
        f"name: {_flow(name_of(source))}",
        f"seed: {seed}",
        "source:",
        *(f"  {key}: {_flow(value)}" for key, value in _settings(source).items()),
        f"views: {_flow(shared)}",
        f"learner: {{kind: {candidate.learner}}}  # {_LEARNERS[candidate.learner]}",
        "methods:",
        "  # The plain input, which is the curve to beat, and the part that a pretext is given.",
        f"  whole: {{use: whole{whole}}}",
        f"  raw: {{use: x1{first}}}",
        "  # Learned without labels. Several views are put side by side.",
        "  psi:",
        "    views:",
        *(f"      - {_flow(_settings(view))}" for view in views),
        "evaluation:",
        "  draws: 20  # Of each label budget. To choose those: budgets: [20, 100, all]",
    ]
    return "\n".join(lines) + "\n"


def name_of(source: OwnSource) -> str:
    """The data's name, in the characters that a spec's name may have."""
    path = Path(str(source.path))
    stem = path.parent.name if re.search(r"[*?]", path.name) else path.name.partition(".")[0]
    kept = "".join(
        letter if letter.isalpha() or letter in "0123456789-" else "_" for letter in stem
    )
    return kept.strip("_-")[:60] or "data"


def _settings(part: Part) -> dict[str, Any]:
    """The kind, and what was set on purpose."""
    given = part.model_dump(mode="json", exclude_unset=True)
    for key, value in part:
        if key in given and isinstance(value, Part):
            given[key] = _settings(value)
    return {"kind": dict(part)["kind"]} | given


def _flow(value: Any) -> str:
    """YAML on one line. Text is quoted unless it is a plain word, so that it stays text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if not isinstance(value, str):
        return yaml.safe_dump([value], default_flow_style=True).strip("[]\n")
    if re.fullmatch(r"[a-z][a-z_]*", value) and yaml.safe_load(value) == value:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**30).strip()


def _comment(remark: str) -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in remark)
    return textwrap.wrap(printable, 100, initial_indent="# ", subsequent_indent="#   ")
