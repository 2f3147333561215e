"""A sweep: one spec, run at every point of a grid."""

from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, model_validator

from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.parts import code
from pretextlab.parts.overlay import Document, Unchecked
from pretextlab.parts.settings import Settings
from pretextlab.spec.experiment import Experiment, Name
from pretextlab.spec.loading import (
    BUILTIN_NAMES,
    load_spec,
    name_of_file,
    path_of_file,
    validated,
)
from pretextlab.spec.yaml_text import read_mapping
from pretextlab.urls import SecretInUrlError

FORMAT = 1
BUILTIN_SWEEPS = ("sst-pairs",)
MAX_POINTS = 1000


class Sweep(Settings):
    """A grid over the keys of a spec, and over seeds."""

    format: Literal[1] = 1
    """The version of the sweep format."""
    name: Name
    """Names the sweep's folder and the MLflow experiment. By default the file's name."""
    spec: str
    """A built-in name, or a YAML file relative to this one."""
    set: dict[str, Unchecked] = Field(default_factory=dict)
    """Dotted keys of the spec, with the value that they have at every point."""
    grid: dict[str, list[Unchecked]] = Field(default_factory=dict)
    """Dotted keys of the spec, with their values. Every combination is a point."""
    seeds: list[NonNegativeInt] | None = Field(None, min_length=1)
    """Each combination runs with each seed. By default with the spec's."""

    @model_validator(mode="after")
    def _has_points(self) -> Self:
        count = prod(map(len, self.axes.values()))
        if not 1 <= count <= MAX_POINTS:
            raise ValueError(f"the grid has {count} points. Give it from 1 to {MAX_POINTS}")
        for key, values in self.axes.items():
            if len({repr(value) for value in values}) < len(values):
                raise ValueError(f"{key} lists a value twice. Remove one")
        return self

    @property
    def axes(self) -> dict[str, list[JsonValue]]:
        """`grid`, with the seeds as one more key."""
        return {**self.grid, "seed": [*self.seeds]} if self.seeds else self.grid


@dataclass(frozen=True)
class Point:
    """One combination of a sweep's values."""

    settings: Document
    """Its values, by dotted key."""
    spec: Experiment | InputError
    """The spec with those values, or the error if they make no valid spec."""

    @property
    def name(self) -> str:
        return point_name(self.settings)


def point_name(settings: Document) -> str:
    """A name such as "pairs=1000 seed=0". A dotted key is cut to its last word, if unique."""
    ends = [key.rpartition(".")[2] for key in settings]
    return " ".join(
        f"{end if ends.count(end) == 1 and end != 'kind' else key}={value}"
        for end, (key, value) in zip(ends, settings.items(), strict=True)
    )


def load_sweep(
    file: str, data: str | None = None, overrides: list[str] | None = None
) -> tuple[Sweep, list[Point]]:
    """Read a sweep, and make the spec of each of its points.

    `data` and `overrides` apply to every point, as for `load_spec`. An invalid point is no error,
    unless all are invalid.
    """
    path = path_of_file(file, BUILTIN_SWEEPS, "sweep")
    document = {"format": FORMAT, "name": name_of_file(path), **read_mapping(path)}
    require_format(document, FORMAT, path)
    sweep = validated(Sweep, document, file)
    code.search_in([path.parent.resolve()])
    spec = sweep.spec if sweep.spec in BUILTIN_NAMES else str(path.parent / sweep.spec)

    def spec_at(settings: Document) -> Experiment | InputError:
        try:
            found = load_spec(
                spec,
                data=data,
                overrides=overrides or (),
                before=sweep.set,
                after=settings,
                folder=path.parent.resolve(),
            )
        except SecretInUrlError:
            raise
        except InputError as error:
            return error
        if not isinstance(found, Experiment):
            return InputError(
                f"{spec} is a study, which has grids of its own. Sweep an experiment."
            )
        return found

    grid = [dict(zip(sweep.axes, values, strict=True)) for values in product(*sweep.axes.values())]
    points = [Point(settings, spec_at(settings)) for settings in grid]
    errors = [point.spec for point in points if isinstance(point.spec, InputError)]
    if len(errors) == len(points):
        raise errors[0]
    return sweep, points
