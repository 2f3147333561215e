"""Writes out a method with `use: fit`, as the encoders and heads that a fit blends."""

from pretextlab.evaluation.labels import Task
from pretextlab.sources.class_names import given_classes
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.spec.method import Method
from pretextlab.spec.named_recipes import with_class_names
from pretextlab.spec.recipes import evenly, for_a_fit, recipes_for


def written_out(method: Method, info: DatasetInfo, task: Task, rows: int) -> Method:
    """The blend that `method` asks for, on data with so many training `rows`."""
    kinds = info.inputs.values()
    usual = recipes_for(info.modality, method.model, task=task, rows=rows, kinds=kinds)
    usual = for_a_fit(usual, task=task)
    if method.classes:
        described = None if method.classes is True else given_classes(method.classes, "`classes`")
        usual = with_class_names(usual, described, info, method.model, rows)
    members = [evenly(one, task) for one in usual.values() if one.weight]
    head = {
        "kind": "blend",
        "heads": [one.head for one in members],
        "weights": [one.weight for one in members],
    }
    encoders = [one.encoder for one in members]
    return Method.model_validate({"encoder": encoders, "head": head, "role": method.effective_role})
