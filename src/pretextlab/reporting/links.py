"""Addresses of the MLflow UI that show a run's curves on top of each other."""

from urllib.parse import quote, urlencode

from pretextlab.services.addresses import mlflow_ui_url


def mlflow_view(experiment: str, run_id: str) -> str:
    """The part after the server's address. Without the filter, the children stay folded away."""
    query = {
        "workflowType": "machine_learning",
        "searchFilter": f"tags.mlflow.parentRunId = '{run_id}'",
        "compareRunsMode": "CHART",
    }
    return f"/#/experiments/{experiment}/runs?{urlencode(query, quote_via=quote)}"


def mlflow_link(view: str) -> str | None:
    """None when no UI is running."""
    server = mlflow_ui_url()
    return server and server + view
