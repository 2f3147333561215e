"""One spec from start to end: its results, its folder, and its record in MLflow."""

import logging
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from pretextlab.evaluation.intervals import student_margin
from pretextlab.execution.imports import importing
from pretextlab.pipeline.experiment.choosing import with_choices
from pretextlab.pipeline.experiment.claims import with_claims_of_study
from pretextlab.pipeline.experiment.fits import with_fits
from pretextlab.pipeline.experiment.methods import run_methods
from pretextlab.pipeline.experiment.publishing import SPEC_FILE, publish_experiment, write_curves
from pretextlab.pipeline.experiment.tracking import (
    following_trainings,
    log_methods,
    log_study,
    save_curves_view,
)
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Data, Figures
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.pipeline.writer import RunWriter
from pretextlab.reporting.claims import claim_tags
from pretextlab.reporting.experiment import StudySummary
from pretextlab.reporting.opening import open_summary
from pretextlab.reporting.summary import Summary
from pretextlab.spec.experiment import Experiment, Spec, Study
from pretextlab.spec.loading import spec_yaml
from pretextlab.store.digests import digest_of_json
from pretextlab.store.released_summaries import JsonObject, with_all_keys
from pretextlab.store.runs import run_with_fingerprint
from pretextlab.store.store import Draft
from pretextlab.tracking.recorder import Recorder
from pretextlab.version import __version__

logger = logging.getLogger(__name__)


def run_spec(
    run: Executor, spec: Spec, recorder: Recorder | None, *, only_if_changed: bool = False
) -> Summary:
    """Run an experiment or a study, and write its folder.

    With `only_if_changed`, an earlier run of the same spec on the same data is returned instead.
    """
    data = None
    if isinstance(spec, Experiment):
        data = read_source(run, spec.source, spec.seed)
        spec = with_fits(run, spec, data)
    fingerprint = _fingerprint(spec, data)
    if only_if_changed and (earlier := run_with_fingerprint(fingerprint)):
        logger.info("Neither spec nor data has changed since %s.", earlier.id)
        return open_summary(Path(earlier.folder))

    # Each method's own settings are on its child run.
    settings = spec.model_dump(mode="json", exclude={"methods", "claims"})
    writer = RunWriter(run, spec.name, recorder, settings, data)
    if isinstance(spec, Study):
        return _run_study(run, spec, writer, recorder, fingerprint)
    assert data
    with following_trainings(recorder, spec):
        found = run_methods(run, spec, data)
    found = with_choices(run, spec, data, found)
    if recorder:
        log_methods(recorder, spec, found)
        save_curves_view(recorder, found.summary.curves)
        recorder.log_tags(claim_tags(found.summary.claims))
    return publish_experiment(run, writer, spec, data, found, fingerprint)


def simulate(workspace: Workspace, spec: Study) -> Figures:
    """A whole study as one step. Its files are figures and tables, and its facts the results."""

    def build(draft: Draft) -> dict[str, JsonValue]:
        with importing:
            from pretextlab.studies.run import run_study

        return run_study(spec.study, spec.seed, draft.folder, workspace.backend)

    recipe = {"version": 3, "study": spec.study.model_dump(mode="json"), "seed": spec.seed}
    ref = workspace.store.make("study", recipe, build)
    return Figures(ref, ref.facts["figures"])


def _run_study(
    run: Executor, spec: Study, writer: RunWriter, recorder: Recorder | None, fingerprint: str
) -> StudySummary:
    figures = run(simulate, spec)
    facts = figures.ref.facts
    summary = StudySummary.model_validate(
        {
            **writer.identity,
            **facts,
            "fingerprint": fingerprint,
            "repeat": ["run", writer.path_of(SPEC_FILE)],
            "answer": facts["conclusion"],
            "note": spec.note,
            "notes": [],
            "warnings": [],
            "data": {"title": "Generated data", "digest": figures.ref.key, **facts["data"]},
            "curves": [_with_interval(point, spec.study.repeats) for point in facts["curves"]],
        }
    )
    summary = with_claims_of_study(summary, spec, run.workspace.store.folder(figures.ref))
    if recorder:
        recorder.log_tags(claim_tags(summary.claims))
        log_study(recorder, summary, spec.seed)
        save_curves_view(recorder, summary.curves)
    write_files = partial(write_curves, run.workspace, figures, summary.curves)
    return writer.finish(summary, SPEC_FILE, spec_yaml(spec), write_files)


def _with_interval(point: JsonObject, repeats: int) -> JsonObject:
    """A study's repeats share no row, so Student's interval holds. No risk is below 0."""
    point = with_all_keys(point, repeats)
    margin = student_margin(point["stderr"], repeats)
    return point | {"low": max(0.0, point["mean"] - margin), "high": point["mean"] + margin}


def _fingerprint(spec: Spec, data: Data | None) -> str:
    """Equal for two runs of one spec, on the same data, by the same release."""
    settings = spec.model_dump(mode="json")
    if isinstance(spec, Experiment):
        settings["code"] = [[m.features.recipe(), m.head.recipe()] for m in spec.methods.values()]
    about = {"title": data.title, "digest": data.digest} if data else {}
    return digest_of_json([__version__, settings, about])
