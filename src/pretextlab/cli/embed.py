"""The `embed` command."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any

import typer

from pretextlab.cli.run import Cluster, named_cluster
from pretextlab.cli.terminal import plain

AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Import the outside code that the model names.")
]


def embed(
    run: Annotated[str, typer.Argument(help="A run's id or folder, or its spec's name.")],
    path: Annotated[str, typer.Argument(help="New data, in any form that the run could read.")],
    out: Annotated[str, typer.Option(metavar="FILE.parquet", help="Where to write.")],
    method: Annotated[
        str | None, typer.Option(help="Which psi. By default the spec's export.")
    ] = None,
    allow_code: AllowCode = False,
    cluster: Cluster = None,
) -> None:
    """Stream new data through a finished run's psi into Parquet."""
    from pretextlab.export.saving import model_folder, read_model
    from pretextlab.export.streaming import embed_file

    model = read_model(model_folder(run), method, allow_code=allow_code)
    with workers_at(cluster) as client:
        count = embed_file(model, path, out, client)
    print(plain(f"Wrote {count} embeddings of {model.width} numbers ({model.method}) to {out}"))


@contextmanager
def workers_at(option: str | None) -> Iterator[Callable[[], Any] | None]:
    """What gives a client of the cluster that the user named, if any."""
    if not (address := named_cluster(option)):
        yield None
        return
    from pretextlab.cluster import Connection

    with ExitStack() as stack:
        yield Connection(address, stack).client
