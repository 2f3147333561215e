"""The summary of `pretextlab benchmark`, and the files of its table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pretextlab.evaluation.comparison import CurvePoint
from pretextlab.evaluation.standings import SetScore, Standing, standings
from pretextlab.reporting.benchmark_tables import legend, table_blocks
from pretextlab.reporting.curve_tables import USES_LABELS
from pretextlab.reporting.results import DataSizes
from pretextlab.reporting.summary import DataTitle, Overview, Section, Summary
from pretextlab.reporting.tables import TextTable, markdown_text, write_csv


@dataclass(frozen=True)
class SetPoint(CurvePoint):
    """A point of one method's curve on one set, with one seed."""

    set: str
    seed: int


class SetData(DataSizes):
    """One data set of a benchmark, as its first seed read it."""

    name: str
    kind: str
    """Such as text, table or image."""
    notes: list[str]
    warnings: list[str]


class BenchmarkSummary(Summary):
    kind: Literal["benchmark"] = "benchmark"
    data: DataTitle
    notes: list[str]
    warnings: list[str]
    sets: list[SetData]
    """Those that finished."""
    results: list[SetScore]
    standings: list[Standing]
    curves: list[SetPoint]

    def overview(self) -> Overview:
        tables = [block.narrow_table() for block in table_blocks(self.results)]
        remarks = [USES_LABELS] if any(one.uses_labels for one in self.results) else []
        return Overview(self.answer, tables, self.data.title, self.notes, self.warnings, remarks)

    def paper_tables(self) -> list[TextTable]:
        tables = [block.full_table() for block in table_blocks(self.results)]
        if tables:
            caption = f"{tables[0].caption} {legend(self.results)} The best score is bold."
            tables[0] = replace(tables[0], caption=caption)
        return tables

    def sections(self) -> list[Section]:
        if not self.results:
            return []
        introduction = (
            f"{legend(self.results)} Wins are blue, losses orange, and the best score is bold. "
            "The same table is in table.csv, table.md and table.tex."
        )
        tables = [block.full_table() for block in table_blocks(self.results)]
        header = ["Set", "Kind", "Training rows", "Test rows", "Classes"]
        rows = [
            [
                one.name,
                one.kind,
                str(one.train),
                "cross-validated" if one.cross_validated else str(one.test),
                str(one.classes or "numbers"),
            ]
            for one in self.sets
        ]
        return [
            Section("Results", introduction, tables),
            Section("Data sets", tables=[TextTable("The sets that finished", header, rows)]),
        ]


def write_tables(folder: Path, results: Sequence[SetScore]) -> None:
    """Write table.csv and table.md. The CSV's last rows are over all sets."""
    rows: list[SetScore | Standing] = [*results, *standings(results)]
    write_csv(folder / "table.csv", list(map(_csv_row, rows)))
    (folder / "table.md").write_text(as_markdown(results), encoding="utf-8")


def as_markdown(results: Sequence[SetScore]) -> str:
    tables = [block.full_table().markdown() for block in table_blocks(results)]
    return "\n\n".join([*tables, markdown_text(legend(results))]) + "\n"


def _csv_row(result: SetScore | Standing) -> dict[str, object]:
    """Its fields, with three columns each for the score and the difference."""
    estimates = {"score": result.score, "difference": result.difference}
    row: dict[str, object] = {}
    for key, value in vars(result).items():
        if key not in estimates:
            row[key] = value
            continue
        estimate = estimates[key]
        low, high = estimate.interval if estimate and estimate.interval else (None, None)
        row |= {key: estimate.value if estimate else None, f"{key}_low": low, f"{key}_high": high}
    return row
