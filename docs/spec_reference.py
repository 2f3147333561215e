"""Writes the tables of keys in spec.md from the models. Run it after changing one."""

# ruff: noqa: E402
import json
import sys
from pathlib import Path
from typing import get_args

from pretextlab.parts.settings import Settings

# Before any model is defined. Parsing their source would slow every command down.
Settings.model_config["use_attribute_docstrings"] = True

from pretextlab.encoders.pretext.views.text import Sentences
from pretextlab.parts.kinds import built_in
from pretextlab.parts.registry import find
from pretextlab.spec.benchmark import Benchmark, BenchmarkJob, BenchmarkSet
from pretextlab.spec.claims import ExperimentClaim, StudyClaim
from pretextlab.spec.evaluation import Diagnostics, Evaluation
from pretextlab.spec.experiment import SHARED, Experiment, Study
from pretextlab.spec.method import Method
from pretextlab.spec.search import Search
from pretextlab.spec.sweep import Sweep


def kinds(family):
    return [find(family, kind) for kind in built_in(family)]


PAGE = Path(__file__).parent / "reference" / "spec.md"
MARK = "<!-- Written by spec_reference.py from here on. -->\n"
SECTIONS = {
    "An experiment": [Experiment],
    "`methods.NAME`": [Method],
    "`source`": kinds("source"),
    "`encoder`": kinds("encoder"),
    "`objective`": kinds("objective"),
    "`augmentation`": kinds("augmentation"),
    "`backbone`": kinds("backbone"),
    "`optimizer`": kinds("optimizer"),
    "`views`": kinds("view"),
    "`views.target`, for text": get_args(Sentences.model_fields["target"].annotation),
    "`pairing`": kinds("pairing"),
    "`learner`": kinds("learner"),
    "`head`": kinds("head"),
    "`evaluation`": [Evaluation],
    "`diagnostics`": [Diagnostics],
    "`study`": get_args(Study.model_fields["study"].annotation),
    "`claims.NAME`": [ExperimentClaim],
    "`claims.NAME`, in a study": [StudyClaim],
    "A sweep": [Sweep],
    "`search`": [Search],
    "A benchmark": [Benchmark, BenchmarkSet, BenchmarkJob],
}


def default_of(model, key, field):
    if model is Experiment and SHARED.get(key):
        return f"`{next(iter(SHARED[key].values()))}`"
    if field.is_required():
        return "" if model is Method or key in ("name", "methods") else "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, {}) or hasattr(value, "model_dump") else f"`{json.dumps(value)}`"


def rows_of(model):
    model.model_rebuild()
    properties = model.model_json_schema()["properties"]
    rows = []
    for key, field in model.model_fields.items():
        if key in ("kind", "given"):
            continue
        if not field.description:
            raise ValueError(f"{model.__name__}.{key} has no docstring")
        forms = properties[key].get("anyOf", [properties[key]])
        choices = ", ".join(f"`{choice}`" for form in forms for choice in form.get("enum", ()))
        meaning = " ".join(field.description.split())
        if choices:
            meaning += f" One of {choices}."
        rows.append(f"| `{key}` | {default_of(model, key, field)} | {meaning.replace('|', '/')} |")
    return rows


def section(title, models):
    lines, described = [f"## {title}", ""], {}
    for model in models:
        tag = getattr(model, "tag", "kind")
        rows, kind = rows_of(model), model.model_fields.get(tag)
        if kind:
            intro = f"**`{tag}: {kind.default}`**. {model.__doc__.splitlines()[0]}"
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
    if sys.argv[1:] == ["--check"]:
        sys.exit(PAGE.read_text() != page() and "Run docs/spec_reference.py.")
    PAGE.write_text(page())
