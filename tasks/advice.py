"""The task behind the flow `advise`."""

from functools import partial
from typing import Any

from pretextlab.home import home
from pretextlab.pipeline.advice import consultation
from pretextlab.pipeline.steps.executor import StepCall
from pretextlab.pipeline.user_source import OwnSource
from pretextlab.tasks.policy import as_task


def try_pretexts(
    source: OwnSource, max_labels: int | None, budget: int | None, encoder: str | None, seed: int
) -> dict[str, Any]:
    """The advice. A worker's folder is temporary, so the winner's spec goes into the home."""
    consult = partial(
        consultation.consult,
        source,
        max_labels=max_labels,
        budget=budget,
        encoder=encoder,
        seed=seed,
    )
    advice, spec = as_task(StepCall("try_pretexts", "", (), consult))
    path = consultation.save_spec(spec, source, home() / "advice", None)
    return advice | {"spec": path}
