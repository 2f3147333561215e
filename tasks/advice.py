"""The task behind the flow `advise`."""

from functools import partial

from pretextlab.home import home
from pretextlab.pipeline.advice.run import run_advice
from pretextlab.pipeline.steps.executor import StepCall
from pretextlab.pipeline.user_source import OwnSource
from pretextlab.reporting.advice import AdviceSummary
from pretextlab.tasks.policy import as_task


def try_pretexts(
    source: OwnSource, max_labels: int | None, budget: int | None, encoder: str | None, seed: int
) -> AdviceSummary:
    """Run the whole pilot as one task, since its many steps are too quick to be tasks each."""
    # A worker's own folder is temporary, so the winner's spec goes into the home.
    folder = home() / "advice"
    work = partial(
        run_advice, source, folder, max_labels=max_labels, budget=budget, encoder=encoder, seed=seed
    )
    return as_task(StepCall("try_pretexts", "", (), work))
