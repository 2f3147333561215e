"""The result of an experiment in plain sentences."""

from typing import Any

from pretextlab.evaluation.efficiency import direction

Rows = list[dict[str, Any]]
METRIC_NAMES = {"accuracy": "accuracy", "mae": "MAE", "mse": "MSE", "excess_risk": "excess risk"}


def shown(value: float, metric: str) -> str:
    return f"{100 * value:.1f}%" if metric == "accuracy" else f"{value:.4g}"


def conclude(curves: Rows, differences: Rows, baseline: str | None) -> str:
    metric = curves[0]["metric"]
    points = {(row["features"], row["n_labels"]): row for row in curves if row["metric"] == metric}
    learned = {name: row["uses_labels"] for (name, _), row in points.items() if name[:3] == "psi"}
    if baseline is None or not learned:
        return "Nothing to compare: the spec needs both a psi and a baseline."
    sentences = []
    for uses_labels in sorted(set(learned.values())):
        against = [
            row
            for row in differences
            if (row["against"], row["metric"]) == (baseline, metric)
            and learned.get(row["features"]) is uses_labels
        ]
        sentences.append(_sentence(against, points, baseline, metric, uses_labels))
    return " ".join(sentences)


def _sentence(
    against: Rows, points: dict[tuple[str, int], Any], baseline: str, metric: str, uses_labels: bool
) -> str:
    sign = direction(metric)
    how = "from pairs that were built with labels" if uses_labels else "without labels"
    ahead = [row for row in against if _is_clear(row, sign)]
    if not ahead:
        return f"No psi learned {how} is clearly better than {baseline} at any budget."
    best = min(ahead, key=lambda row: (row["n_labels"], -sign * row["difference"]))
    name, budget = best["features"], best["n_labels"]
    own, other = (shown(points[one, budget]["mean"], metric) for one in (name, baseline))
    sentence = (
        f"With {budget} labels, {name}, learned {how}, has {METRIC_NAMES[metric]} {own} "
        f"against {other} for {baseline}"
    )
    behind = [
        row["n_labels"] for row in against if row["features"] == name and _is_clear(row, -sign)
    ]
    if behind:
        sentence += f"; it is behind at {' and '.join(map(str, behind))} labels"
    if uses_labels:
        return (
            f"{sentence}. Its pretext used all the training labels, so this tests the theory and "
            f"does not show that {budget} labels suffice."
        )
    return f"{sentence}."


def _is_clear(difference: dict[str, Any], sign: int) -> bool:
    interval = difference["interval"]
    return interval is not None and all(sign * end > 0 for end in interval)
