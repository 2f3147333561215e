"""`predict`: a fitted model's answers for new data, as a CSV file, or a Parquet file or folder."""

import json
from functools import partial
from pathlib import Path

import pyarrow as pa

from pretextlab.encoders.base import BATCH_ROWS
from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.model.predictor import Predictor
from pretextlab.model.results import Results, parquet_schema_of
from pretextlab.store.output_folder import OutputFolder, names_a_folder
from pretextlab.store.outputs import Output

FORMAT = 1
FIRST_COLUMNS, FURTHER_COLUMNS = ["name", "prediction"], {"confidence", "novelty", "low", "high"}
# Worth a task of Dask's even for a model that takes microseconds a row.
PIECE_ROWS = 4 * BATCH_ROWS


def predict_file(
    predictor: Predictor,
    path: str | Path,
    out: str | Path,
    backend: Backend = LOCAL,
    *,
    allow_shift: bool = False,
) -> int:
    """Write the name and the predictor's columns for each row of `path`, and return how many."""
    metadata = {"pretextlab.predictions": json.dumps({"format": FORMAT})}
    fields = pa.schema([("name", pa.string()), *predictor.columns], metadata)
    results = Results(
        partial(_predictions, predictor), fields, predictor.info, "Predicting", PIECE_ROWS
    )
    if names_a_folder(out):
        return results.to_folder(path, OutputFolder(out, "predictions", path), backend, allow_shift)
    output = Output(out, (".csv", ".parquet"))
    if output.size and not _holds_predictions(output):
        raise InputError(f"{out} exists and holds no predictions. Give --out another name.")
    return results.to_file(path, output, backend, allow_shift, as_csv=output.suffix == ".csv")


def _predictions(predictor: Predictor, rows: pa.Table) -> list[pa.ChunkedArray]:
    return list(predictor.predictions(rows).columns)


def _holds_predictions(output: Output) -> bool:
    columns = _columns_of(output)
    return columns[:2] == FIRST_COLUMNS and FURTHER_COLUMNS.issuperset(columns[2:])


def _columns_of(output: Output) -> list[str]:
    if output.suffix != ".csv":
        return list(parquet_schema_of(output).names)
    with output.existing() as file:
        return file.read(100).decode("utf-8-sig", "replace").split("\n")[0].strip().split(",")
