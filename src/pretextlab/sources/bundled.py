"""The small tables that ship with scikit-learn."""

from pathlib import Path
from typing import Literal

from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.execution.local import LOCAL
from pretextlab.sources.base import Reader
from pretextlab.sources.tables.source import Table
from pretextlab.store.drafts import draft_folder


class Bundled(Reader):
    """A small real table that ships with scikit-learn, and so needs no download."""

    kind: Literal["bundled"] = "bundled"
    name: Literal["breast_cancer", "diabetes", "iris", "wine"]
    """Which table. The label of `diabetes` is a number."""

    def files(self) -> list[Path]:
        return []

    def write(self, folder: Path, seed: int, backend: Backend = LOCAL) -> None:
        with importing:
            from sklearn import datasets

        table = getattr(datasets, f"load_{self.name}")(as_frame=True)
        labels = table.target_names[table.target] if "target_names" in table else table.target
        with draft_folder() as scratch:
            path = scratch / f"{self.name}.parquet"
            table.data.assign(label=labels).to_parquet(path)
            Table(path=str(path), test_fraction=0.3).reader().write(folder, seed)
