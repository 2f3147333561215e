"""The one migration of the summaries that releases 0.1 and 0.2 wrote. They have no `kind`."""

from typing import Any

JsonObject = dict[str, Any]
_KIND_BY_KEY = {"estimate": "fit", "standings": "benchmark", "points": "sweep", "findings": "study"}


def upgraded(summary: JsonObject) -> JsonObject:
    """`summary` with the keys that this release writes."""
    if "kind" in summary:
        return summary
    kind = next((kind for key, kind in _KIND_BY_KEY.items() if key in summary), "experiment")
    summary = _upgraded_results(summary) | {"kind": kind}
    if kind == "sweep":
        title = {"data": summary["data"]["title"]}  # Release 0.1 knew only one data set.
        summary["curves"] = [title | point for point in summary["curves"]]
        summary["points"] = [
            point | {"summary": _upgraded_results(point["summary"])}
            if "summary" in point
            else point
            for point in summary["points"]
        ]
        summary |= {"failures": summary["warnings"], "warnings": []}
    return summary


def _upgraded_results(results: JsonObject) -> JsonObject:
    # The `answer` of 0.2 was for all the labels alone, and misleads without the sentences after it.
    results = results | {"answer": results["conclusion"]}
    draws = results["data"].get("repeats", 1)
    if "curves" in results:
        results["curves"] = [with_all_keys(point, draws) for point in results["curves"]]
    if "efficiency" in results:
        added = {"against": None, "trivial": False}
        results["efficiency"] = [added | need for need in results["efficiency"]]
    if "label_comparison" in results:
        results["label_comparison"] = [
            one | {"curves": [with_all_keys(point, draws) for point in one["curves"]]}
            for one in results["label_comparison"]
        ]
    return results


def with_all_keys(point: JsonObject, draws: int) -> JsonObject:
    """A point of a curve that has no role and no interval, as those of 0.1 and of studies.

    Their learned methods are those whose names start with psi.
    """
    role = "learned" if point["features"].startswith("psi") else "baseline"
    return {"role": role, "draws": draws, "per_class": None, "low": None, "high": None} | point
