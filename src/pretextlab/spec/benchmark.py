"""A benchmark: methods by data sets by seeds. Each set and seed is one experiment."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field, JsonValue, NonNegativeInt, PositiveInt, model_validator

from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.evaluation.standings import ALL_KINDS
from pretextlab.formats import require_format
from pretextlab.parts import code
from pretextlab.parts.overlay import Document, Unchecked, nested, overlay
from pretextlab.parts.settings import Settings
from pretextlab.sources.base import SourcePart
from pretextlab.sources.dataset import Modality
from pretextlab.spec.anchoring import anchored_model
from pretextlab.spec.evaluation import Evaluation
from pretextlab.spec.experiment import Experiment, Name
from pretextlab.spec.job_files import files_matching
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
BUILTIN_BENCHMARKS = ("example", "suite", "jobs")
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
    first_rows: PositiveInt | None = None
    """Only so many of its training rows are used, with or without a label. By default all."""
    job: Name | None = None
    """Its block in the table, which is otherwise its kind of data. It gets that job's methods."""


class BenchmarkJob(Settings):
    """Data sets that are found in a folder, share settings, and are one block of the table."""

    files: list[str] = Field(default_factory=list)
    """Patterns such as `tags/*.parquet`. Each file that matches is a set, named JOB/STEM."""
    source: dict[str, Unchecked] = Field(default_factory=dict)
    """Each set's `source`, but for the path."""
    evaluation: dict[str, Unchecked] = Field(default_factory=dict)
    """Each set's `evaluation`."""
    first_rows: PositiveInt | None = None
    """Each set's `first_rows`."""
    methods: dict[Literal["all"] | Modality, Methods] = Field(default_factory=dict)
    """As the benchmark's `methods`, for these sets alone."""

    def sets_in(self, folder: str, name: str) -> dict[str, BenchmarkSet]:
        """The sets of the job `name`. Of two files with one stem, the earlier pattern's counts."""
        found: dict[str, BenchmarkSet] = {}
        for path in (path for pattern in self.files for path in files_matching(pattern, folder)):
            own = BenchmarkSet(
                source=self.source | {"path": path},
                evaluation=self.evaluation,
                first_rows=self.first_rows,
                job=name,
            )
            found.setdefault(f"{name}/{Path(path).stem}", own)
        return found


class Benchmark(Settings):
    """Methods by data sets by seeds."""

    format: Literal[1] = 1
    """The version of the benchmark format."""
    name: Name
    """Names the run's folder and the MLflow experiment. By default the file's name."""
    data: str = "."
    """The folder that the sets' paths start from, itself relative to this file."""
    sets: dict[str, BenchmarkSet] = Field(default_factory=dict)
    """The data sets, by name."""
    jobs: dict[Name, BenchmarkJob] = Field(default_factory=dict)
    """Further sets, by the name of their job."""
    methods: dict[Literal["all"] | Modality, Methods] = Field(default_factory=dict)
    """Methods by name, as in a spec, under `all` or a kind of data. `null` removes a default."""
    defaults: Literal["all", "baselines", "none"] = "all"
    """Which of the default methods for its kind of data each set also gets."""
    encoders: dict[Modality, str] = Field(default_factory=dict)
    """A pretrained model for `text` or `image`, which the default methods and `use: fit` use."""
    evaluation: dict[str, Unchecked] = Field(default_factory=dict)
    """As in a spec, but by default with budgets of 25 and 100 labels and 10 draws."""
    seeds: list[NonNegativeInt] = Field(default=[0], min_length=1)
    """Every set runs with each seed."""

    @model_validator(mode="after")
    def _seeds_differ(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds lists a value twice. Remove one")
        return self

    @model_validator(mode="after")
    def _has_sets(self) -> Self:
        if not (self.sets or any(job.files for job in self.jobs.values())):
            raise ValueError("there is no data set. Add `sets`, or `jobs` with `files`")
        if ALL_KINDS in {*self.jobs, *(one.job for one in self.sets.values())}:
            raise ValueError(f"{ALL_KINDS} names the block of all sets. Give the job another name")
        return self

    def source(self, name: str) -> SourcePart:
        """The validated source of the set `name`."""
        return self._experiment(name, {"methods": _ANY_METHODS}).source

    def evaluation_of(self, name: str) -> Evaluation:
        """The benchmark's `evaluation`, with the changes of the set `name`."""
        return self._experiment(name, {"methods": _ANY_METHODS}).evaluation

    def experiment(
        self,
        name: str,
        kind: Modality,
        seed: int,
        *,
        task: Task,
        rows: int,
        metric: str,
        kinds: Collection[str] = (),
    ) -> Experiment:
        """The spec of the set `name` with one seed.

        Its methods depend on what is known only once the set has been read: the `kind` of its
        data, the `task` of its labels, its number of training `rows`, and the `kinds` of columns.
        """
        own, model = self.sets[name], self.encoders.get(kind)
        model = model or (self.encoders.get("text") if "text" in kinds else None)
        recipes = recipes_for(kind, model, task=task, rows=rows, kinds=kinds)
        wanted = {"all": (False, True), "baselines": (False,), "none": ()}[self.defaults]
        defaults = {key: one.method for key, one in recipes.items() if one.learned in wanted}
        shared: Methods = {}
        for by_kind in (self.methods, self.jobs.get(own.job or "", BenchmarkJob()).methods):
            shared |= by_kind.get("all", {}) | by_kind.get(kind, {})
        given = {key: _with_model(one, model) for key, one in (shared | own.methods).items()}
        methods: Document = {**defaults, **given}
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
            sets[name] = sets[name].model_copy(update=keys)
        encoders = {kind: anchored_model(model) for kind, model in self.encoders.items()}
        shared = {"methods": {}, "jobs": {}, "defaults": "none"} if is_whole else {}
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
    given = _with_sets_of_jobs(given, folder, file)
    benchmark = given.model_copy(update={"data": folder, "sets": _only(given, only)})
    own = {name: one.methods for name, one in benchmark.sets.items()}
    for name, job in benchmark.jobs.items():
        own |= {f"{kind} of the job {name}": methods for kind, methods in job.methods.items()}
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


def _with_sets_of_jobs(benchmark: Benchmark, folder: str, file: str) -> Benchmark:
    """The benchmark with a set for each file of its jobs, which then name no more files."""
    sets, jobs = dict(benchmark.sets), {}
    for name, job in benchmark.jobs.items():
        sets |= {key: one for key, one in job.sets_in(folder, name).items() if key not in sets}
        jobs[name] = BenchmarkJob(methods=job.methods)
    if not sets:
        first = next(pattern for job in benchmark.jobs.values() for pattern in job.files)
        raise InputError(
            f"None of the sets of {file} is there: {folder} has no {first}, nor any other. "
            "Name the folder that holds them with --data."
        )
    return benchmark.model_copy(update={"sets": sets, "jobs": jobs})


def _with_model(method: Document | None, model: str | None) -> Document | None:
    """A fit uses the benchmark's pretrained `model`, as the default methods do."""
    return {"model": model, **method} if method and method.get("use") == "fit" else method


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
            if pattern in (name, own.job)
            or any(fnmatchcase(str(text), pattern) for text in (name, own.source.get("path", name)))
        }
        if not matches:
            raise InputError(f"--only {pattern!r} matches no set. Use {', '.join(benchmark.sets)}.")
        chosen |= matches
    return {name: own for name, own in benchmark.sets.items() if name in chosen}
