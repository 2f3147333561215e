"""The folders of finished runs, under the home's `runs`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any

from pretextlab import __version__
from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.home import home
from pretextlab.store.digests import digest_of_json
from pretextlab.store.drafts import DRAFTS, draft_folder, new_folder

FORMAT = 1
SUMMARY = "summary.json"


def runs_folder() -> Path:
    return home() / "runs"


def new_run(name: str) -> dict[str, Any]:
    """The head of a summary. Its folder does not exist until the run has finished."""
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
def writing_run(folder: Path, summary: dict[str, Any]) -> Iterator[Path]:
    """A draft that becomes `folder` when the block ends well."""
    with new_folder(folder, folder.parent / DRAFTS) as draft:
        yield draft
        save_summary(draft, summary)


def save_summary(folder: Path, summary: dict[str, Any]) -> None:
    with draft_folder(folder.parent / DRAFTS) as scratch:
        (scratch / SUMMARY).write_text(json.dumps(summary, indent=1, allow_nan=False))
        (scratch / SUMMARY).replace(folder / SUMMARY)


def read_summary(folder: Path) -> dict[str, Any]:
    try:
        summary: dict[str, Any] = json.loads((folder / SUMMARY).read_text())
    except (OSError, ValueError):
        raise InputError(f"{folder / SUMMARY} cannot be read. Run its spec again.") from None
    require_format(summary, FORMAT, folder / SUMMARY)
    for row in summary.get("curves", ()):
        # Release 0.1 had no roles, and made a learned method's name start with psi.
        row.setdefault("role", "learned" if row["features"].startswith("psi") else "baseline")
    return summary | {"folder": str(folder)}


def list_runs() -> list[dict[str, Any]]:
    """The summaries that can be read, newest first."""
    summaries = []
    for path in runs_folder().glob(f"[!.]*/{SUMMARY}"):
        try:
            summaries.append(read_summary(path.parent))
        except InputError:
            continue
    return sorted(summaries, key=lambda summary: summary["started"], reverse=True)


def find_run(run: str | Path, having: str = "id") -> Path:
    """From a run's folder, its id, its MLflow run id, or a spec's name for its latest run.

    Of runs with one name, those whose summary has the key `having` come first.
    """
    for folder in (Path(run).expanduser(), runs_folder() / run):
        if (folder / SUMMARY).is_file():
            return folder
    for summary in sorted(list_runs(), key=lambda summary: having not in summary):
        if str(run) in (summary["name"], summary["mlflow_run_id"]):
            return Path(summary["folder"])
    raise InputError(f"No finished run is called {str(run)!r}. `pretextlab runs` lists them.")


def fingerprint(settings: dict[str, Any], data: dict[str, Any]) -> str:
    """Equal for two runs of one spec, on the same data, by the same release."""
    return digest_of_json([__version__, settings, data])


def run_with_fingerprint(wanted: str) -> dict[str, Any] | None:
    """The latest such run whose record is in MLflow, or waits for it."""
    logged = (summary for summary in list_runs() if "mlflow_view" in summary)
    return next((summary for summary in logged if summary.get("fingerprint") == wanted), None)
