"""A few rows' views in a form that JSON and a web page can hold."""

import base64
import io

import pyarrow as pa

from pretextlab.views.base import Sample, View

MAX_LETTERS = 300


def sample_views(view: View, rows: pa.Table) -> list[list[dict[str, str]]]:
    """For each row, X1 and X2 as {"text": ...} or {"png": base 64}."""
    return [[_encoded(x1), _encoded(x2)] for x1, x2 in view.samples(rows)]


def _encoded(sample: Sample) -> dict[str, str]:
    if isinstance(sample, str):
        return {"text": sample if len(sample) <= MAX_LETTERS else f"{sample[:MAX_LETTERS]}..."}
    from PIL import Image

    png = io.BytesIO()
    Image.fromarray(sample[..., 0] if sample.shape[-1] == 1 else sample).save(png, "PNG")
    return {"png": base64.b64encode(png.getvalue()).decode()}
