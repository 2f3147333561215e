"""Writes out a method with `use: fit`, as the encoders and heads that a fit blends."""

from pretextlab.evaluation.labels import Task
from pretextlab.parts.overlay import Document, overlay
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.spec.method import Method
from pretextlab.spec.recipes import for_a_fit, recipes_for


def written_out(method: Method, info: DatasetInfo, task: Task, rows: int) -> Method:
    """The blend that `method` asks for, on data with so many training `rows`."""
    kinds = info.inputs.values()
    usual = recipes_for(info.modality, method.model, task=task, rows=rows, kinds=kinds)
    members = [one for one in for_a_fit(usual, task=task).values() if one.weight]
    even: Document = {"balanced": True} if task == "classes" else {}
    head = {
        "kind": "blend",
        "heads": [overlay(one.head, even) for one in members],
        "weights": [one.weight for one in members],
    }
    encoders = [one.encoder for one in members]
    return Method.model_validate({"encoder": encoders, "head": head, "role": method.effective_role})
