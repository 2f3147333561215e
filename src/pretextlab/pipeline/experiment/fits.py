"""Gives a spec's methods with `use: fit` the members that suit its data."""

from pretextlab.errors import InputError
from pretextlab.pipeline.steps.data import look_at
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Data
from pretextlab.sources.classes import task_of
from pretextlab.sources.dataset import LABEL
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.fit_method import written_out


def with_fits(run: Executor, spec: Experiment, data: Data) -> Experiment:
    """Return `spec` with each such method written out. Without labels none is scored or fitted."""
    asked = {name: method for name, method in spec.methods.items() if method.use == "fit"}
    if not (asked and data.has_labels):
        return spec
    info, stored = look_at(run.workspace, data, lambda dataset: (dataset.info, dataset.schema))
    for name, method in asked.items():
        if method.model and info.modality not in ("text", "mixed", "image"):
            raise InputError(
                f"{data.title} holds neither text nor images. Remove `methods.{name}.model`."
            )
    task = task_of(stored.field(LABEL).type)
    blends = {name: written_out(one, info, task, data.train) for name, one in asked.items()}
    return spec.model_copy(update={"methods": spec.methods | blends})
