"""The task behind the flow `advise`."""

from typing import Any

from pretextlab.advice import consultation
from pretextlab.advice.request import OwnSource
from pretextlab.home import home
from pretextlab.tasks.policy import step_task


@step_task
def try_pretexts(
    source: OwnSource, max_labels: int | None, budget: int | None, encoder: str | None, seed: int
) -> dict[str, Any]:
    """The advice. A worker's folder is temporary, so the winner's spec goes into the home."""
    advice, spec = consultation.consult(
        source, max_labels=max_labels, budget=budget, encoder=encoder, seed=seed
    )
    path = consultation.save_spec(spec, source, home() / "advice", None)
    return advice | {"spec": str(path)}
