"""A study on generated data, as one step."""

from typing import Any

from pretextlab.execution.imports import importing
from pretextlab.pipeline.steps.results import Figures
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.spec.experiment import Study
from pretextlab.store.store import Draft


def simulate(workspace: Workspace, spec: Study) -> Figures:
    """The entry's files are the figures and tables; its facts are the results."""

    def build(draft: Draft) -> dict[str, Any]:
        with importing:
            from pretextlab.studies.run import run_study

        return run_study(spec.study, spec.seed, draft.folder, workspace.backend)

    recipe = {"version": 1, "study": spec.study.model_dump(mode="json"), "seed": spec.seed}
    ref = workspace.store.make("study", recipe, build)
    return Figures(ref, ref.facts["figures"])


def summarise_study(spec: Study, simulated: Figures) -> dict[str, Any]:
    study = simulated.ref
    data = {"title": "Generated data", "digest": study.key} | study.facts["data"]
    empty: dict[str, Any] = {"notes": [], "warnings": []}
    return {"name": spec.name, "note": spec.note, **empty, **study.facts, "data": data}
