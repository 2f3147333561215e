"""From an experiment's results to its folder: figures, tables, the report and the exported psi."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from pydantic import JsonValue

from pretextlab.evaluation.comparison import CurvePoint
from pretextlab.execution.imports import importing
from pretextlab.heads.base import TuningHead
from pretextlab.model.saving import SavedMethod, save_model
from pretextlab.pipeline.experiment.methods import Findings
from pretextlab.pipeline.steps.data import info_of
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Data, Figures, Outcome
from pretextlab.pipeline.steps.samples import describe_view
from pretextlab.pipeline.steps.saved import saved_fine_tuning, saved_part
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.pipeline.writer import RunWriter
from pretextlab.reporting.experiment import ExperimentSummary
from pretextlab.reporting.page import ViewExamples
from pretextlab.reporting.results import ExperimentResults
from pretextlab.reporting.tables import write_csv
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.loading import spec_yaml
from pretextlab.store.digests import digest_of_json
from pretextlab.store.manifest import MANIFEST
from pretextlab.store.state import State
from pretextlab.store.store import Draft

SPEC_FILE = "spec.yaml"


def publish_experiment(
    run: Executor,
    writer: RunWriter,
    spec: Experiment,
    data: Data,
    found: Findings,
    fingerprint: str | None = None,
) -> ExperimentSummary:
    results, figures = found.summary, run(draw_figures, found.summary)
    summary = ExperimentSummary.model_validate(
        {
            **writer.identity,
            **results.as_json(),
            "fingerprint": fingerprint,
            "figures": figures.names,
            "repeat": ["run", writer.path_of(SPEC_FILE)],
        }
    )

    def write_files(folder: Path) -> None:
        write_curves(run.workspace, figures, results.curves, folder)
        if spec.exportable:
            _export(run.workspace, spec, data, found.outcomes, folder / "model")

    examples = run.here(sample_views, data, found.outcomes)
    return writer.finish(summary, SPEC_FILE, spec_yaml(spec), write_files, examples)


def draw_figures(workspace: Workspace, results: ExperimentResults) -> Figures:
    """The figures are stored, since Matplotlib takes seconds to load and draw."""

    def build(draft: Draft) -> dict[str, JsonValue]:
        if not results.curves:
            return {"figures": []}
        with importing:
            from pretextlab.reporting.figures import draw_experiment

        return {"figures": [*draw_experiment(results, draft.folder)]}

    drawn = digest_of_json(results.model_dump(mode="json", exclude={"name"}))
    ref = workspace.store.make("figures", {"version": 4, "shown": drawn}, build)
    return Figures(ref, ref.facts["figures"])


def write_curves(
    workspace: Workspace, figures: Figures, curves: Sequence[CurvePoint], folder: Path
) -> None:
    """Put the stored figures and curves.csv into `folder`."""
    skip = shutil.ignore_patterns(MANIFEST)
    shutil.copytree(workspace.store.folder(figures.ref), folder, ignore=skip, dirs_exist_ok=True)
    write_csv(folder / "curves.csv", list(map(vars, curves)))


def sample_views(
    workspace: Workspace, data: Data, outcomes: dict[str, Outcome]
) -> list[ViewExamples]:
    """A few rows of each distinct view that a psi learns from, with the methods that use it."""
    found: dict[str, ViewExamples] = {}
    for name, outcome in outcomes.items():
        for pretext in outcome.encoder.pretexts():
            settings, view = pretext.part.views, pretext.inputs[0]
            if view.digest not in found:
                chosen = settings.model_dump(mode="json", exclude_defaults=True, exclude={"kind"})
                title = " ".join(map(str, [settings.kind, *chosen.values()]))
                rows = describe_view(workspace, data, view).rows
                found[view.digest] = ViewExamples(title, [], rows)
            found[view.digest].methods.append(name)
    return [examples for examples in found.values() if examples.rows]


def _export(
    workspace: Workspace, spec: Experiment, data: Data, outcomes: dict[str, Outcome], folder: Path
) -> None:
    states: dict[str, State] = {}
    methods = {}
    # Without labels, nothing was fine-tuned.
    for name in spec.exportable if data.has_labels else spec.frozen_psis:
        outcome, head = outcomes[name], spec.methods[name].head
        if isinstance(head, TuningHead):
            methods[name] = saved_fine_tuning(workspace, outcome, head, states)
        elif features := outcome.features:
            methods[name] = SavedMethod(
                saved_part(workspace, features.encoder, states), features.width
            )
    learned = [name for name in methods if spec.methods[name].effective_role == "learned"]
    default = next(name for name in (spec.export, *learned, *methods) if name and name in methods)
    save_model(folder, info_of(workspace, data), methods, default)
