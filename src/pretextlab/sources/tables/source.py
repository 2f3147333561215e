"""The sources `table` and `arrays`. Their readers are imported late, to keep start-up short."""

from pathlib import Path

from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.execution.local import LOCAL
from pretextlab.sources.base import Reader
from pretextlab.sources.tables.files import one_file
from pretextlab.sources.tables.settings import ArraysSettings, TableSettings


class Table(TableSettings):
    """Delimited text, JSON, Parquet, a workbook, ARFF, lines of text or folders of texts."""

    version = Reader.version + 3

    def files(self) -> list[Path]:
        return [file for files in self.data_test_and_label_files() for file in files]

    def write(self, folder: Path, seed: int, backend: Backend = LOCAL) -> None:
        with importing:
            from pretextlab.sources.tables.ingest import ingest_table

        ingest_table(self, folder, seed, backend)


class Arrays(ArraysSettings):
    """An .npz file with two views of each row. Its arrays take the place of columns."""

    def files(self) -> list[Path]:
        return [one_file(self.path)]

    def write(self, folder: Path, seed: int, backend: Backend = LOCAL) -> None:
        with importing:
            from pretextlab.sources.tables.ingest import ingest_table

        ingest_table(self, folder, seed, backend)
