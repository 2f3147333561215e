"""The labels that are most likely wrong, as a summary lists them: without their rows' cells."""

from pathlib import Path

from pretextlab.reporting.summary import JsonModel, Section
from pretextlab.reporting.tables import TextTable

# So many are in the report. The summary and the sheet have them all.
SHOWN = 20

_Label = str | float | list[str]


class ListedSuspect(JsonModel):
    row: int
    """Its position among the source's rows, from 0."""
    label: _Label
    suggested: _Label
    score: float


def suspects_remark(count: int, file: Path | None) -> str:
    said = "1 label may be wrong." if count == 1 else f"{count:,} labels may be wrong."
    return f"{said} Check this list, and give it back with --labels: {file}" if file else said


def suspects_section(suspects: list[ListedSuspect]) -> Section:
    rows = [
        [str(it.row), _spelt(it.label), _spelt(it.suggested), f"{it.score:.2f}"]
        for it in suspects[:SHOWN]
    ]
    table = TextTable(
        f"The {len(rows)} most doubtful labels, of {len(suspects):,}",
        ["row", "label", "suggested", "score"],
        rows,
        "Rows count from 0. The score is higher the more strongly a label is contradicted.",
    )
    introduction = "A fit that did not see them contradicts them. Often the model is at fault."
    return Section("Labels that may be wrong", introduction, [table])


def _spelt(label: _Label) -> str:
    if isinstance(label, list):
        return "; ".join(label) or "none"
    return f"{label:.6g}" if isinstance(label, float) else label
