"""The signature and the input example of a fitted model under MLflow."""

import base64
import io
import json
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from pretextlab.sources.format_1 import upgraded_description

EXAMPLE = "input_example.json"
IMAGE = "image"
_EXAMPLES: dict[str, JsonValue] = {
    "text": "Some text.",
    "number": 0.0,
    "category": "a",
    "date": "2024-01-31 12:00:00",
    "duration": "1:30:00",
}


def describe(model: Path, out: Path) -> dict[str, JsonValue]:
    """Write an input example into `out`, and return the keys that describe it in the MLmodel file.

    The example is invented: no training row travels with a model. A model of embeddings has none.

    The signature names no inputs of a table, since MLflow would enforce one type for each. With
    `any` it cannot read CSV, with `double` it refuses integers, and with `string` a DataFrame's
    numbers or a column of gaps. The model's own schema reads and checks all of these.
    """
    if (head := _head_of(model)) is None:
        return {}
    # As plain JSON: `DatasetInfo` would load pyarrow and SciPy into the recorder for this alone.
    info = json.loads((model / "dataset.json").read_text())
    info = upgraded_description(info) if info["format"] == 1 else info
    of_network = ["prediction", "confidence"] if head["classes"] else ["prediction"]
    outputs = dict.fromkeys(head.get("columns", of_network), "double")
    if head["classes"]:
        outputs["prediction"] = "array" if head.get("task") == "tags" else "string"
    inputs, row = None, {column["name"]: _example(column) for column in info["schema"]["columns"]}
    if info["modality"] == "image":
        inputs, row = _schema({IMAGE: "string"}), {IMAGE: _grey_image()}
    (out / EXAMPLE).write_text(json.dumps({"columns": list(row), "data": [list(row.values())]}))
    return {
        "signature": {"inputs": inputs, "outputs": _schema(outputs), "params": None},
        "saved_input_example_info": {
            "artifact_path": EXAMPLE,
            "type": "dataframe",
            "pandas_orient": "split",
        },
    }


def _head_of(model: Path) -> dict[str, Any] | None:
    """What describes a fit's heads, or that of a run's exported method if it is fine-tuned."""
    index, predictor = json.loads((model / "model.json").read_text()), model / "predictor.json"
    head: dict[str, Any] | None = index["methods"][index["default"]].get("head")
    return dict(json.loads(predictor.read_text())) if predictor.exists() else head


def _example(column: dict[str, Any]) -> JsonValue:
    if column["kind"] == "vector":
        return [0.0 for _ in range(column["width"])]
    return _EXAMPLES[column["kind"]]


def _schema(types: dict[str, str]) -> str:
    """An array is one of strings."""
    return json.dumps(
        [
            {"type": kind, "name": name, "required": True}
            | ({"items": {"type": "string"}} if kind == "array" else {})
            for name, kind in types.items()
        ]
    )


def _grey_image() -> str:
    from PIL import Image

    png = io.BytesIO()
    Image.new("L", (8, 8), 128).save(png, "PNG")
    return base64.b64encode(png.getvalue()).decode()
