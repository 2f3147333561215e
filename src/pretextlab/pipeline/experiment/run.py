"""One spec from start to end: its results, its folder, and its record in MLflow."""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from pretextlab.pipeline.experiment.methods import Findings, run_methods
from pretextlab.pipeline.experiment.publishing import draw_figures, publish
from pretextlab.pipeline.experiment.study import simulate, summarise_study
from pretextlab.pipeline.experiment.tracking import finish_record, log_methods, shared_settings
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor, current_method
from pretextlab.spec.experiment import Experiment, Spec
from pretextlab.store.runs import fingerprint, new_run, run_with_fingerprint
from pretextlab.tracking.recorder import Recorder

logger = logging.getLogger(__name__)


def run_spec(
    run: Executor, spec: Spec, recorder: Recorder | None, *, only_if_changed: bool = False
) -> dict[str, Any]:
    """The content of the run's summary.json."""
    head, data, about = new_run(spec.name), None, {}
    settings = spec.model_dump(mode="json")
    if isinstance(spec, Experiment):
        data = read_source(run, spec.source, spec.seed)
        about = {"title": data.title, "digest": data.digest}
        settings["code"] = [[m.features.recipe(), m.head.recipe()] for m in spec.methods.values()]

    head["fingerprint"] = fingerprint(settings, about)
    if only_if_changed and (earlier := run_with_fingerprint(head["fingerprint"])):
        logger.info("Neither spec nor data has changed since %s.", earlier["id"])
        return earlier

    if recorder:
        recorder.tell("start", spec.name, head["id"], shared_settings(spec), about)
    if isinstance(spec, Experiment):
        assert data
        with recorder.following(current_method) if recorder else nullcontext():
            found = run_methods(run, spec, data)
        figures = run(draw_figures, found.summary)
    else:
        figures = run(simulate, spec)
        found = Findings({}, summarise_study(spec, figures))

    if recorder:
        log_methods(recorder, spec, found.summary)
    folder = Path(head["folder"])
    summary = run.here(publish, spec, folder, head | found.summary, figures, data, found.outcomes)
    return finish_record(recorder, summary, "FINISHED") if recorder else summary
