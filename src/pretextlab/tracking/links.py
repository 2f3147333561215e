"""A saved view of the MLflow UI that shows a run's curves on top of each other."""

import json
from collections.abc import Sequence

from pretextlab.endpoints.addresses import mlflow_ui_url

VIEW_TAG = "mlflow.sharedViewState."
# On the children that a sweep's view shows: means over seeds, and points that failed.
COMPARED_TAG = "pretextlab.compared"


def view_state(run_id: str, metrics: Sequence[str], columns: Sequence[str], is_sweep: bool) -> str:
    """The JSON that the UI's own Share button would store, for the children of the run `run_id`.

    Args:
        metrics: Each gets a chart, with the number of labels on a logarithmic axis.
        columns: Of the table of runs, such as "params.`seed`".
        is_sweep: Show only the children that have `COMPARED_TAG`.
    """
    charts = [
        {
            "uuid": metric,
            "type": "LINE",
            "metricKey": metric,
            "metricSectionId": "curves",
            "displayName": f"{metric} by number of labels",
            "xAxisKey": "step",
            "xAxisScaleType": "log",
            "scaleType": "linear",
            "lineSmoothness": 0,
            "displayPoints": True,
            "runsCountToCompare": 100,
        }
        for metric in metrics
    ]
    section = {"uuid": "curves", "name": "Learning curves", "columns": 1, "cardHeight": 600}
    only_compared = f" and tags.{COMPARED_TAG} = 'yes'" if is_sweep else ""
    state = {
        "searchFilter": f"tags.mlflow.parentRunId = '{run_id}'{only_compared}",
        # In the default order, by date, children are folded away and not drawn.
        "orderByKey": "tags.`mlflow.runName`",
        "orderByAsc": True,
        "runsHiddenMode": "SHOW_ALL",
        "selectedColumns": list(columns),
        "compareRunCharts": charts,
        "compareRunSections": [section | {"display": True, "isReordered": True}],
        "isAccordionReordered": True,
    }
    return json.dumps(state)


def mlflow_view(experiment: str, run_id: str) -> str:
    """The URL of a run's saved view, without the server's address, which may change."""
    query = f"workflowType=machine_learning&compareRunsMode=CHART&viewStateShareKey={run_id}"
    return f"/#/experiments/{experiment}/runs?{query}"


def mlflow_link(view: str) -> str | None:
    """The full URL of a saved view, or None when no MLflow server is running."""
    server = mlflow_ui_url()
    return server and server + view
