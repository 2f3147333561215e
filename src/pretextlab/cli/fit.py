"""The commands `fit` and `suggest`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pretextlab import progress
from pretextlab.cli.init import DataPath, Encoder, Label, Seed, Text
from pretextlab.cli.results import Json, print_run
from pretextlab.cli.run import Cluster, named_cluster
from pretextlab.cli.terminal import plain, say

Labels = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="Labels, such as a filled file of `suggest`. Repeatable."),
]
Classes = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="A class's name on each line, and after a colon its description. Needs no labels.",
    ),
]
Metric = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="What decisions maximise: balanced_accuracy (the default), accuracy or f1.",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A key of `source` or `methods`. Repeatable."),
]
_HOW = {
    "typical": "typical rows that cover the data",
    "uncertain": "rows that the model is unsure of",
    "random": "random rows",
}


def fit(
    path: DataPath,
    label: Label = None,
    text: Text = None,
    labels: Labels = None,
    check: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Labels of a random sample, to score the model on."),
    ] = None,
    classes: Classes = None,
    metric: Metric = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    settings: Settings = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Fit a model to partly labelled data, and estimate its score."""
    from pretextlab.tracking.recorder import recording

    # First, so that MLflow loads beside the rest.
    with progress.working_on("Fitting the model"), recording() as recorder:
        from pretextlab.pipeline.fit.request import Request
        from pretextlab.pipeline.fit.run import run_fit
        from pretextlab.pipeline.steps.executor import Executor
        from pretextlab.pipeline.steps.workspace import open_workspace

        request = Request.of_files(
            path, label, text or (), labels or (), settings or (), encoder, seed, metric, classes
        )
        with open_workspace(named_cluster(cluster)) as workspace:
            summary = run_fit(Executor(workspace), request, recorder, check or ())
    print_run(Path(summary.folder), as_json)


def suggest(
    path: DataPath,
    count: Annotated[int, typer.Option("-n", min=1, metavar="N", help="How many rows.")],
    out: Annotated[
        str,
        typer.Option(
            metavar="FILE",
            help="To fill in: .csv, .xlsx, .parquet, .json (Label Studio) or .jsonl (doccano).",
        ),
    ],
    label: Label = None,
    text: Text = None,
    labels: Labels = None,
    at_random: Annotated[
        bool, typer.Option("--random", help="Choose at random, for `fit --check`.")
    ] = False,
    classes: Classes = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    settings: Settings = None,
) -> None:
    """Choose the rows to label next, and write them to a file to fill in."""
    from pretextlab.pipeline.fit.request import Request
    from pretextlab.pipeline.fit.run import CHOSEN_ROWS, run_suggest
    from pretextlab.pipeline.steps.executor import Executor
    from pretextlab.pipeline.steps.workspace import open_workspace

    request = Request.of_files(
        path, label, text or (), labels or (), settings or (), encoder, seed, None, classes
    )
    with progress.working_on("Choosing rows"), open_workspace() as workspace:
        found, warnings = run_suggest(Executor(workspace), request, count, out, at_random=at_random)
    for warning in warnings:
        say(f"Warning: {warning}")
    options = [
        ("--label", label),
        *(("--text", column) for column in text or ()),
        *(("--labels", file) for file in labels or ()),
        ("--check" if at_random else "--labels", out),
        ("--classes", classes),
        ("--encoder", encoder),
        ("--seed", str(seed) if seed else None),
        *(("--set", setting) for setting in settings or ()),
    ]
    command = ["pretextlab", "fit", path]
    for flag, value in options:
        if value is not None:
            command += [flag, value]
    what = _HOW[found.how] + (", or that are unlike all its classes," if found.novel else "")
    print(plain(f"Wrote {count:,} {what} to {out}. Fill in their labels, and then run"))
    print(plain(f"    {shlex.join(command)}"))
    if (suffix := Path(out).suffix.lower()) == ".json":
        from pretextlab.sources.sheets.label_studio import config_beside

        config = config_beside(out)
        rename = "" if found.classes or found.task == "numbers" else ", put in your classes"
        print(
            plain(
                f"In Label Studio, take {config} as the labelling config{rename}, and import {out}."
            )
        )
    if suffix in (".json", ".jsonl"):
        print(plain(f"In that command, put the tool's export in the place of {out}."))
    elif found.task == "tags":
        print("Write a row's tags as `a; b`, and `none` if it has none. An empty cell is no label.")
    if found.novel:
        first = f"Each of the first {found.novel:,} rows" if found.novel > 1 else "The first row"
        print(f"{first} stands for a group that resembles no known class, and may be a new one.")
    if not at_random:
        print(CHOSEN_ROWS)
