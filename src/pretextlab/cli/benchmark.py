"""The `benchmark` command."""

from typing import Annotated

import typer

from pretextlab.cli.results import Json, print_summary
from pretextlab.cli.run import Cluster, _flow


def benchmark(
    file: Annotated[
        str, typer.Argument(help="A benchmark's YAML file, or the built-in example or suite.")
    ],
    data: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="The folder that holds the sets.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="Only the sets whose name or path matches. May be repeated."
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
    from pretextlab.errors import PointsFailedError
    from pretextlab.spec.benchmark import load_benchmark

    # A bad file should fail before any server starts.
    load_benchmark(file, data, only or (), settings or ())
    try:
        with _flow("benchmark") as flow:
            summary = flow(file, data, only, settings, cluster)
    except PointsFailedError as error:
        print_summary(error.summary, as_json)
        raise
    print_summary(summary, as_json)
