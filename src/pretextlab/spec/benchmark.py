"""A benchmark: methods by data sets by seeds. Each set and seed is one experiment."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field, JsonValue, NonNegativeInt, model_validator

from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.formats import require_format
from pretextlab.parts import code
from pretextlab.parts.overlay import Document, Unchecked, nested, overlay
from pretextlab.parts.settings import Settings
from pretextlab.sources.base import SourcePart
from pretextlab.sources.dataset import Modality
from pretextlab.spec.anchoring import anchored_model
from pretextlab.spec.evaluation import Evaluation
from pretextlab.spec.experiment import Experiment, Name
from pretextlab.spec.loading import (
    name_of_file,
    parse_setting,
    path_of_file,
    validate_spec,
    validated,
)
from pretextlab.spec.recipes import recipes_for
from pretextlab.spec.yaml_text import read_mapping
from pretextlab.urls import absolute, is_url

FORMAT = 1
BUILTIN_BENCHMARKS = ("example", "suite")
DEFAULT_EVALUATION: Document = {"budgets": [25, 100], "draws": 10}
# Valid placeholders, so that a source can be checked without methods, and methods without a source.
_ANY_SOURCE: Document = {"kind": "digits"}
_ANY_METHODS: Document = {"any": {"use": "x1", "views": {"kind": "half"}}}

Methods = dict[str, dict[str, Unchecked] | None]


class BenchmarkSet(Settings):
    """One data set of a benchmark."""

    source: dict[str, Unchecked]
    """As in a spec. `kind` is `table` unless it is given."""
    evaluation: dict[str, Unchecked] = Field(default_factory=dict)
    """Changes to the benchmark's `evaluation`, for this set."""
    methods: Methods = Field(default_factory=dict)
    """Methods for this set alone. Each replaces one of its name, and `null` removes that."""


class Benchmark(Settings):
    """Methods by data sets by seeds."""

    format: Literal[1] = 1
    """The version of the benchmark format."""
    name: Name
    """Names the run's folder and the MLflow experiment. By default the file's name."""
    data: str = "."
    """The folder that the sets' paths start from, itself relative to this file."""
    sets: dict[str, BenchmarkSet] = Field(min_length=1)
    """The data sets, by name."""
    methods: dict[Literal["all"] | Modality, Methods] = Field(default_factory=dict)
    """Methods by name, as in a spec, under `all` or a kind of data. `null` removes a default."""
    defaults: Literal["all", "baselines", "none"] = "all"
    """Which of the default methods for its kind of data each set also gets."""
    encoders: dict[Modality, str] = Field(default_factory=dict)
    """A pretrained model for `text` or `image`, which the default methods then also use."""
    evaluation: dict[str, Unchecked] = Field(default_factory=dict)
    """As in a spec, but by default with budgets of 25 and 100 labels and 10 draws."""
    seeds: list[NonNegativeInt] = Field(default=[0], min_length=1)
    """Every set runs with each seed."""

    @model_validator(mode="after")
    def _seeds_differ(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds lists a value twice. Remove one")
        return self

    def source(self, name: str) -> SourcePart:
        """The validated source of the set `name`."""
        return self._experiment(name, {"methods": _ANY_METHODS}).source

    def evaluation_of(self, name: str) -> Evaluation:
        """The benchmark's `evaluation`, with the changes of the set `name`."""
        return self._experiment(name, {"methods": _ANY_METHODS}).evaluation

    def experiment(
        self, name: str, kind: Modality, seed: int, *, task: Task, rows: int, metric: str
    ) -> Experiment:
        """The spec of the set `name` with one seed.

        Its methods depend on what is known only once the set has been read: the `kind` of its
        data, the `task` of its labels, and its number of training `rows`.
        """
        recipes = recipes_for(kind, self.encoders.get(kind), task=task, rows=rows)
        wanted = {"all": (False, True), "baselines": (False,), "none": ()}[self.defaults]
        defaults = {key: one.method for key, one in recipes.items() if one.learned in wanted}
        shared = self.methods.get("all", {}) | self.methods.get(kind, {})
        methods: Document = {**defaults, **shared, **self.sets[name].methods}
        if not any(methods.values()):
            raise InputError(f"It has no method. Give some under methods.{kind}.")
        keys: Document = {"methods": methods, "seed": seed, "evaluation": {"metric": metric}}
        return self._experiment(name, keys)

    def resolved(self, specs: dict[str, Experiment]) -> Self:
        """This benchmark with every default written out for the sets in `specs`.

        Any other set has failed, so its defaults are not known. It stays as it was given.
        """
        sets, is_whole = dict(self.sets), specs.keys() == self.sets.keys()
        for name, spec in specs.items():
            keys = spec.model_dump(mode="json", include=set(BenchmarkSet.model_fields))
            if not is_whole:
                own = sets[name].methods
                keys["methods"] |= {method: None for method in own if own[method] is None}
            sets[name] = BenchmarkSet(**keys)
        encoders = {kind: anchored_model(model) for kind, model in self.encoders.items()}
        shared = {"methods": {}, "defaults": "none"} if is_whole else {}
        return self.model_copy(update={"sets": sets, "encoders": encoders, **shared})

    def _experiment(self, name: str, keys: Document) -> Experiment:
        own = self.sets[name]
        document: Document = {
            "name": self.name,
            "source": {"kind": "table", **own.source},
            "evaluation": DEFAULT_EVALUATION | self.evaluation | own.evaluation,
            "diagnostics": {"enabled": False},
        }
        spec = validate_spec(overlay(document, keys), f"The set {name!r}", self.data)
        assert isinstance(spec, Experiment)
        return spec


def load_benchmark(
    file: str, data: str | None = None, only: Sequence[str] = (), overrides: Sequence[str] = ()
) -> Benchmark:
    """Read a benchmark, and check all that can be checked without reading its data.

    Args:
        file: A built-in name, or the path of a YAML file.
        data: The folder that holds the sets, in place of the file's `data`.
        only: Patterns for the names or paths of the sets to keep. By default all are kept.
        overrides: Settings of the form KEY=VALUE, for the benchmark's own keys.
    """
    path = path_of_file(file, BUILTIN_BENCHMARKS, "benchmark")
    document = {"format": FORMAT, "name": name_of_file(path), **read_mapping(path)}
    for key, value in map(parse_setting, overrides):
        document = overlay(document, nested(key, value))
    require_format(document, FORMAT, path)
    _explain_methods(document.get("methods"), file)
    given = validated(Benchmark, document, file)
    code.search_in([path.parent.resolve()])
    folder = absolute(data) if data else absolute(given.data, path.parent)
    folder = folder if is_url(folder) else str(Path(folder).resolve())
    benchmark = given.model_copy(update={"data": folder, "sets": _only(given, only)})
    own = {name: one.methods for name, one in benchmark.sets.items()}
    for owner, methods in [*benchmark.methods.items(), *own.items()]:
        if any(methods.values()):
            trial: Document = {"name": "trial", "source": _ANY_SOURCE, "methods": {**methods}}
            validate_spec(trial, f"{file}, for {owner}", folder)
    paths = [getattr(benchmark.source(name), "path", None) for name in benchmark.sets]
    if not any(not one or is_url(one) or Path(one).exists() or glob(str(one)) for one in paths):  # noqa: PTH207
        raise InputError(
            f"None of the sets of {file} is there: the first would be {paths[0]}. "
            "Name the folder that holds them with --data."
        )
    return benchmark


def _explain_methods(methods: JsonValue, file: str) -> None:
    """Catch methods that are listed as in a spec, and not under a kind of data."""
    kinds = ("all", *get_args(Modality))
    for key in methods if isinstance(methods, dict) else ():
        if key not in kinds:
            raise InputError(
                f"{file}, at methods: {key!r} is no kind of data. Put each method under "
                f"one of {', '.join(kinds)}."
            )


def _only(benchmark: Benchmark, patterns: Sequence[str]) -> dict[str, BenchmarkSet]:
    chosen = set() if patterns else set(benchmark.sets)
    for pattern in patterns:
        matches = {
            name
            for name, own in benchmark.sets.items()
            if name == pattern
            or any(fnmatchcase(str(text), pattern) for text in (name, own.source.get("path", name)))
        }
        if not matches:
            raise InputError(f"--only {pattern!r} matches no set. Use {', '.join(benchmark.sets)}.")
        chosen |= matches
    return {name: own for name, own in benchmark.sets.items() if name in chosen}
