"""The `fit` flow: from partly labelled data to a model in MLflow."""

from prefect import flow
from pydantic import JsonValue

from pretextlab.flows.abandoned import claim_current_run, close_abandoned_runs
from pretextlab.flows.running import finish_flow, running
from pretextlab.pipeline.fit.request import Request
from pretextlab.pipeline.fit.run import run_fit
from pretextlab.pipeline.user_source import name_of
from pretextlab.tasks.policy import timeout_seconds


@flow(name="fit", persist_result=False, timeout_seconds=timeout_seconds())
def fit(
    data: str,
    label: str | int | None = None,
    text: str | int | None = None,
    labels: list[str] | None = None,
    check: list[str] | None = None,
    encoder: str | None = None,
    seed: int = 0,
    overrides: list[str] | None = None,
    cluster: str | None = None,
    metric: str | None = None,
    classes: str | None = None,
) -> dict[str, JsonValue]:
    """Learn encoders from all rows, weigh them by the labels at hand, and log the model.

    Args:
        data: The data's absolute path, or its URL.
        label: The column to predict.
        text: The text column, if it is not detected.
        labels: Absolute paths of files of labels, such as filled files of `pretextlab suggest`.
        check: Absolute paths of files with the labels of a random sample, to score the model on.
        encoder: A pretrained text or image model.
        seed: Decides every draw.
        overrides: Keys of `source` or `methods`, as KEY=VALUE.
        cluster: The address of a Dask scheduler, or slurm.
        metric: What decisions maximise: balanced_accuracy (the default), accuracy or f1.
        classes: The absolute path of a file that names the classes. No label is needed then.
    """
    claim_current_run()
    close_abandoned_runs()
    column, texts = None if label is None else str(label), [] if text is None else [str(text)]
    request = Request.of_files(
        data, column, texts, labels or (), overrides or (), encoder, seed, metric, classes
    )
    with running(name_of(request.source), cluster) as (run, recorder):
        summary = run_fit(run, request, recorder, check or ())
    return finish_flow(summary)
