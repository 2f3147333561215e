"""What the summaries of all kinds of run share: their keys, and how they are shown."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from pretextlab.reporting.provenance import Provenance
from pretextlab.reporting.tables import TextTable, markdown_text


@dataclass(frozen=True)
class Overview:
    """What is shown first of a run, in the terminal, a notebook, the report, Prefect and MLflow."""

    answer: str
    tables: Sequence[TextTable]
    data: str
    """The data's title and sizes."""
    notes: Sequence[str] = ()
    """How the data was read and scored."""
    warnings: Sequence[str] = ()
    remarks: Sequence[str] = ()
    """Sentences that the reader of the tables must know, such as the spec's `note`."""
    places: Mapping[str, str] = field(default_factory=dict)
    """Commands and addresses to go on with, by a one-word label. The run's files are not listed."""

    def markdown(self) -> str:
        parts = [markdown_text(self.answer), *(table.markdown() for table in self.tables)]
        parts += map(markdown_text, self.remarks)
        parts += [f"{label}: `{place}`" for label, place in self.places.items()]
        return "\n\n".join(parts)

    def html(self) -> str:
        parts = [f'<p class="answer">{escape(self.answer)}</p>']
        parts += [table.html() for table in self.tables]
        parts += [f"<p>{escape(remark)}</p>" for remark in self.remarks]
        parts += [f'<p class="warning">Warning: {escape(text)}</p>' for text in self.warnings]
        parts += [
            f"<p>{escape(label)}: <code>{escape(place)}</code></p>"
            for label, place in self.places.items()
        ]
        return "\n".join(parts)


@dataclass(frozen=True)
class Section:
    """A part of the report, below the overview."""

    title: str
    introduction: str = ""
    tables: Sequence[TextTable] = ()
    footnotes: Sequence[str] = ()
    folded: Sequence[TextTable] = ()
    """Tables that are shown only on a click."""


class JsonModel(BaseModel):
    """A part of a summary. In JSON it has the keys that it was given, and none for a default."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def as_json(self) -> dict[str, JsonValue]:
        return self.model_dump(mode="json", exclude_unset=True)


class DataTitle(JsonModel):
    """The `data` of a run that has several experiments."""

    title: str


class Summary(JsonModel):
    """The content of a run's summary.json. Each kind of run has a subclass."""

    kind: str
    format: int
    name: str
    id: str
    started: str
    """In ISO 8601, in UTC."""
    folder: str
    mlflow_run_id: str | None = None
    mlflow_view: str | None = None
    """The path of the run's view in MLflow's UI. It is empty while the record waits for MLflow."""
    repeat: list[str] = Field(default_factory=list)
    """The arguments of `pretextlab` that repeat the run, from any folder."""
    answer: str
    """The result in two sentences."""
    conclusion: str
    """The answer, and then the details."""
    note: str | None = None
    failures: list[str] = Field(default_factory=list)
    """The points of a sweep or the sets of a benchmark that failed, each with its message."""
    figures: list[str] = Field(default_factory=list)
    """The names of PNG files in the folder. The first shows the answer.

    Each has a PDF and an SVG of its name.
    """
    provenance: Provenance | None = None
    """`RunWriter` fills it in. The summaries of releases 0.1 and 0.2 have none."""

    @abstractmethod
    def overview(self) -> Overview: ...

    def sections(self) -> list[Section]:
        """What the report shows beyond the overview and the figures."""
        return []

    def paper_tables(self) -> list[TextTable]:
        """Those of table.tex. By default the overview's, of which the first names the data."""
        overview = self.overview()
        tables = [table for table in overview.tables if table.rows]
        if tables:
            tables[0] = replace(tables[0], caption=f"{tables[0].caption} Data: {overview.data}.")
        return tables

    def as_json(self) -> dict[str, JsonValue]:
        kind: dict[str, JsonValue] = {"kind": self.kind}
        return kind | super().as_json()

    @property
    def remarks(self) -> list[str]:
        return [self.note] if self.note else []
