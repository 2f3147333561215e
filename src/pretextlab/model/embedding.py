"""`embed`: the features that a finished psi gives new data, as a Parquet file or folder."""

import json
from functools import partial
from pathlib import Path

import pyarrow as pa

from pretextlab.encoders.base import BATCH_ROWS
from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.model.results import Results, parquet_schema_of
from pretextlab.model.saving import Model
from pretextlab.store.output_folder import OutputFolder, names_a_folder
from pretextlab.store.outputs import Output

FORMAT = 1


def embed_file(
    model: Model,
    path: str | Path,
    out: str | Path,
    backend: Backend = LOCAL,
    *,
    allow_shift: bool = False,
) -> int:
    """Write `name` and `embedding` for each row of `path`, in order, and return how many."""
    header = json.dumps({"format": FORMAT, "method": model.method})
    vector = pa.list_(pa.float32(), model.width)
    fields = pa.schema([("name", pa.string()), ("embedding", vector)], {"pretextlab": header})
    results = Results(partial(_embeddings, model), fields, model.info, "Embedding", BATCH_ROWS)
    if names_a_folder(out):
        return results.to_folder(path, OutputFolder(out, "embeddings", path), backend, allow_shift)
    output = Output(out)
    if output.size and b"pretextlab" not in (parquet_schema_of(output).metadata or {}):
        raise InputError(f"{out} exists and holds no embeddings. Give --out another name.")
    return results.to_file(path, output, backend, allow_shift)


def _embeddings(model: Model, rows: pa.Table) -> list[pa.Array]:
    return [pa.FixedSizeListArray.from_arrays(pa.array(model.embed(rows).ravel()), model.width)]
