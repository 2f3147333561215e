"""The commands that run a flow: `demo`, `run` and `sweep`."""

import gc
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Annotated, Any

import typer

from pretextlab.cli.results import Json, print_summary
from pretextlab.cli.terminal import print_table, say

Data = Annotated[str | None, typer.Option(metavar="PATH", help="The data, as source.path.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the spec. May be repeated."),
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler's address, or slurm.")
]


def demo(as_json: Json = False) -> None:
    """Run the whole pipeline on scikit-learn's digits. Needs no network."""
    run("digits", as_json=as_json)


def run(
    spec: Annotated[
        str, typer.Argument(help="A YAML file, or sst, digits, yearbook, simulation or topics.")
    ],
    data: Data = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The seed.")] = None,
    settings: Settings = None,
    cluster: Cluster = None,
    as_json: Json = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list the steps, and the memory that each needs.")
    ] = False,
) -> None:
    """Run an experiment. Steps that have run before are taken from the store."""
    from pretextlab.spec.loading import load_spec

    # A bad spec should fail before any server starts.
    loaded = load_spec(spec, data=data, seed=seed, overrides=settings or ())
    if dry_run:
        _print_plan(loaded, cluster, as_json)
        return
    with _flow("experiment") as experiment:
        summary = experiment(spec, data, seed, settings, cluster)
    print_summary(summary, as_json)


def sweep(
    file: Annotated[str, typer.Argument(help="A sweep's YAML file, or the built-in sst-pairs.")],
    data: Data = None,
    settings: Settings = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Run a spec at every point of a grid, in parallel, and compare the points."""
    from pretextlab.errors import PointsFailedError
    from pretextlab.spec.sweep import load_sweep

    load_sweep(file, data, settings)
    try:
        with _flow("sweep") as flow:
            summary = flow(file, data, settings, cluster)
    except PointsFailedError as error:
        print_summary(error.summary, as_json)
        raise
    print_summary(summary, as_json)


def _print_plan(spec: Any, cluster: str | None, as_json: bool) -> None:
    from pretextlab.pipeline.planning.dry_run import describe, plan_spec, step_table
    from pretextlab.pipeline.steps.executor import Executor
    from pretextlab.pipeline.steps.workspace import open_workspace

    with open_workspace(named_cluster(cluster)) as workspace:
        plan = plan_spec(Executor(workspace), spec)
        if as_json:
            print(json.dumps(describe(plan), indent=1))
        else:
            print_table(step_table(describe(plan)))
        plan.require_room()


def named_cluster(option: str | None) -> str | None:
    return option or os.environ.get("DASK_SCHEDULER_ADDRESS")


@contextmanager
def _flow(name: str) -> Iterator[Any]:
    """The flow, imported while its servers start."""
    from pretextlab.services.session import run_services
    from pretextlab.tracking.recorder import start_early

    # Prefect's log goes to its server. On the console it would bury a message under tracebacks.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    try:
        with run_services() as session, redirect_stdout(sys.stderr):
            start_early()
            if session.server:
                say("Starting a Prefect server for this run. `pretextlab up` keeps one running.")
            # What imports make lives for ever, so collecting among it only costs time.
            gc.disable()
            flow = getattr(import_module(f"pretextlab.flows.{name}"), name)
            gc.freeze()
            gc.enable()
            session.wait()
            yield flow
    except KeyboardInterrupt:
        say("Stopped. Repeat the command to resume: finished steps are kept.")
        raise typer.Exit(130) from None
