"""The flow `advise`: which pretext will help on this data?"""

from typing import Any

from prefect import flow, get_run_logger
from prefect.artifacts import create_table_artifact

from pretextlab.flows.abandoned import claim_current_run, close_abandoned_runs
from pretextlab.flows.running import name_current_run
from pretextlab.pipeline.advice.wording import tables_of
from pretextlab.pipeline.user_source import name_of, source_for
from pretextlab.tasks.advice import try_pretexts
from pretextlab.tasks.policy import timeout_seconds


@flow(name="advise", persist_result=False, timeout_seconds=timeout_seconds())
def advise(
    data: str,
    label: str | int | None = None,
    text: str | int | None = None,
    overrides: list[str] | None = None,
    budget: int | None = None,
    max_labels: int | None = None,
    encoder: str | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Rank the pretexts that suit `data`, an absolute path or URL, and write the winner's spec."""
    claim_current_run()
    close_abandoned_runs()
    column = None if label is None else str(label)
    source = source_for(data, column, [] if text is None else [str(text)], overrides or (), encoder)
    name_current_run(name_of(source))
    advice = try_pretexts(source, max_labels, budget, encoder, seed)
    logger = get_run_logger()
    for warning in advice["data"]["warnings"]:
        logger.warning("%s", warning)
    logger.info("%s %s Spec: %s", advice["conclusion"], advice["accounting"], advice["spec"])
    table, _ = tables_of(advice, limit=None)
    ranking = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    create_table_artifact(ranking, key="advice", description=advice["conclusion"])
    return advice
