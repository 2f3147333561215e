"""Writes the tables of keys in spec.md from the models. Run it after changing one."""

import json
from pathlib import Path
from typing import get_args

from pretextlab.spec.evaluation import Diagnostics, Evaluation, Probe
from pretextlab.spec.experiment import SHARED_KEYS, Experiment, Method, Study
from pretextlab.spec.networks import Network
from pretextlab.spec.parts import Learner, Pairing, Source, Views
from pretextlab.spec.sweep import Sweep
from pretextlab.spec.text import Sentences

PAGE = Path(__file__).with_name("spec.md")
MARK = "<!-- Written by spec_reference.py from here on. -->\n"
SECTIONS = {
    "An experiment": [Experiment],
    "`methods.NAME`": [Method],
    "`source`": get_args(get_args(Source)[0]),
    "`views`": get_args(get_args(Views)[0]),
    "`views.target`, for text": get_args(Sentences.model_fields["target"].annotation),
    "`pairing`": [Pairing],
    "`learner`": get_args(get_args(Learner)[0]),
    "`probe`": get_args(get_args(Probe)[0]),
    "`network`": get_args(Network),
    "`evaluation`": [Evaluation],
    "`diagnostics`": [Diagnostics],
    "`study`": get_args(Study.model_fields["study"].annotation),
    "A sweep": [Sweep],
}


def default_of(model, key, field):
    if field.is_required():
        return "" if model is Method or key in ("name", "methods") else "required"
    value = field.get_default(call_default_factory=True)
    if key in SHARED_KEYS and hasattr(value, "kind"):
        return f"`{value.kind}`"
    return "" if value is None or hasattr(value, "model_dump") else f"`{json.dumps(value)}`"


def rows_of(model):
    model.model_rebuild()
    properties = model.model_json_schema()["properties"]
    rows = []
    for key, field in model.model_fields.items():
        if key == "kind":
            continue
        if not field.description:
            raise ValueError(f"{model.__name__}.{key} has no docstring")
        forms = properties[key].get("anyOf", [properties[key]])
        choices = ", ".join(f"`{choice}`" for form in forms for choice in form.get("enum", ()))
        meaning = " ".join(field.description.split()) + f" One of {choices}." * bool(choices)
        rows.append(f"| `{key}` | {default_of(model, key, field)} | {meaning.replace('|', '/')} |")
    return rows


def section(title, models):
    lines, described = [f"## {title}", ""], {}
    for model in models:
        rows, kind = rows_of(model), model.model_fields.get("kind")
        if kind:
            intro = f"**`kind: {kind.default}`**. {model.__doc__.splitlines()[0]}"
            repeated = [row for row in rows if row in described]
            for other in dict.fromkeys(described[row] for row in repeated):
                keys = ", ".join(row.split()[1] for row in repeated if described[row] == other)
                intro += f" As for `{other}`: {keys}."
            rows = [row for row in rows if row not in described]
            described |= dict.fromkeys(rows, kind.default)
            lines += [intro, ""]
        if rows:
            lines += ["| Key | Default | Meaning |", "|---|---|---|", *rows, ""]
    return "\n".join(lines)


def page():
    head = PAGE.read_text().partition(MARK)[0]
    return "\n".join([head + MARK, *(section(*item) for item in SECTIONS.items())])


if __name__ == "__main__":
    PAGE.write_text(page())
