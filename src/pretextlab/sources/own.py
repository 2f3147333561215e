"""Data that the user's own code supplies, as a DataFrame."""

from abc import abstractmethod
from typing import TYPE_CHECKING, cast

from pydantic import JsonValue

from pretextlab.execution.imports import importing
from pretextlab.parts.registry import resolve
from pretextlab.sources.base import Reader, SourcePart

if TYPE_CHECKING:
    import pandas as pd


class Source(SourcePart):
    """The base class of a data source of your own, such as a database query.

    Give its settings as annotated attributes, and write `read`. A spec then names it as
    `source: {kind: "module:Class", SETTING: VALUE}`. It is read on every run, and stored steps are
    reused for as long as it returns the same rows.

    Example:
        >>> import pandas as pd
        >>> import pretextlab
        >>> class Squares(pretextlab.Source):
        ...     count: int = 10
        ...
        ...     def read(self):
        ...         return pd.DataFrame({"x": range(self.count)}).eval("square = x * x")
        ...
        ...     def roles(self):
        ...         return {"label": "square"}
        >>> Squares(count=3).read()["square"].tolist()
        [0, 1, 4]
    """

    @abstractmethod
    def read(self) -> "pd.DataFrame":
        """Fetch the data.

        Returns:
            (rows, columns). It is read as the same table in a file would be, and keeps its types.
        """

    def roles(self) -> dict[str, JsonValue]:
        """Say which column is what, where that is not to be detected.

        Returns:
            Settings of the source `table`, such as `label`, `text`, `split` and `group`.
        """
        return {}

    def reader(self) -> Reader:
        """Store what `read` returns, and give the source `table` that reads that copy."""
        with importing:
            from pretextlab.sources.in_memory import stored_source

        return cast(Reader, resolve("source", stored_source(self.read()) | self.roles()))
