"""The commands that run a flow: `demo`, `run`, `sweep` and `benchmark`."""

import json
import os
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pretextlab import progress
from pretextlab.cli.results import Json, print_run
from pretextlab.cli.terminal import print_table, say
from pretextlab.errors import GridFailedError

if TYPE_CHECKING:
    from pretextlab.spec.experiment import Spec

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
    else:
        _run_flow("experiment", [spec, data, seed, settings, cluster], as_json)


def sweep(
    file: Annotated[str, typer.Argument(help="A sweep's YAML file, or the built-in sst-pairs.")],
    data: Data = None,
    settings: Settings = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Run a spec over a grid or a search, in parallel, and choose on validation rows."""
    from pretextlab.spec.sweep import load_sweep

    # A bad file should fail before any server starts.
    load_sweep(file, data, settings)
    _run_flow("sweep", [file, data, settings, cluster], as_json)


def benchmark(
    file: Annotated[
        str, typer.Argument(help="A benchmark's YAML file, or the built-in example, suite or jobs.")
    ],
    data: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="The folder that holds the sets.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN",
            help="Only the sets whose name, job or path matches. May be repeated.",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key of FILE. May be repeated."),
    ] = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Compare methods over several data sets and seeds, in one table."""
    from pretextlab.spec.benchmark import load_benchmark

    # A bad file should fail before any server starts.
    load_benchmark(file, data, only or (), settings or ())
    _run_flow("benchmark", [file, data, only, settings, cluster], as_json)


def _print_plan(spec: "Spec", cluster: str | None, as_json: bool) -> None:
    from pretextlab.pipeline.experiment.dry_run import describe, plan_spec, step_table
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
    """The cluster of `--cluster`, or else of Dask's own variable."""
    return option or os.environ.get("DASK_SCHEDULER_ADDRESS")


def _run_flow(name: str, arguments: list[object], as_json: bool) -> None:
    """Run the flow `name` and print its result, even if a part of its grid has failed."""
    try:
        with progress.working_on(f"Running the {name}"):
            folder = _call_flow(name, arguments)
    except GridFailedError as error:
        print_run(error.folder, as_json)
        raise
    except KeyboardInterrupt:
        say("Stopped. Repeat the command to resume: finished steps are kept.")
        raise typer.Exit(130) from None
    print_run(folder, as_json)


def _call_flow(name: str, arguments: list[object]) -> Path:
    """Returns the run's folder. The flow is imported while its servers start."""
    from pretextlab.execution.processes import gc_paused
    from pretextlab.services.session import run_services
    from pretextlab.tracking.recorder import start_early

    # Prefect's log goes to its server. On the console it would bury a message under tracebacks.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with run_services() as session, redirect_stdout(sys.stderr):
        start_early()
        own_server = "Starting a Prefect server for this run (`pretextlab up` keeps one running)"
        with progress.working_on(own_server if session.server else "Loading Prefect"):
            with gc_paused():
                flow = getattr(import_module(f"pretextlab.flows.{name}"), name)
            session.wait()
        return Path(flow(*arguments)["folder"])
