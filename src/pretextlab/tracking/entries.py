"""The entries of a run's record: what a run tells MLflow, in the order in which it happened.

An entry is one line of JSON, `[kind, fields, milliseconds]`, both on its way to the recorder's
process and in the file of a pending record. So the order of each entry's fields is a stored format.
"""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, TypeAlias, TypedDict

if TYPE_CHECKING:  # The recorder's process must be listening long before pydantic is imported.
    from pydantic import JsonValue

Parameters: TypeAlias = Mapping[str, "JsonValue"]
"""Settings, which become MLflow parameters. Nested keys are joined with dots."""
RunStatus: TypeAlias = Literal["FINISHED", "FAILED", "KILLED"]


class LoggedData(TypedDict, total=False):
    """The data set of a run. Empty for a run that has none, or several."""

    title: str
    digest: str


class LoggedPoint(TypedDict):
    """One point of a learning curve."""

    metric: str
    n_labels: int
    mean: float | None
    stderr: float | None


class StartRun(NamedTuple):
    """Create the parent run. It is the first entry of every record."""

    experiment: str
    run_id: str
    """Ours, which also names the run's folder."""
    settings: Parameters
    data: LoggedData


class LogTags(NamedTuple):
    """Tags of the parent run."""

    tags: dict[str, str]


class LogLosses(NamedTuple):
    """The losses of one step of a training. A child run is created when it is first named."""

    child: str
    step: int
    values: dict[str, float]


class LogPicture(NamedTuple):
    child: str
    name: str
    step: int
    pixels: list[list[list[int]]]
    """(height, width, channels), from 0 to 255."""


class LogFacts(NamedTuple):
    """Tags of a child run, such as the device that it trained on."""

    child: str
    facts: dict[str, float | str]


class LogChild(NamedTuple):
    """The results of a child run, which ends it."""

    child: str
    settings: Parameters
    curves: list[LoggedPoint]
    numbers: Mapping[str, float | None]
    failure: str | None = None


class LogCompared(NamedTuple):
    """A child run that a sweep's saved view shows."""

    child: str
    settings: Parameters
    curves: list[LoggedPoint]


class SaveView(NamedTuple):
    """Save the page of MLflow's UI that overlays the curves. See `links.view_state`."""

    metrics: list[str]
    columns: list[str]
    is_sweep: bool


class LogFolder(NamedTuple):
    """Upload the files and the model in the run's folder."""

    description: str


class CloseRun(NamedTuple):
    """End the parent run, and the child runs that are still open."""

    status: RunStatus


Entry: TypeAlias = (
    StartRun
    | LogTags
    | LogLosses
    | LogPicture
    | LogFacts
    | LogChild
    | LogCompared
    | SaveView
    | LogFolder
    | CloseRun
)
_KINDS: dict[str, type[Entry]] = {
    "start": StartRun,
    "log_tags": LogTags,
    "log_losses": LogLosses,
    "log_picture": LogPicture,
    "log_facts": LogFacts,
    "log_child": LogChild,
    "log_compared": LogCompared,
    "save_view": SaveView,
    "log_folder": LogFolder,
    "close": CloseRun,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


class TimedEntry(NamedTuple):
    entry: Entry
    milliseconds: int
    """When the run made it, since 1970."""

    def to_json(self) -> str:
        """NumPy's numbers are written as Python's."""
        fields = [_NAMES[type(self.entry)], self.entry, self.milliseconds]
        return json.dumps(fields, default=lambda value: value.tolist())

    @classmethod
    def from_json(cls, line: str) -> Self:
        name, fields, milliseconds = json.loads(line)
        return cls(_KINDS[name](*fields), milliseconds)


class Undelivered(NamedTuple):
    """The answer of the recorder's process when MLflow does not have the whole record."""

    cause: str
    is_kept: bool
    """Whether the record waits in the home for a later try."""
