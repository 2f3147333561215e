"""From a summary to the run's folder: figures, tables, the report and the exported psi."""

import shutil
from pathlib import Path
from typing import Any

from pretextlab.encoders.base import FittedOnRows
from pretextlab.execution.imports import importing
from pretextlab.model.parts import SavedPart
from pretextlab.model.saving import SavedMethod, save_model
from pretextlab.pipeline.steps.results import Data, Figures, Fitted, Outcome
from pretextlab.pipeline.steps.samples import describe_view
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.reporting.csv_table import write_csv
from pretextlab.reporting.page import write_report
from pretextlab.spec.experiment import Experiment, Spec
from pretextlab.spec.loading import spec_yaml
from pretextlab.store.digests import digest_of_json
from pretextlab.store.manifest import MANIFEST
from pretextlab.store.runs import writing_run
from pretextlab.store.state import State
from pretextlab.store.store import Draft


def draw_figures(workspace: Workspace, summary: dict[str, Any]) -> Figures:
    drawn = ("data", "note", "curves", "gains", "constant", "n_labels", "label_comparison")
    shown = {key: summary.get(key) for key in (*drawn, "diagnostics")}

    def build(draft: Draft) -> dict[str, Any]:
        with importing:
            from pretextlab.reporting.figures import draw_experiment

        return {"figures": draw_experiment(shown, draft.folder) if shown["curves"] else []}

    ref = workspace.store.make("figures", {"version": 2, "shown": digest_of_json(shown)}, build)
    return Figures(ref, ref.facts["figures"])


def publish(
    workspace: Workspace,
    spec: Spec,
    folder: Path,
    summary: dict[str, Any],
    figures: Figures,
    data: Data | None,
    outcomes: dict[str, Outcome],
) -> dict[str, Any]:
    """Write `folder`, whole or not at all. It needs nothing from the store afterwards."""
    summary = summary | {
        "figures": figures.names,
        "repeat": ["run", str(folder / "spec.yaml")],
    }
    with writing_run(folder, summary) as draft:
        skip = shutil.ignore_patterns(MANIFEST)
        shutil.copytree(workspace.store.folder(figures.ref), draft, ignore=skip, dirs_exist_ok=True)
        resolved = spec_yaml(spec)
        (draft / "spec.yaml").write_text(resolved, encoding="utf-8")
        write_csv(draft / "curves.csv", summary["curves"])
        if isinstance(spec, Experiment) and data and spec.exportable:
            _export(workspace, spec, data, outcomes, draft / "model")
        write_report(draft, summary, resolved, _samples(workspace, data, outcomes) if data else [])
    return summary


def _export(
    workspace: Workspace, spec: Experiment, data: Data, outcomes: dict[str, Outcome], folder: Path
) -> None:
    states: dict[str, State] = {}
    methods = {
        name: SavedMethod(saved_part(workspace, features.encoder, states), features.width)
        for name in spec.exportable
        if (features := outcomes[name].features)
    }
    save_model(folder, workspace.dataset(data).info, methods, spec.export or spec.exportable[0])


def saved_part(
    workspace: Workspace, fitted: Fitted[FittedOnRows], states: dict[str, State]
) -> SavedPart:
    """`states` holds those that have been read already."""
    name = f"{fitted.part.family}-{fitted.ref.digest[:12]}"
    if name not in states:
        states[name] = workspace.state(fitted.ref)
    inputs = [saved_part(workspace, one, states) for one in fitted.inputs]
    return SavedPart(fitted.part, name, states[name], inputs)


def _samples(
    workspace: Workspace, data: Data, outcomes: dict[str, Outcome]
) -> list[dict[str, Any]]:
    """Each distinct view that a psi learns from, with the methods that use it."""
    found: dict[str, dict[str, Any]] = {}
    for name, outcome in outcomes.items():
        for pretext in outcome.encoder.pretexts():
            settings, view = pretext.part.views, pretext.inputs[0]
            chosen = settings.model_dump(mode="json", exclude_defaults=True, exclude={"kind"})
            title = " ".join(map(str, [settings.kind, *chosen.values()]))
            rows = describe_view(workspace, data, view).rows
            entry = found.setdefault(view.digest, {"title": title, "methods": [], "rows": rows})
            entry["methods"].append(name)
    return [entry for entry in found.values() if entry["rows"]]
