"""A view's widths, and a few of its rows in a form that JSON and a web page can hold."""

import base64
import io
from dataclasses import dataclass

from pydantic import JsonValue

from pretextlab.encoders.base import FittedOnRows
from pretextlab.encoders.pretext.views.base import FittedView, Sample
from pretextlab.execution.imports import importing
from pretextlab.pipeline.steps.results import Data, Fitted
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.store.store import Draft

ROWS = 6
MAX_LETTERS = 300


@dataclass(frozen=True)
class ViewSample:
    """The widths of X1 and X2, and a few rows as the view splits them."""

    d1: int
    d2: int
    rows: list[list[dict[str, str]]]
    """For each row, X1 and X2 as {"text": ...} or {"png": base 64}."""


def describe_view(workspace: Workspace, data: Data, fitted: Fitted[FittedOnRows]) -> ViewSample:
    """Apply a fitted view to the first training rows, for the report."""

    def build(draft: Draft) -> dict[str, JsonValue]:
        view: FittedView = workspace.restore(fitted)
        rows = next(workspace.dataset(data).batches("train")).slice(0, ROWS)
        x1, x2 = view.split(rows)
        shown: JsonValue = [[_encoded(one) for one in both] for both in view.samples(rows)]
        return {"d1": x1.shape[1], "d2": x2.shape[1], "rows": shown}

    recipe = {"version": 1, "inputs": [data.train_inputs, fitted.digest]}
    return ViewSample(**workspace.store.make("samples", recipe, build).facts)


def _encoded(sample: Sample) -> JsonValue:
    if isinstance(sample, str):
        return {"text": sample if len(sample) <= MAX_LETTERS else f"{sample[:MAX_LETTERS]}..."}
    with importing:
        from PIL import Image

    png = io.BytesIO()
    Image.fromarray(sample[..., 0] if sample.shape[-1] == 1 else sample).save(png, "PNG")
    return {"png": base64.b64encode(png.getvalue()).decode()}
