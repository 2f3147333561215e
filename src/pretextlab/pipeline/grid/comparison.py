"""The points of a sweep, compared."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pretextlab.evaluation.curves import standard_error
from pretextlab.evaluation.metrics import METRICS
from pretextlab.execution.imports import importing
from pretextlab.reporting.csv_table import write_csv
from pretextlab.reporting.page import write_report
from pretextlab.reporting.tables import by_data_set
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.sweep import Point, Sweep, point_name
from pretextlab.store.runs import writing_run

Rows = list[dict[str, Any]]
Finished = list[tuple[Point, dict[str, Any]]]


def compare(
    head: dict[str, Any], sweep: Sweep, results: Sequence[tuple[Point, dict[str, Any] | str]]
) -> dict[str, Any]:
    """Write the sweep's folder. A point's result is its summary, or why it failed."""
    with importing:
        from pretextlab.reporting.figures import save, sweep_figure

    done = [(point, found) for point, found in results if not isinstance(found, str)]
    data_sets = _data_sets(done)
    curves, compared = [], []
    for name, own in data_sets.items():
        averaged, settings = _averaged_over_seeds(own)
        curves += [row | {"data": name} for row in averaged]
        compared += settings
    title = next(iter(data_sets)) if len(data_sets) == 1 else sweep.name
    finished = f"{len(done)} of {len(results)} points finished."
    summary: dict[str, Any] = head | {
        "data": {"title": title},
        "conclusion": " ".join([finished, *_conclusions(curves)]),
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
            save(sweep_figure(curves, summary["note"]), draft / "curves.png")
        write_report(draft, summary, text, [])
    return summary


def _data_sets(done: Finished) -> dict[str, Finished]:
    """The points of each source, by name. Scores on different sources do not compare."""
    by_source: dict[str, Finished] = {}
    for point, summary in done:
        assert isinstance(point.spec, Experiment)
        by_source.setdefault(point.spec.source.model_dump_json(), []).append((point, summary))
    titles = [own[0][1]["data"]["title"] for own in by_source.values()]
    named = {}
    for title, own in zip(titles, by_source.values(), strict=True):
        varied = {key: value for key, value in own[0][0].settings.items() if _is_source(key)}
        named[f"{title} ({point_name(varied)})" if titles.count(title) > 1 else title] = own
    return named


def _is_source(key: str) -> bool:
    return key.partition(".")[0] == "source"


def _averaged_over_seeds(done: Finished) -> tuple[Rows, Rows]:
    """A curve for each method and setting, and what each curve stands for.

    `done` share a source. A method that the rest of the grid leaves alone appears once.
    """
    found: dict[str, dict[str, Rows]] = {}
    source = {key: value for key, value in done[0][0].settings.items() if _is_source(key)}
    settings = {point_name(source): source}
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
            by_setting = {point_name(source): first}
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
    # One seed's interval says nothing of the mean over several.
    interval = {"low": None, "high": None} if len(rows) > 1 else {}
    averaged = {"mean": float(np.mean(means)), "stderr": error, "seeds": len(rows)}
    return rows[0] | {"features": name} | averaged | interval


def _conclusions(curves: Rows) -> list[str]:
    """For each data set: the best against the strongest baseline, at the most labels and fewest."""
    data_sets, sentences = by_data_set(curves), []
    for name, own in data_sets.items():
        rows = [row for row in own if row["metric"] == own[0]["metric"]]
        # Settings may differ in their budgets, and a baseline must have the same.
        learned, baseline = (
            {row["n_labels"] for row in rows if row["role"] == role}
            for role in ("learned", "baseline")
        )
        budgets = learned & baseline or learned or {row["n_labels"] for row in rows}
        start = f"On {name}, with" if len(data_sets) > 1 else "With"
        for n_labels in dict.fromkeys([max(budgets), min(budgets)]):
            there = [row for row in rows if row["n_labels"] == n_labels]
            sentences.append(f"{start} {n_labels} labels, {_best_and_baseline(there)}.")
            start = "With"
    return sentences + ["The best of many test scores is an optimistic one."] * bool(curves)


def _best_and_baseline(rows: Rows) -> str:
    metric = METRICS[rows[0]["metric"]]
    ranked = sorted(rows, key=lambda row: -metric.direction * row["mean"])
    best = next((row for row in ranked if row["role"] == "learned"), ranked[0])
    baseline = next((row for row in ranked if row["role"] == "baseline"), best)
    which = "the best learned method" if best["role"] == "learned" else "the best method"
    caveat = " and from a pretext that used all the training labels" * best["uses_labels"]
    text = f"{best['features']}, {which}{caveat}, has {metric.title} {metric.shown(best['mean'])}"
    if baseline is best:
        return text
    rival = f"{metric.shown(baseline['mean'])} for {baseline['features']}"
    return f"{text} against {rival}, the strongest baseline"
