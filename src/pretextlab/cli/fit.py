"""The commands `fit` and `suggest`."""

import json
import logging
import shlex
from typing import Annotated, Any

import typer

from pretextlab.cli.init import DataPath, Label, Text
from pretextlab.cli.results import Json
from pretextlab.cli.run import Cluster, named_cluster
from pretextlab.cli.terminal import plain, print_table, say

Labels = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="Labels, such as a filled file of `suggest`. Repeatable."),
]
Encoder = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="A pretrained text or image model: a hub name or a folder."),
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
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Decides every draw.")]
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
    metric: Metric = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    settings: Settings = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Fit a model to partly labelled data, and estimate its score."""
    from pretextlab.tracking.recorder import recording

    _quiet_solvers()
    # First, so that MLflow loads beside the rest.
    with recording() as recorder:
        from pretextlab.pipeline.fit.request import Request
        from pretextlab.pipeline.fit.run import run_fit
        from pretextlab.pipeline.steps.executor import Executor
        from pretextlab.pipeline.steps.workspace import open_workspace

        request = Request.of_files(
            path, label, text or (), labels or (), settings or (), encoder, seed, metric
        )
        with open_workspace(named_cluster(cluster)) as workspace:
            summary = run_fit(Executor(workspace), request, recorder, check or ())
    print_fit(summary, as_json)


def print_fit(summary: dict[str, Any], as_json: bool) -> None:
    from pretextlab.pipeline.fit.wording import method_table

    data = summary["data"]
    for warning in data["warnings"]:
        say(f"Warning: {warning}")
    if as_json:
        print(json.dumps(summary, indent=1))
        return
    print(plain(f"\n{data['title']}: {data['rows']:,} rows, {data['labelled']:,} labelled"))
    for note in data["notes"]:
        print(plain(f"  {note}"))
    print_table(method_table(summary))
    for paragraph in filter(None, [summary["conclusion"], summary["note"]]):
        print(plain(f"\n{paragraph}"))
    print(f"\nPredict  pretextlab predict {summary['id']} NEW_DATA --out predictions.csv")
    print(f"Run      {summary['folder']}")
    if summary["mlflow_run_id"]:
        print(f"MLflow   runs:/{summary['mlflow_run_id']}/model")


def suggest(
    path: DataPath,
    count: Annotated[int, typer.Option("-n", min=1, metavar="N", help="How many rows.")],
    out: Annotated[
        str, typer.Option(metavar="FILE", help="The file to fill in: .csv or .parquet.")
    ],
    label: Label = None,
    text: Text = None,
    labels: Labels = None,
    at_random: Annotated[
        bool, typer.Option("--random", help="Choose at random, for `fit --check`.")
    ] = False,
    encoder: Encoder = None,
    seed: Seed = 0,
    settings: Settings = None,
) -> None:
    """Choose the rows to label next, and write them to a file to fill in."""
    from pretextlab.pipeline.fit.request import Request
    from pretextlab.pipeline.fit.run import run_suggest
    from pretextlab.pipeline.fit.wording import CHOSEN_ROWS
    from pretextlab.pipeline.steps.executor import Executor
    from pretextlab.pipeline.steps.workspace import open_workspace

    _quiet_solvers()
    request = Request.of_files(path, label, text or (), labels or (), settings or (), encoder, seed)
    with open_workspace() as workspace:
        found, warnings = run_suggest(Executor(workspace), request, count, out, at_random=at_random)
    for warning in warnings:
        say(f"Warning: {warning}")
    options = [
        *[("--label", label)] * (label is not None),
        *(("--text", column) for column in text or ()),
        *(("--labels", file) for file in labels or ()),
        ("--check" if at_random else "--labels", str(out)),
        *[("--encoder", encoder)] * (encoder is not None),
        *[("--seed", str(seed))] * (seed != 0),
        *(("--set", setting) for setting in settings or ()),
    ]
    command = ["pretextlab", "fit", path, *(str(word) for option in options for word in option)]
    print(plain(f"Wrote {count:,} {_HOW[found.how]} to {out}. Fill in their labels, and then run"))
    print(plain(f"    {shlex.join(command)}"))
    if not at_random:
        print(CHOSEN_ROWS)


def _quiet_solvers() -> None:
    """Each ridge would explain its choice of solver."""
    logging.getLogger("pretextlab.ridge").setLevel(logging.WARNING)
