"""`predict` and `embed` from Python, for data in files that may be too large for memory."""

from collections.abc import Sequence
from pathlib import Path

from pretextlab.execution.opening import open_backend
from pretextlab.model.embedding import embed_file
from pretextlab.model.prediction import predict_file
from pretextlab.model.predictor_files import open_predictor
from pretextlab.model.saving import read_model
from pretextlab.store.runs import model_folder


def predict(
    run: str | Path,
    data: str | Path,
    out: str | Path,
    *,
    method: str | None = None,
    cluster: str | None = None,
    allow_code: bool = False,
    allow_shift: bool = False,
    keep: Sequence[str] = (),
    probabilities: bool = False,
    only_unlabelled: bool = False,
) -> int:
    """Write a prediction for each row of `data`, as `pretextlab predict` does, and count them.

    Args:
        run: A model's folder, or the id, folder or name of a fit or of a run that fine-tuned.
        data: The path, glob or URL of the new rows.
        out: A .csv or .parquet file. A place that ends in a slash, or has no suffix, becomes a
            folder of Parquet parts.
        method: For a run, which of its fine-tuned methods.
        cluster: A Dask scheduler's address, or "slurm". By default this machine does the work.
        allow_code: Whether to import code from outside pretextlab, if the model names any.
        allow_shift: Whether only to warn of a column that is unlike the training data's.
        keep: Columns of `data` to copy to the output, as text.
        probabilities: Whether to add a column for each class or tag.
        only_unlabelled: Whether to leave out the rows that have a label.

    Raises:
        InputError: If the data cannot be read, or `out` holds something that must be kept.

    Example:
        >>> import tempfile
        >>> import pandas as pd
        >>> import pretextlab
        >>> texts = ["red apple", "green apple", "fast car", "slow car"] * 3
        >>> labels = ["fruit", "fruit", "car", "car"] * 3
        >>> with tempfile.TemporaryDirectory() as at:
        ...     pretextlab.FewLabelClassifier().fit(texts, labels).save(f"{at}/model")
        ...     pd.DataFrame({"text": ["an apple", "a car"]}).to_parquet(f"{at}/new.parquet")
        ...     pretextlab.predict(f"{at}/model", f"{at}/new.parquet", f"{at}/predictions/")
        ...     pd.read_parquet(f"{at}/predictions")["prediction"].tolist()
        2
        ['fruit', 'car']
    """
    model = model_folder(run, "estimate")
    predictor = open_predictor(model, method, allow_code=allow_code)
    with open_backend(cluster) as backend:
        return predict_file(
            predictor,
            data,
            out,
            backend,
            allow_shift=allow_shift,
            keep=[keep] if isinstance(keep, str) else keep,
            probabilities=probabilities,
            only_unlabelled=only_unlabelled,
            model=model,
        )


def embed(
    run: str | Path,
    data: str | Path,
    out: str | Path,
    *,
    method: str | None = None,
    cluster: str | None = None,
    allow_code: bool = False,
    allow_shift: bool = False,
) -> int:
    """Write an embedding for each row of `data`, as `pretextlab embed` does, and count them.

    Args:
        run: A model's folder, or the id, folder or name of a run or a fit.
        data: As for `predict`.
        out: A .parquet file, or a folder of parts as for `predict`.
        method: Which psi of the run. By default the one that it exports.
        cluster: As for `predict`.
        allow_code: As for `predict`.
        allow_shift: As for `predict`.

    Example:
        >>> import tempfile
        >>> import pandas as pd
        >>> import pretextlab
        >>> texts = ["red apple", "green apple", "fast car", "slow car"] * 3
        >>> with tempfile.TemporaryDirectory() as at:
        ...     pretextlab.FewLabelClassifier().fit(texts, [0, 0, 1, 1] * 3).save(f"{at}/model")
        ...     pd.DataFrame({"text": ["an apple", "a car"]}).to_parquet(f"{at}/new.parquet")
        ...     pretextlab.embed(f"{at}/model", f"{at}/new.parquet", f"{at}/embeddings/")
        2
    """
    model = read_model(model_folder(run), method, allow_code=allow_code)
    with open_backend(cluster) as backend:
        return embed_file(model, data, out, backend, allow_shift=allow_shift)
