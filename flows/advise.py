"""The flow `advise`: which pretext will help on this data?"""

from prefect import flow, get_run_logger
from prefect.artifacts import create_table_artifact
from pydantic import JsonValue

from pretextlab.flows.abandoned import claim_current_run, close_abandoned_runs
from pretextlab.flows.running import name_current_run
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
) -> dict[str, JsonValue]:
    """Try the pretexts that suit the data, say which will help, and write the winner's spec.

    Args:
        data: The data's absolute path, or its URL.
        label: The column to predict.
        text: The text column, if it is not detected.
        overrides: Settings of the source as KEY=VALUE, such as source.group=author.
        budget: Judge the pretexts with this many labels. By default about 50.
        max_labels: The most labels to use. By default 1000.
        encoder: A pretrained text or image model.
        seed: Decides the split and every other draw.
    """
    claim_current_run()
    close_abandoned_runs()
    column = None if label is None else str(label)
    source = source_for(data, column, [] if text is None else [str(text)], overrides or (), encoder)
    name_current_run(name_of(source))
    advice = try_pretexts(source, max_labels, budget, encoder, seed)
    logger = get_run_logger()
    for warning in advice.data.warnings:
        logger.warning("%s", warning)
    logger.info("%s %s Spec: %s", advice.conclusion, advice.accounting, advice.spec)
    table = advice.candidate_table()
    ranking = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    create_table_artifact(ranking, key="advice", description=advice.conclusion)
    return advice.as_json()
