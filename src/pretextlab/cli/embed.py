"""The `embed` command."""

from pathlib import Path
from typing import Annotated

import typer

from pretextlab.cli.terminal import plain


def embed(
    run: Annotated[str, typer.Argument(help="A run's id or folder, or its spec's name.")],
    path: Annotated[Path, typer.Argument(help="New data, in any form that the run could read.")],
    out: Annotated[Path, typer.Option(metavar="FILE.parquet", help="Where to write.")],
    method: Annotated[
        str | None, typer.Option(help="Which psi. By default the spec's export.")
    ] = None,
) -> None:
    """Stream new data through a finished run's psi into Parquet."""
    from pretextlab.export.saving import model_folder, open_model
    from pretextlab.export.streaming import embed_file

    model = open_model(model_folder(run), method)
    count = embed_file(model, path, out)
    print(plain(f"Wrote {count} embeddings of {model.width} numbers ({model.method}) to {out}"))
