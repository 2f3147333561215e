"""The signature and the input example of a fitted model under MLflow."""

import base64
import io
import json
from pathlib import Path
from typing import Any

from pretextlab.sources.dataset import DatasetInfo

EXAMPLE = "input_example.json"
IMAGE = "image"


def describe(model: Path, out: Path) -> dict[str, Any]:
    """Keys of the MLmodel file. The example is invented: no training row travels with a model."""
    info, classes = (
        DatasetInfo.load(model),
        json.loads((model / "predictor.json").read_text())["classes"],
    )
    # MLflow would refuse whole numbers for a double, and numbers for a category.
    examples = {"text": ("string", "Some text."), "number": ("any", 0.0), "category": ("any", "a")}
    columns: dict[str, tuple[str, Any]] = {
        name: examples.get(kind) or ("any", [0.0] * info.reader["widths"][name])
        for name, kind in info.inputs.items()
        if kind != "image"
    } or {IMAGE: ("string", _grey_image())}
    outputs = (
        {"prediction": "double"}
        if classes is None
        else {"prediction": "string", "confidence": "double"}
    )
    example = {"columns": list(columns), "data": [[value for _, value in columns.values()]]}
    (out / EXAMPLE).write_text(json.dumps(example))
    return {
        "signature": {
            "inputs": _schema({name: kind for name, (kind, _) in columns.items()}),
            "outputs": _schema(outputs),
            "params": None,
        },
        "saved_input_example_info": {
            "artifact_path": EXAMPLE,
            "type": "dataframe",
            "pandas_orient": "split",
        },
    }


def _schema(types: dict[str, str]) -> str:
    return json.dumps(
        [{"type": kind, "name": name, "required": True} for name, kind in types.items()]
    )


def _grey_image() -> str:
    from PIL import Image

    png = io.BytesIO()
    Image.new("L", (8, 8), 128).save(png, "PNG")
    return base64.b64encode(png.getvalue()).decode()
