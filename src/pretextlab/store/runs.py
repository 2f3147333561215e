"""The folders of finished runs, under the home's `runs`, and their summary.json as plain JSON.

`reporting.summary` has the types of a summary, and `pipeline.writer` writes a run's folder.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import TypedDict

from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.home import home
from pretextlab.store.drafts import DRAFTS, new_folder
from pretextlab.store.released_summaries import JsonObject, upgraded

FORMAT = 1
SUMMARY = "summary.json"
REPORT = "report.html"
TABLE = "table.tex"
MODEL_INDEX = "model.json"
# The files with this in their name hold training rows, and so never leave the machine.
SUSPECTS = "suspects"


class RunIdentity(TypedDict):
    """The first keys of every summary."""

    format: int
    name: str
    id: str
    started: str
    folder: str
    mlflow_run_id: str | None


@dataclass(frozen=True)
class ListedRun:
    """What is needed to list a finished run, and to find one."""

    id: str
    name: str
    started: str
    folder: str
    mlflow_run_id: str | None
    answer: str
    conclusion: str
    fingerprint: str | None
    keys: frozenset[str]
    """All those of its summary."""


def runs_folder() -> Path:
    return home() / "runs"


def new_run(name: str) -> RunIdentity:
    """Give a run its id. Its folder does not exist until the run has finished."""
    now = datetime.now(UTC)
    run_id = f"{name}-{now:%Y%m%d-%H%M%S}-{token_hex(2)}"
    return {
        "format": FORMAT,
        "name": name,
        "id": run_id,
        "started": now.isoformat(timespec="milliseconds"),
        "folder": str(runs_folder() / run_id),
        "mlflow_run_id": None,
    }


@contextmanager
def writing_run(folder: Path, summary: Mapping[str, object]) -> Iterator[Path]:
    """Yield a draft that gets the summary and becomes `folder`, if the block ends well."""
    with new_folder(folder, folder.parent / DRAFTS) as draft:
        yield draft
        save_summary(draft, summary)


def save_summary(draft: Path, summary: Mapping[str, object]) -> None:
    (draft / SUMMARY).write_text(json.dumps(summary, indent=1, allow_nan=False))


def read_summary(folder: Path) -> JsonObject:
    """The summary as it was written, but with the `folder` that the run is in now."""
    try:
        summary: JsonObject = json.loads((folder / SUMMARY).read_text())
    except (OSError, ValueError):
        raise unreadable_summary(folder) from None
    require_format(summary, FORMAT, folder / SUMMARY)
    return summary | {"folder": str(folder)}


def unreadable_summary(folder: Path) -> InputError:
    return InputError(f"{folder / SUMMARY} cannot be read. Run its spec again.")


def list_runs() -> list[ListedRun]:
    """The runs whose summaries can be read, newest first."""
    runs = []
    for path in runs_folder().glob(f"[!.]*/{SUMMARY}"):
        with suppress(InputError, KeyError):
            summary = upgraded(read_summary(path.parent))
            keys = ("id", "name", "started", "folder", "mlflow_run_id", "answer", "conclusion")
            shown = {key: summary[key] for key in keys}
            runs.append(
                ListedRun(**shown, fingerprint=summary.get("fingerprint"), keys=frozenset(summary))
            )
    return sorted(runs, key=lambda run: run.started, reverse=True)


def find_run(run: str | Path, having: str = "id") -> Path:
    """A run's folder, from that folder, its id, its MLflow run id, or a name for its latest run.

    Of runs with one name, those whose summary has the key `having` come first.
    """
    for folder in (Path(run).expanduser(), runs_folder() / run):
        if (folder / SUMMARY).is_file():
            return folder
    for listed in sorted(list_runs(), key=lambda listed: having not in listed.keys):
        if str(run) in (listed.name, listed.mlflow_run_id):
            return Path(listed.folder)
    raise InputError(f"No finished run is called {str(run)!r}. `pretextlab runs` lists them.")


def model_folder(run: str | Path, having: str = "id") -> Path:
    """The model's folder, given itself or anything that names a run whose summary has `having`."""
    is_model = (Path(run) / MODEL_INDEX).is_file() or any(Path(run).glob("*/arrays.safetensors"))
    folder = Path(run) if is_model else find_run(run, having) / "model"
    if not folder.is_dir():
        raise InputError(f"{run} exported no psi. Name a run of an experiment that learned one.")
    return folder.resolve()


def unknown_method(name: str, exported: Iterable[str]) -> InputError:
    return InputError(f"This run has no psi {name!r}. Use {', '.join(exported)}.")


def run_with_fingerprint(fingerprint: str) -> ListedRun | None:
    """The latest such run whose record is in MLflow, or waits for it."""
    logged = (run for run in list_runs() if "mlflow_view" in run.keys)
    return next((run for run in logged if run.fingerprint == fingerprint), None)
