"""The command `init`, and the options that it shares with `advise`."""

from typing import Annotated

import typer

from pretextlab.cli.terminal import say

DataPath = Annotated[
    str,
    typer.Argument(
        metavar="PATH", help="A table (a file, a folder or a quoted glob), an .npz file, or images."
    ),
]
Label = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column to predict: a name, or a position from 0."),
]
Text = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="The text column, if it is not detected. Repeatable."),
]
SourceSettings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="A setting of the source, such as source.group=author."
    ),
]
Encoder = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL",
        help="Also use this pretrained text or image model: a Hugging Face name, or a folder.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, help="Decides the split and every other draw.")]


def init(
    path: DataPath,
    label: Label = None,
    text: Text = None,
    settings: SourceSettings = None,
    encoder: Encoder = None,
    seed: Seed = 0,
) -> None:
    """Print a short spec for your data, which `pretextlab run` takes as it stands."""
    from pretextlab.pipeline.advice.run import starter_spec
    from pretextlab.pipeline.user_source import source_for

    source = source_for(path, label, text or (), settings or (), encoder)
    spec, warnings = starter_spec(source, seed, encoder)
    for warning in warnings:
        say(f"Warning: {warning}")
    # Bytes, since a spec is UTF-8 whatever the terminal's encoding.
    typer.echo(spec.encode(), nl=False)
