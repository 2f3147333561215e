"""What the cells of one file show of its decimal mark, and of its order of day and month."""

from dataclasses import dataclass, field
from typing import TypeVar

from pretextlab.sources.columns.numbers import UNCLEAR

Option = TypeVar("Option", bound=str)
DECIMAL_MARKS = (".", ",")


@dataclass
class Notation:
    """Collects clues, such as the decimal comma of 0,5, by which cells like 1.234 are read."""

    has_typed_numbers: bool = False
    """Whether the format, as JSON does, writes its numbers with a point in any country."""
    _of_columns: dict[str, set[str]] = field(default_factory=dict)
    _of_file: set[str] = field(default_factory=set)

    def add(self, name: str, clues: set[str]) -> None:
        self._of_columns.setdefault(name, set()).update(clues)
        self._of_file.update(clues)

    def is_shown_by(self, name: str) -> bool:
        """Whether the column's own cells have shown its notation."""
        return bool(self._of_columns.get(name, set()) - {UNCLEAR})

    def has_unclear_cells(self, name: str) -> bool:
        return UNCLEAR in self._of_columns.get(name, ())

    def choice(self, name: str, options: tuple[Option, Option]) -> Option | None:
        """The one option that the column shows, or else the file. None if neither shows one."""
        clues = self._of_file
        if self.is_shown_by(name):
            clues = self._of_columns[name]
        elif self.has_typed_numbers and "." in options:
            clues = {"."}
        shown = [option for option in options if option in clues]
        return shown[0] if len(shown) == 1 else None
