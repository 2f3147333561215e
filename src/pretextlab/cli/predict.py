"""The `predict` command."""

from typing import Annotated

import typer

from pretextlab.cli.embed import AllowCode, AllowShift
from pretextlab.cli.run import Cluster, named_cluster
from pretextlab.cli.terminal import plain


def predict(
    run: Annotated[
        str, typer.Argument(help="The id, folder or name of a fit, or of a run that fine-tuned.")
    ],
    path: Annotated[str, typer.Argument(help="New data, in any form that the fit could read.")],
    out: Annotated[
        str,
        typer.Option(metavar="PLACE", help="FILE.csv, FILE.parquet, or FOLDER/ for Parquet parts."),
    ],
    method: Annotated[
        str | None, typer.Option(help="For a run: which of its fine-tuned methods.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="An input column to copy to the output. Repeatable."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class or tag.")
    ] = False,
    only_unlabelled: Annotated[
        bool, typer.Option("--only-unlabelled", help="Leave out the rows that have a label.")
    ] = False,
    allow_code: AllowCode = False,
    allow_shift: AllowShift = False,
    cluster: Cluster = None,
) -> None:
    """Stream new data through a fitted model: one prediction for each row."""
    from pretextlab.execution.opening import open_backend
    from pretextlab.model.prediction import predict_file
    from pretextlab.model.predictor_files import open_predictor
    from pretextlab.store.runs import model_folder

    model = model_folder(run, "estimate")
    predictor = open_predictor(model, method, allow_code=allow_code)
    with open_backend(named_cluster(cluster)) as backend:
        count = predict_file(
            predictor,
            path,
            out,
            backend,
            allow_shift=allow_shift,
            keep=keep or (),
            probabilities=probabilities,
            only_unlabelled=only_unlabelled,
            model=model,
        )
    which = ", for the rows that have no label" if only_unlabelled else ""
    print(plain(f"Wrote {count:,} predictions to {out}{which}"))
