"""The command `advise`."""

from pathlib import Path
from typing import Annotated

import typer

from pretextlab.cli.init import DataPath, Encoder, Label, Seed, SourceSettings, Text
from pretextlab.cli.results import Json, print_run
from pretextlab.store.outputs import Output
from pretextlab.urls import as_path, is_url


def advise(
    path: DataPath,
    label: Label = None,
    text: Text = None,
    settings: SourceSettings = None,
    budget: Annotated[
        int | None,
        typer.Option(help="Judge the pretexts with this many labels.", show_default="about 50"),
    ] = None,
    max_labels: Annotated[
        int | None, typer.Option(min=12, help="The most labels to use.", show_default="1000")
    ] = None,
    encoder: Encoder = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The winner's spec.", show_default="NAME-advised.yaml"),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Try the pretexts that suit your data, say which will help, and write its spec."""
    from pretextlab.pipeline.advice.run import run_advice
    from pretextlab.pipeline.user_source import source_for

    if out and (is_url(out) or as_path(out).exists()):
        # A wrong address, or a spec that was edited, should show before the work.
        Output(out).require_unchanged()
    source = source_for(path, label, text or (), settings or (), encoder)
    summary = run_advice(
        source,
        Path.cwd(),
        out=out,
        max_labels=max_labels,
        budget=budget,
        encoder=encoder,
        seed=seed,
    )
    print_run(Path(summary.folder), as_json)
