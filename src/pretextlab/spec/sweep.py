"""A sweep: one spec, run at every point of a grid, or at the trials of a search."""

from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import ceil, prod
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, PrivateAttr, model_validator
from pydantic_core import to_jsonable_python

from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.parts import code
from pretextlab.parts.overlay import Document, Unchecked, nested, overlay
from pretextlab.parts.settings import Settings
from pretextlab.spec.anchoring import anchored_within
from pretextlab.spec.experiment import Experiment, Name
from pretextlab.spec.loading import (
    BUILTIN_NAMES,
    absolute_setting,
    name_of_file,
    path_of_file,
    spec_document,
    validate_spec,
    validated,
    with_settings,
)
from pretextlab.spec.search import MAX_POINTS, Search, Span
from pretextlab.spec.yaml_text import read_mapping
from pretextlab.urls import SecretInUrlError

FORMAT = 1
BUILTIN_SWEEPS = ("sst-pairs",)
LARGEST_STEP = 64


@dataclass(frozen=True)
class Point:
    """One combination of a sweep's values."""

    settings: Document
    """Its values, by dotted key."""
    spec: Experiment | InputError
    """The spec with those values, or the error if they make no valid spec."""
    trial: int | None = None
    """Its number in a search, from 1."""

    @property
    def name(self) -> str:
        return point_name(self.settings, self.trial)


class Sweep(Settings):
    """A grid or a search over the keys of a spec, and over seeds."""

    format: Literal[1] = 1
    """The version of the sweep format."""
    name: Name
    """Names the sweep's folder and the MLflow experiment. By default the file's name."""
    spec: str | dict[str, Unchecked]
    """A built-in name, a YAML file relative to this one, or the keys of a spec."""
    set: dict[str, Unchecked] = Field(default_factory=dict)
    """Dotted keys of the spec, with the value that they have at every point."""
    grid: dict[str, list[Unchecked]] = Field(default_factory=dict)
    """Dotted keys of the spec, with their values. Every combination is a point."""
    search: Search | None = None
    """In place of `grid`, the trials of a search."""
    seeds: list[NonNegativeInt] | None = Field(None, min_length=1)
    """Each combination runs with each seed, on the split of the first. By default the spec's."""
    score_on_test: Literal["chosen", "all"] = "chosen"
    """Which settings the test rows score. `all` is for an ablation, in which none is picked."""
    _file: str = PrivateAttr("The sweep")
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @model_validator(mode="after")
    def _has_points(self) -> Self:
        if self.search and self.grid:
            raise ValueError("it has a `grid` and a `search`. List the grid's values in `space`")
        if self.search and self.score_on_test == "all":
            raise ValueError("a search scores only its choice on the test rows. Remove that key")
        count = prod(map(len, self.axes.values())) * (self.search.trials if self.search else 1)
        if not 1 <= count <= MAX_POINTS:
            raise ValueError(f"the grid has {count} points. Give it from 1 to {MAX_POINTS}")
        for key, values in (self.axes | self.listed).items():
            if len({repr(value) for value in values}) < len(values):
                raise ValueError(f"{key} lists a value twice. Remove one")
        return self

    @property
    def axes(self) -> dict[str, list[JsonValue]]:
        """`grid`, with the seeds as one more key."""
        return {**self.grid, "seed": [*self.seeds]} if self.seeds else self.grid

    @property
    def listed(self) -> dict[str, list[JsonValue]]:
        """The values of each key of a search: its choices, or the ends of its span."""
        space = self.search.space if self.search else {}
        return {key: [*it.ends] if isinstance(it, Span) else it for key, it in space.items()}

    @property
    def varies_methods(self) -> bool:
        """Whether there is a setting to choose. Other seeds and other data are no such thing."""
        keys = (key for key, values in self.grid.items() if len(values) > 1)
        return bool(self.search) or any(k.partition(".")[0] not in ("seed", "source") for k in keys)

    def points(self, trial: int | None = None, settings: Document | None = None) -> list[Point]:
        """The points of the grid, or those of one trial: one for each seed."""
        axes = self.axes
        each = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
        return [self.point((settings or {}) | own, trial) for own in each]

    def point(self, settings: Document, trial: int | None = None) -> Point:
        """The spec with these `settings`. Only a sweep from `load_sweep` has its spec's keys."""
        assert isinstance(self.spec, dict)
        try:
            document = with_settings(self.spec, settings.items(), self._file, self._folder)
            spec = validate_spec(document, self._file, self._folder)
        except SecretInUrlError:
            raise
        except InputError as error:
            return Point(to_jsonable_python(settings), error, trial)
        assert isinstance(spec, Experiment)
        # YAML allows more than JSON does, such as bytes.
        return Point(to_jsonable_python(settings), spec, trial)

    def step_of(self, key: str, span: Span, among: Document) -> int | None:
        """The number whose multiples the searched `key` takes, or None if it takes fractions too.

        The spec is asked, beside the valid settings `among`.
        """

        def takes(value: float) -> bool:
            return isinstance(self.point(among | {key: value}).spec, Experiment)

        low, high = span.ends
        if not (isinstance(low, int) and isinstance(high, int)) or takes(low + 0.5):
            return None
        for step in range(1, min(high - low, LARGEST_STEP) + 1):
            first = step * ceil(low / step)
            if first + step <= high and takes(first) and takes(first + step):
                return step
        return 1

    def standalone(self) -> Self:
        """The same sweep, for a file in any folder: its values hold no relative path."""
        assert isinstance(self.spec, dict)
        # The kind of a part may itself be swept.
        firsts = (nested(key, values[0]) for key, values in (self.grid | self.listed).items())
        example = reduce(overlay, firsts, self.spec)

        def absolute(key: str, values: list[JsonValue]) -> list[JsonValue]:
            known = (absolute_setting(key, value, self._folder) for value in values)
            return [anchored_within(example, key, value) for value in known]

        changes: dict[str, object] = {"grid": {k: absolute(k, it) for k, it in self.grid.items()}}
        if self.search:
            space = self.search.space.items()
            space_anew = {k: it if isinstance(it, Span) else absolute(k, it) for k, it in space}
            changes["search"] = self.search.model_copy(update={"space": space_anew})
        return self.model_copy(update=changes)


def point_name(settings: Document, trial: int | None = None) -> str:
    """A name such as "pairs=1000 seed=0". A dotted key is cut to its last word, if unique."""
    ends = [_last_word(key) for key in settings]
    named = [
        f"{end if ends.count(end) == 1 and end != 'kind' else key}={value}"
        for end, (key, value) in zip(ends, settings.items(), strict=True)
    ]
    return " ".join([f"trial {trial}", *named] if trial else named)


def _last_word(key: str) -> str:
    """With the positions in lists that follow it, as in "alphas.0"."""
    steps = key.split(".")
    last = max((at for at, step in enumerate(steps) if not step.isdigit()), default=0)
    return ".".join(steps[last:])


def load_sweep(
    file: str, data: str | None = None, overrides: list[str] | None = None
) -> tuple[Sweep, list[Point]]:
    """Read a sweep and its spec, and make the spec of each of its points.

    `data` and `overrides` apply to every point, as for `load_spec`. An invalid point is no error,
    unless all are invalid.

    Returns:
        The sweep, whose `spec` holds all the keys that its points share, and the points. A search
        has none yet, and gives examples: one with each choice, and with each end of each span.
    """
    path = path_of_file(file, BUILTIN_SWEEPS, "sweep")
    document = {"format": FORMAT, "name": name_of_file(path), **read_mapping(path)}
    require_format(document, FORMAT, path)
    given, folder = validated(Sweep, document, file), path.parent.resolve()
    code.search_in([folder])
    spec = given.spec
    if isinstance(spec, str) and spec not in BUILTIN_NAMES:
        spec = str(path.parent / spec)
    shared = spec_document(spec, data, None, overrides or (), before=given.set, folder=folder)
    if "study" in shared:
        raise InputError(f"{file} names a study, which has grids of its own. Sweep an experiment.")
    sweep = given.model_copy(update={"spec": shared, "set": {}})
    sweep._file, sweep._folder = spec if isinstance(spec, str) else file, folder
    points = _examples(sweep) if sweep.search else sweep.points()
    errors = [point.spec for point in points if isinstance(point.spec, InputError)]
    if len(errors) == len(points):
        raise errors[0]
    return sweep, points


def _examples(sweep: Sweep) -> list[Point]:
    listed = sweep.listed
    seed: Document = {"seed": sweep.seeds[0]} if sweep.seeds else {}
    first = {key: values[0] for key, values in listed.items()} | seed
    return [sweep.point(first | {key: value}) for key in listed for value in listed[key]]
