"""The result on a flow run's page."""

from typing import Any

from prefect.artifacts import create_markdown_artifact

from pretextlab.pipeline.experiment.tracking import result_markdown
from pretextlab.reporting.tables import markdown_text
from pretextlab.tracking.links import mlflow_link

WAITING = "MLflow did not answer. It gets the record of this run when it is back."


def show_result(summary: dict[str, Any]) -> None:
    if not summary["mlflow_run_id"]:
        where = WAITING
    elif link := mlflow_link(summary["mlflow_view"]):
        where = f"[Open the curves in MLflow]({link})"
    else:
        where = f"MLflow run `{summary['mlflow_run_id']}`: `pretextlab runs` prints its link."
    files = f"Files: {markdown_text(summary['folder'])}"
    create_markdown_artifact("\n\n".join([result_markdown(summary), where, files]), key="result")
