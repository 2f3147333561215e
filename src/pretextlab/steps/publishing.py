"""From a summary to the run's folder: figures, tables, the report and the exported psi."""

import json
import shutil
from pathlib import Path
from typing import Any

from pretextlab.export.saving import save_model
from pretextlab.reporting.csv_table import write_csv
from pretextlab.reporting.page import write_report
from pretextlab.runs import writing_run
from pretextlab.spec.experiment import Experiment, Spec
from pretextlab.spec.loading import spec_yaml
from pretextlab.steps.learning import layer_of
from pretextlab.steps.site import Site
from pretextlab.steps.summary import Outcome
from pretextlab.store.digests import digest_of_json
from pretextlab.store.manifest import MANIFEST
from pretextlab.store.store import Draft, Ref


def draw_figures(site: Site, summary: dict[str, Any]) -> Ref:
    shown = {key: summary.get(key) for key in ("data", "note", "curves", "label_comparison")}

    def build(draft: Draft) -> dict[str, Any]:
        from pretextlab.reporting.figures import draw_experiment

        return {"figures": draw_experiment(shown, draft.folder) if shown["curves"] else []}

    return site.store.make("figures", {"version": 1, "shown": digest_of_json(shown)}, build)


def publish(
    site: Site,
    spec: Spec,
    folder: Path,
    summary: dict[str, Any],
    figures: Ref,
    data: Ref | None,
    outcomes: dict[str, Outcome],
) -> dict[str, Any]:
    """Write `folder`, whole or not at all. It needs nothing from the store afterwards."""
    summary = summary | {
        "figures": figures.facts["figures"],
        "repeat": ["run", str(folder / "spec.yaml")],
    }
    with writing_run(folder, summary) as draft:
        skip = shutil.ignore_patterns(MANIFEST)
        shutil.copytree(site.store.folder(figures), draft, ignore=skip, dirs_exist_ok=True)
        resolved = spec_yaml(spec)
        (draft / "spec.yaml").write_text(resolved, encoding="utf-8")
        write_csv(draft / "curves.csv", summary["curves"])
        if isinstance(spec, Experiment) and data and spec.exportable:
            _export(site, spec, data, outcomes, draft / "model")
        write_report(draft, summary, resolved, _samples(site, spec, outcomes))
    return summary


def _export(
    site: Site, spec: Experiment, data: Ref, outcomes: dict[str, Outcome], folder: Path
) -> None:
    methods = {}
    for name in spec.exportable:
        outcome, method = outcomes[name], spec.methods[name]
        scales = outcome["features"].facts["scales"] if outcome["features"] else []
        methods[name] = {
            "uses_labels": method.uses_labels,
            "output": layer_of(method.learner),
            "width": sum(outcome["features"].facts["widths"]) if outcome["features"] else 0,
            "parts": [
                {"view": site.store.folder(view), "psi": site.store.folder(psi), "scale": scale}
                for view, psi, scale in zip(outcome["views"], outcome["psis"], scales, strict=True)
            ],
        }
    save_model(folder, site.dataset(data).info, methods, spec.export or spec.exportable[0])


def _samples(site: Site, spec: Spec, outcomes: dict[str, Outcome]) -> list[dict[str, Any]]:
    """Each distinct view once, with the methods that use it."""
    found: dict[str, dict[str, Any]] = {}
    for name, outcome in outcomes.items():
        if isinstance(spec, Experiment):
            for settings, view in zip(spec.methods[name].views, outcome["views"], strict=True):
                rows = json.loads((site.store.folder(view) / "samples.json").read_text())
                chosen = settings.model_dump(mode="json", exclude_defaults=True).values()
                title = " ".join(map(str, [settings.kind, *chosen]))
                entry = found.setdefault(view.key, {"title": title, "methods": [], "rows": rows})
                entry["methods"].append(name)
    return list(found.values())
