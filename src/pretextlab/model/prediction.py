"""`predict`: a fitted model's answers for new data, as a CSV file, or a Parquet file or folder."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from pretextlab.encoders.base import BATCH_ROWS
from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.execution.local import LOCAL
from pretextlab.model.predictor import Predictor
from pretextlab.model.results import Results, parquet_schema_of
from pretextlab.sources.tables.names import canonical
from pretextlab.sources.tables.predicted_labels import ANSWERS, KEPT, PREDICTION, ROW_NAME
from pretextlab.sources.tables.selection import Selection
from pretextlab.store.output_folder import OutputFolder, names_a_folder
from pretextlab.store.outputs import Output

FORMAT = 1
# Worth a task of Dask's even for a model that takes microseconds a row.
PIECE_ROWS = 4 * BATCH_ROWS


def predict_file(
    predictor: Predictor,
    path: str | Path,
    out: str | Path,
    backend: Backend = LOCAL,
    *,
    allow_shift: bool = False,
    keep: Sequence[str] = (),
    probabilities: bool = False,
    only_unlabelled: bool = False,
    model: Path | None = None,
) -> int:
    """Write the name and the predictor's columns for each row of `path`, and return how many.

    `model` is the predictor's folder, whose run knows the fit's files of labels.
    """
    if probabilities and predictor.classes is None:
        raise InputError(
            "This model predicts numbers, which have no probabilities. Leave them out: the columns "
            "`low` and `high` say how sure a prediction is."
        )
    if predictor.info.modality == "arrays" and (keep or only_unlabelled):
        raise InputError("Arrays are predicted whole, and have no columns to keep. Give a table.")
    selection = Selection(list(dict.fromkeys(keep)))
    fields = [pa.field(ROW_NAME, pa.string()), *predictor.columns]
    fields += predictor.probability_columns if probabilities else []
    for name in selection.keep:
        # Also a name that only another model writes, so that the file is read back rightly.
        taken = {*ANSWERS, *(canonical(field.name) for field in fields)}
        while canonical(name) in taken:
            name = KEPT + name
        fields.append(pa.field(name, pa.string()))
    output: Output | OutputFolder
    if names_a_folder(out):
        output = OutputFolder(out, "predictions", path)
    elif (output := Output(out, (".csv", ".parquet"))).size and not _holds_predictions(output):
        raise InputError(f"{out} exists and holds no predictions. Give --out another name.")
    if only_unlabelled:
        with importing:
            from pretextlab.model.unlabelled import without_labelled

        selection = without_labelled(selection, predictor, model, path)
    results = Results(
        partial(_predictions, predictor, probabilities, selection.kept_names),
        pa.schema(fields, {"pretextlab.predictions": json.dumps({"format": FORMAT})}),
        predictor.info,
        "Predicting",
        PIECE_ROWS,
        selection,
    )
    if isinstance(output, OutputFolder):
        return results.to_folder(path, output, backend, allow_shift)
    return results.to_file(path, output, backend, allow_shift, as_csv=output.suffix == ".csv")


def _predictions(
    predictor: Predictor, probabilities: bool, kept: list[str], rows: pa.Table
) -> list[pa.ChunkedArray]:
    found = predictor.predictions(rows.drop_columns(kept), probabilities=probabilities)
    return [*found.columns, *rows.select(kept).columns]


def _holds_predictions(output: Output) -> bool:
    if output.suffix != ".csv":
        return list(parquet_schema_of(output).names[:2]) == [ROW_NAME, PREDICTION]
    with output.existing() as file:
        header = file.read(100).decode("utf-8-sig", "replace").split("\n")[0]
    return header.strip().split(",")[:2] == [ROW_NAME, PREDICTION]
