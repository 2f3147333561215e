"""The points of a sweep, compared."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pretextlab.evaluation.conclusion import METRIC_NAMES, shown
from pretextlab.evaluation.curves import standard_error
from pretextlab.evaluation.efficiency import direction
from pretextlab.reporting.csv_table import write_csv
from pretextlab.reporting.page import write_report
from pretextlab.runs import writing_run
from pretextlab.spec.sweep import Point, Sweep, point_name

Rows = list[dict[str, Any]]


def compare(
    head: dict[str, Any], sweep: Sweep, results: Sequence[tuple[Point, dict[str, Any] | str]]
) -> dict[str, Any]:
    """Write the sweep's folder. A point's result is its summary, or why it failed."""
    from pretextlab.reporting.figures import curves_figure, save

    done = [(point, found) for point, found in results if not isinstance(found, str)]
    curves, compared = _averaged_over_seeds(done)
    title = done[0][1]["data"]["title"] if done else sweep.name
    summary: dict[str, Any] = head | {
        "data": {"title": title},
        "conclusion": _conclusion(curves, len(done), len(results)),
        "note": done[0][1]["note"] if done else None,
        "curves": curves,
        "compared": compared,
        "diagnostics": [],
        "points": [
            {"name": point.name, "settings": point.settings}
            | ({"error": found} if isinstance(found, str) else {"summary": found})
            for point, found in results
        ],
        "notes": ["With several seeds, means and standard errors are over the seeds."],
        "warnings": [
            f"{point.name}: {found}" for point, found in results if isinstance(found, str)
        ],
        "figures": ["curves.png"] if curves else [],
    }
    with writing_run(Path(head["folder"]), summary) as draft:
        text = yaml.safe_dump(sweep.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
        (draft / "sweep.yaml").write_text(text, encoding="utf-8")
        write_csv(draft / "curves.csv", curves)
        rows = [point.settings | row for point, found in done for row in found["curves"]]
        write_csv(draft / "points.csv", rows)
        if curves:
            save(curves_figure(curves, title, summary["note"]), draft / "curves.png")
        write_report(draft, summary, text, [])
    return summary


def _averaged_over_seeds(done: Sequence[tuple[Point, dict[str, Any]]]) -> tuple[Rows, Rows]:
    """A curve for each method and setting, and what each curve stands for.

    A method that the grid leaves alone appears once.
    """
    found: dict[str, dict[str, Rows]] = {}
    settings: dict[str, dict[str, Any]] = {"": {}}
    for point, summary in done:
        varied = {key: value for key, value in point.settings.items() if key != "seed"}
        setting = point_name(varied)
        settings[setting] = varied
        for row in summary["curves"]:
            found.setdefault(row["features"], {}).setdefault(setting, []).append(row)
    curves, compared = [], []
    for method, by_setting in found.items():
        first, *others = by_setting.values()
        if others and all(rows == first for rows in others):
            by_setting = {"": first}
        for setting, rows in by_setting.items():
            seeds: dict[tuple[str, int], Rows] = {}
            for row in rows:
                seeds.setdefault((row["metric"], row["n_labels"]), []).append(row)
            name = f"{method} {setting}".strip()
            curves += [_mean(same, name) for same in seeds.values()]
            compared.append({"features": name, "method": method, "settings": settings[setting]})
    return curves, compared


def _mean(rows: Rows, name: str) -> dict[str, Any]:
    means = [row["mean"] for row in rows]
    error = standard_error(means) if len(rows) > 1 else rows[0]["stderr"]
    return rows[0] | {
        "features": name,
        "mean": float(np.mean(means)),
        "stderr": error,
        "seeds": len(rows),
    }


def _conclusion(curves: Rows, finished: int, total: int) -> str:
    sentence = f"{finished} of {total} points finished."
    if not curves:
        return sentence
    metric = curves[0]["metric"]
    fewest = min(row["n_labels"] for row in curves)
    rows = [row for row in curves if (row["metric"], row["n_labels"]) == (metric, fewest)]
    best = max(rows, key=lambda row: direction(metric) * row["mean"])
    caveat = ", whose pretext used all the training labels" * best["uses_labels"]
    return (
        f"{sentence} With {fewest} labels, the best test {METRIC_NAMES[metric]} is "
        f"{shown(best['mean'], metric)}, for {best['features']}{caveat}. "
        "The best of many test scores is an optimistic one."
    )
