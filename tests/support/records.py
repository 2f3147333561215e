"""What a lab's MLflow and Prefect servers hold."""

import sqlite3
from contextlib import closing


def journal_mode(database):
    with closing(sqlite3.connect(database, timeout=300)) as opened:
        return opened.execute("PRAGMA journal_mode").fetchone()[0]


def mlflow(lab, method, path, **arguments):
    url = f"{lab.status['mlflow_url']}/api/2.0/mlflow/{path}"
    where = {"params" if method == "GET" else "json": arguments}
    return lab.http(method, url, **where).json()


def mlflow_runs(lab, name, **search):
    """Each run of the experiment, with its tags, params and metrics as dictionaries."""
    found = mlflow(lab, "GET", "experiments/get-by-name", experiment_name=name)
    if "experiment" not in found:
        return []
    ids = [found["experiment"]["experiment_id"]]
    return [
        run["info"]
        | {"inputs": run.get("inputs", {})}
        | {
            part: {item["key"]: item.get("value") for item in run["data"].get(part, [])}
            for part in ("tags", "params", "metrics")
        }
        for run in mlflow(lab, "POST", "runs/search", experiment_ids=ids, **search).get("runs", [])
    ]


def flow_runs(lab, setting):
    """The flow runs that were given this override, oldest first."""
    found = lab.api("POST", "/flow_runs/filter", {"sort": "START_TIME_ASC"})
    return [run for run in found if setting in (run["parameters"].get("overrides") or [])]
