"""A study on generated data, as one step."""

from typing import Any

from pretextlab.spec.experiment import Study
from pretextlab.steps.site import Site
from pretextlab.store.store import Draft, Ref


def simulate(site: Site, spec: Study) -> Ref:
    """The entry's files are the figures and tables; its facts are the results."""

    def build(draft: Draft) -> dict[str, Any]:
        from pretextlab.studies.run import run_study

        return run_study(spec.study, spec.seed, draft.folder, site.client and site.client())

    recipe = {"version": 1, "study": spec.study.model_dump(mode="json"), "seed": spec.seed}
    return site.store.make("study", recipe, build)


def summarise_study(spec: Study, study: Ref) -> dict[str, Any]:
    data = {"title": "Generated data", "digest": study.key} | study.facts["data"]
    empty: dict[str, Any] = {"notes": [], "warnings": []}
    return {"name": spec.name, "note": spec.note, **empty, **study.facts, "data": data}
