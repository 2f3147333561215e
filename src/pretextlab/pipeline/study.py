"""A study on generated data, as one step."""

from typing import Any

from pretextlab.pipeline.results import Figures
from pretextlab.pipeline.site import Site
from pretextlab.spec.experiment import Study
from pretextlab.store.store import Draft


def simulate(site: Site, spec: Study) -> Figures:
    """The entry's files are the figures and tables; its facts are the results."""

    def build(draft: Draft) -> dict[str, Any]:
        from pretextlab.studies.run import run_study

        return run_study(spec.study, spec.seed, draft.folder, site.client and site.client())

    recipe = {"version": 1, "study": spec.study.model_dump(mode="json"), "seed": spec.seed}
    ref = site.store.make("study", recipe, build)
    return Figures(ref, ref.facts["figures"])


def summarise_study(spec: Study, simulated: Figures) -> dict[str, Any]:
    study = simulated.ref
    data = {"title": "Generated data", "digest": study.key} | study.facts["data"]
    empty: dict[str, Any] = {"notes": [], "warnings": []}
    return {"name": spec.name, "note": spec.note, **empty, **study.facts, "data": data}
