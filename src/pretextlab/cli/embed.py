"""The `embed` command."""

from typing import Annotated

import typer

from pretextlab.cli.run import Cluster, named_cluster
from pretextlab.cli.terminal import plain

AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Import the outside code that the model names.")
]
AllowShift = Annotated[
    bool,
    typer.Option(
        "--allow-shift", help="Go on although a column is unlike that of the training data."
    ),
]


def embed(
    run: Annotated[str, typer.Argument(help="A run's id or folder, or its spec's name.")],
    path: Annotated[str, typer.Argument(help="New data, in any form that the run could read.")],
    out: Annotated[
        str, typer.Option(metavar="PLACE", help="FILE.parquet, or FOLDER/ for Parquet parts.")
    ],
    method: Annotated[
        str | None, typer.Option(help="Which psi. By default the spec's export.")
    ] = None,
    allow_code: AllowCode = False,
    allow_shift: AllowShift = False,
    cluster: Cluster = None,
) -> None:
    """Stream new data through a finished run's psi into Parquet."""
    from pretextlab.execution.opening import open_backend
    from pretextlab.model.embedding import embed_file
    from pretextlab.model.saving import read_model
    from pretextlab.store.runs import model_folder

    model = read_model(model_folder(run), method, allow_code=allow_code)
    with open_backend(named_cluster(cluster)) as backend:
        count = embed_file(model, path, out, backend, allow_shift=allow_shift)
    print(plain(f"Wrote {count:,} embeddings of {model.width} numbers ({model.method}) to {out}"))
