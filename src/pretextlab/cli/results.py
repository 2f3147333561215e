"""Showing finished runs, and freeing space: `runs` and `clean`."""

import json
import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pretextlab.cli.terminal import plain, print_table, say

if TYPE_CHECKING:
    from pretextlab.reporting.summary import Overview, Summary

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, to stdout.")]
MAX_WIDTH = 100
LABEL_WIDTH = 9


def print_run(folder: Path, as_json: bool) -> "Summary":
    """Print a finished run of any kind: its answer, its table and where to look."""
    from pretextlab.reporting.opening import open_summary
    from pretextlab.store.runs import REPORT, TABLE, read_summary
    from pretextlab.tracking.links import mlflow_link

    summary = open_summary(folder)
    overview = summary.overview()
    for warning in overview.warnings:
        say(f"Warning: {warning}")
    if as_json:
        print(json.dumps(read_summary(folder), indent=1))
        return summary
    if overview.warnings and sys.stdout.isatty():
        print()
    print_overview(overview)
    for label, name in (("Report", REPORT), ("Table", TABLE)):
        if (folder / name).exists():
            _print_place(label, str(folder / name))
    for name in summary.figures:
        _print_place("Figure", str(folder / name))
    _print_place("Run", str(folder))
    if summary.mlflow_view:
        start = f"`pretextlab up`, then `pretextlab runs {summary.id}` prints the link"
        _print_place("MLflow", mlflow_link(summary.mlflow_view) or start)
    return summary


def print_overview(overview: "Overview") -> None:
    """Print all of it but its warnings, which belong on standard error."""
    print(_wrapped(overview.answer))
    for table in overview.tables:
        print_table(table)
    for remark in overview.remarks:
        print(f"\n{_wrapped(remark)}")
    print()
    for label, text in [("Data", overview.data), *(("", note) for note in overview.notes)]:
        print(_wrapped(text, label.ljust(LABEL_WIDTH)))
    for label, place in overview.places.items():
        _print_place(label, place)


def _print_place(label: str, place: str) -> None:
    """On one line, so that it can be copied."""
    print(f"{label:{LABEL_WIDTH}}{plain(place)}")


def _wrapped(text: str, start: str = "") -> str:
    """Only a terminal gets line breaks, so that a file can be searched for whole sentences."""
    if not sys.stdout.isatty():
        return start + plain(text)
    return textwrap.fill(
        plain(text),
        min(MAX_WIDTH, shutil.get_terminal_size().columns),
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_long_words=False,
        break_on_hyphens=False,
    )


def runs(
    run: Annotated[
        str | None, typer.Argument(help="Show this run: its id, its folder or its spec's name.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the finished runs, newest first, or show one of them."""
    from pretextlab.store.runs import find_run, list_runs

    if run:
        for failure in print_run(find_run(run), as_json).failures:
            say(f"Failed: {failure}")
        return
    finished = list_runs()
    if as_json:
        keys = ("id", "name", "started", "folder", "mlflow_run_id", "answer", "conclusion")
        listed = [{key: getattr(one, key) for key in keys} for one in finished]
        print(json.dumps({"format": 1, "runs": listed}, indent=1))
    elif not finished:
        print("No run has finished yet. Try `pretextlab demo`.")
    else:
        for one in finished:
            print(f"{plain(one.id)}\n{_wrapped(one.answer, '    ')}")


def clean(
    keep_days: Annotated[
        float, typer.Option(min=0, help="Keep the entries that were used in this many days.")
    ] = 0,
    checkpoints: Annotated[
        bool, typer.Option("--checkpoints", help="Also remove those of unfinished trainings.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Free the space of the store, and of data from Python that no run names.

    Runs, their models, downloads and MLflow are left alone.
    """
    from pretextlab.store import cleaning
    from pretextlab.store.drafts import DRAFTS, remove_abandoned_drafts
    from pretextlab.store.given import remove_copies
    from pretextlab.store.runs import runs_folder
    from pretextlab.store.store import Store

    freed = cleaning.clean(Store(), keep_days=keep_days, checkpoints=checkpoints, dry_run=dry_run)
    if not dry_run:
        remove_abandoned_drafts(runs_folder() / DRAFTS)
    copies = remove_copies(runs_folder().glob("[!.]*/*.yaml"), keep_days=keep_days, dry_run=dry_run)
    verb, size = "Would free" if dry_run else "Freed", freed.size + sum(copies)
    also = f" and {len(copies)} copies of data from Python" if copies else ""
    print(f"{verb} {size / 1e6:.1f} MB in {freed.folders} store entries{also}.")
