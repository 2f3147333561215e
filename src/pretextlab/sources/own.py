"""Data that the user's own code supplies, as a DataFrame."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, cast

from pretextlab.execution.imports import importing
from pretextlab.parts.registry import resolve
from pretextlab.sources.base import Reader, SourcePart

if TYPE_CHECKING:
    import pandas as pd


class Source(SourcePart):
    """Derive from this, with settings as annotated attributes, and write `read`.

    It is read on every run, and the store is keyed by what it returned.
    """

    @abstractmethod
    def read(self) -> "pd.DataFrame": ...

    def roles(self) -> dict[str, Any]:
        """Keys of the source `table`, such as `label`, `text`, `split` and `group`."""
        return {}

    def reader(self) -> Reader:
        with importing:
            from pretextlab.sources.in_memory import stored_source

        return cast(Reader, resolve("source", stored_source(self.read()) | self.roles()))
