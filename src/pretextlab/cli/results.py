"""Showing finished runs, and freeing space: `runs` and `clean`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from pretextlab.cli.terminal import plain, print_table, say

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, to stdout.")]


def print_summary(summary: dict[str, Any], as_json: bool) -> None:
    from pretextlab.reporting import tables
    from pretextlab.tracking.links import mlflow_link

    # A sweep's warnings are its failed points, which its error lists.
    for warning in () if "points" in summary else summary["warnings"]:
        say(f"Warning: {warning}")
    if as_json:
        print(json.dumps(summary, indent=1))
        return
    data, folder = summary["data"], Path(summary["folder"])
    print(plain("\n" + ": ".join(filter(None, [data["title"], tables.sizes(summary)]))))
    for note in summary["notes"]:
        print(plain(f"  {note}"))
    for table in tables.main_tables(summary):
        print_table(table)
    answer = summary.get("answer", summary["conclusion"])
    rest = [summary["conclusion"].removeprefix(answer).strip(), summary["note"]]
    print(plain("\n" + "\n\n".join(filter(None, [answer, *rest])) + "\n"))
    for name in summary["figures"]:
        print(f"Figure  {folder / name}")
    print(f"Report  {folder / 'report.html'}\nRun     {folder}")
    if view := summary.get("mlflow_view"):
        start = f"`pretextlab up`, then `pretextlab runs {summary['id']}` prints the link"
        print(f"MLflow  {mlflow_link(view) or start}")


def runs(
    run: Annotated[
        str | None, typer.Argument(help="Show this run: its id, its folder or its spec's name.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the finished runs, newest first, or show one of them."""
    from pretextlab.store.runs import find_run, list_runs, read_summary

    if run:
        from pretextlab.cli.fit import print_fit

        summary = read_summary(find_run(run))
        (print_fit if "estimate" in summary else print_summary)(summary, as_json)
        return
    keys = ("id", "name", "started", "folder", "mlflow_run_id", "conclusion")
    summaries = list_runs()
    listed = [{key: summary[key] for key in keys} for summary in summaries]
    if as_json:
        print(json.dumps({"format": 1, "runs": listed}, indent=1))
    elif not listed:
        print("No run has finished yet. Try `pretextlab demo`.")
    else:
        for summary in summaries:
            print(plain(f"{summary['id']}\n    {summary.get('answer', summary['conclusion'])}"))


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
    import shutil

    from pretextlab.store import cleaning
    from pretextlab.store.drafts import DRAFTS, remove_abandoned_drafts
    from pretextlab.store.given import remove_copies
    from pretextlab.store.runs import runs_folder
    from pretextlab.store.store import Store

    drafts = list((runs_folder() / DRAFTS).glob("[!.]*"))  # As release 0.2 named them.
    freed = cleaning.clean(Store(), keep_days=keep_days, checkpoints=checkpoints, dry_run=dry_run)
    # No run was under way, so these were left by runs that were killed.
    if not dry_run:
        remove_abandoned_drafts(runs_folder() / DRAFTS)
        for draft in drafts:
            shutil.rmtree(draft, ignore_errors=True)
    copies = remove_copies(runs_folder().glob("[!.]*/*.yaml"), keep_days=keep_days, dry_run=dry_run)
    verb, size = "Would free" if dry_run else "Freed", freed.size + sum(copies)
    also = f" and {len(copies)} copies of data from Python" if copies else ""
    print(f"{verb} {size / 1e6:.1f} MB in {freed.folders} store entries{also}.")
