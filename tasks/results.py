"""The result on a flow run's page."""

from typing import Any

from prefect.artifacts import create_markdown_artifact

from pretextlab.pipeline.tracking import result_markdown
from pretextlab.reporting.links import mlflow_link
from pretextlab.reporting.tables import markdown_text


def show_result(summary: dict[str, Any]) -> None:
    link = mlflow_link(summary["mlflow_view"])
    where = (
        f"[Open the curves in MLflow]({link})"
        if link
        else f"MLflow run `{summary['mlflow_run_id']}`: `pretextlab runs` prints its link."
    )
    files = f"Files: {markdown_text(summary['folder'])}"
    create_markdown_artifact("\n\n".join([result_markdown(summary), where, files]), key="result")
