"""The report's tables of diagnostics. A cell holds a number only where the data supports it."""

from typing import Any

from pretextlab.reporting.tables import Rows, Summary, TextTable, marked

NOT_DETECTED = "not detected"
UNKNOWN = "unknown"


def supported(row: dict[str, Any]) -> dict[str, Any]:
    """A diagnosis, with words in the place of the numbers that would mislead."""
    row, interval = dict(row), row.get("interval")
    if interval and interval[0] <= 0:
        # An estimate within its noise, often negative, would read as a perfect pretext.
        row["interval"] = [0, interval[1]] if interval[1] > 0 else None
        # The test is sharper than the interval, and may show a dependence of unknown size.
        size = UNKNOWN if (row.get("p_value") or 1) <= 0.05 else NOT_DETECTED
        row |= {"eps_ci_squared": size, "plug_in": None, "scale_free": None}
        row["dependence_term"] = UNKNOWN
    if row.get("beta_rank", 0) < row.get("beta_needed_rank", 0):
        row |= {"beta": UNKNOWN, "dependence_term": UNKNOWN, "pretext_term": None}
    if row.get("conditioned_on", "latent") != "latent":
        row["latent_term"] = None  # 0 by definition
    return row


def dependence_table(summary: Summary) -> TextTable:
    columns = {
        "conditioned_on": "given",
        "rows": "rows",
        "eps_ci_squared": "eps_CI²",
        "interval": "95% interval",
        "p_value": "p",
        "plug_in": "plug-in eps_CI",
        "scale_free": "scale-free",
        "beta": "beta",
        "same_class": "pairs within a class",
        "same_class_by_chance": "by chance",
    }
    caption = (
        f"“{NOT_DETECTED}” does not show independence: with few rows even a large eps_CI goes "
        f"unseen. “{UNKNOWN}”: these rows cannot tell the size."
    )
    return _table(summary["diagnostics"], "Dependence of X1 and X2", columns, caption)


def bound_table(summary: Summary) -> TextTable:
    columns = {
        "n_labels": "labels",
        "estimation_term": "estimation",
        "dependence_term": "eps_CI² / beta²",
        "latent_term": "eps_Ybar²",
        "pretext_term": "eps_pre² / beta²",
        "pretext_loss": "held-out pretext loss",
        "bayes_term": "Bayes term",
        "effective_rank": "effective rank",
    }
    caption = "The bound hides constants: its terms rank pretexts and guarantee nothing."
    return _table(summary["diagnostics"], "Terms of the bound", columns, caption)


def _table(diagnoses: Rows, title: str, columns: dict[str, str], caption: str) -> TextTable:
    found = list(map(supported, diagnoses))
    keys = [key for key in columns if any(row.get(key) is not None for row in found)]
    rows = [[_name(row, found), *(_cell(row.get(key)) for key in keys)] for row in found]
    return TextTable(title, ["pretext", *(columns[key] for key in keys)], rows, caption)


def _name(row: dict[str, Any], rows: Rows) -> str:
    several = any(other["features"] == row["features"] and other.get("part") for other in rows)
    return f"{marked(row)} ({row['part'] + 1}: {row['views']})" if several else marked(row)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return " to ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:.3g}"
    return "" if value is None else str(value)
