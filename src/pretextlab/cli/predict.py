"""The `predict` command."""

from typing import Annotated

import typer

from pretextlab.cli.embed import AllowCode, AllowShift
from pretextlab.cli.run import Cluster, named_cluster
from pretextlab.cli.terminal import plain


def predict(
    run: Annotated[str, typer.Argument(help="A fit's id, folder or name, or a saved model.")],
    path: Annotated[str, typer.Argument(help="New data, in any form that the fit could read.")],
    out: Annotated[str, typer.Option(metavar="FILE", help="Where to write: .csv or .parquet.")],
    allow_code: AllowCode = False,
    allow_shift: AllowShift = False,
    cluster: Cluster = None,
) -> None:
    """Stream new data through a fitted model: one prediction for each row."""
    from pretextlab.execution.opening import open_backend
    from pretextlab.model.prediction import predict_file
    from pretextlab.model.predictor import Predictor
    from pretextlab.model.saving import model_folder

    predictor = Predictor.open(model_folder(run, "estimate"), allow_code=allow_code)
    with open_backend(named_cluster(cluster)) as backend:
        count = predict_file(predictor, path, out, backend, allow_shift=allow_shift)
    print(plain(f"Wrote {count:,} predictions to {out}"))
