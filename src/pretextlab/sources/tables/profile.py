"""What one pass over a column shows: whether it holds numbers, categories, prose or names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.columns import dates, numbers
from pretextlab.sources.columns.cells import Cells, as_text, is_numeric, is_text
from pretextlab.sources.columns.durations import is_duration_type, looks_like_duration
from pretextlab.sources.columns.numbers import CLEAR_POINT, FIRST_ROWS
from pretextlab.sources.columns.vectors import vector_width
from pretextlab.sources.tables.read import Batch

SAMPLE = 2000
_ROW_NAME = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid)|index|unnamed: 0|__index_level_0__)|.*[a-z]I[Dd]"
)
_INDEX = re.compile(r"(?i)unnamed: 0(\.\d+)?|__index_level_\d+__|row\.?names")
_FRACTION = re.compile(r"\.\d*[1-9]\d*$|,\d?[1-9]0?$")
_SLASHED_DATE = re.compile(r"([A-Za-z]+,? )?\d\d?[-/]\d\d?[-/]\d\d")
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(date|datetime|datum|timestamp)(?![a-z]))|[a-z]Date")
# Scripts without spaces between words, where two or three characters make one.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class Profile:
    """Counts of a column's cells by their sort, and its first values. Those of pieces can merge."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.filled = 0
        self.not_numbers = 0
        self.marks: Counter[str] = Counter()
        """The values that `read` took for missing."""
        self.no_numbers: Counter[str] = Counter()
        """Those that are missing only among numbers, such as a dash."""
        self._first: list[Cells] = []  # In Arrow, as there may be 50,000 columns.
        self._is_plain = True
        self.examples: dict[str, str] = {}
        """Where each sort of value was first seen: "." or "," for a number that needs that
        decimal mark, "either ." or "either ," for one like 1.234, and "word", and "date" for a
        date such as 03/04/2024."""
        self.date_clues: set[str] = set()
        """What the cells show of the order of day and month, as `date_order_clues` gives it."""
        self.type: pa.DataType | None = None
        """The Arrow type of a column that came as dates, durations or vectors."""

    def read(self, cells: Cells, missing: Sequence[numbers.Mark], batch: Batch) -> None:
        """Add a batch's column as the file has it: strings, or a type of Parquet's."""
        if not (is_text(cells) or is_numeric(cells)):
            self.type = cells.type
            self._count(cells)
            self.not_numbers += len(cells) - cells.null_count
            return
        if self._is_plain and not numbers.has_codes(missing):
            self._is_plain = numbers.are_plain(cells)
            if self._is_plain:
                self._count(cells)
                self._find_point(cells if is_text(cells) else as_text(cells[:FIRST_ROWS]), batch)
                return
        cells = as_text(cells)
        known = numbers.without_missing(cells, missing)
        if known.null_count:
            self.marks += tally(cells.filter(pc.and_(known.is_null(), pc.not_equal(cells, ""))))
        self.update(known, batch)
        self._find_date_order(known, batch)

    def update(self, cells: Cells, batch: Batch) -> None:
        """Add a batch's column of strings, which are null where missing."""
        self._count(cells)
        if self.not_numbers > max(SAMPLE, self.filled / 2) or self._opens_with_words(cells, batch):
            self.not_numbers += len(cells) - cells.null_count
        elif numbers.are_plain(cells):
            self._find_point(cells, batch)
        else:
            self._classify(cells, batch)

    def merge(self, later: "Profile") -> None:
        room = SAMPLE - self.filled
        for piece in later._first:
            self._first += [piece[:room]] if room > 0 else []
            room -= len(piece)
        self.filled += later.filled
        self.not_numbers += later.not_numbers
        self.marks += later.marks
        self.no_numbers += later.no_numbers
        self.examples = later.examples | self.examples
        self.date_clues |= later.date_clues
        self.type = later.type if self.type is None else self.type

    def _opens_with_words(self, cells: Cells, batch: Batch) -> bool:
        """Whether a long batch starts with so many words that its rest need not be classified."""
        if len(cells) < 2 * SAMPLE:
            return False
        opening = Profile(self.name)
        opening.update(cells[:SAMPLE], batch)
        self.examples = opening.examples | self.examples
        return opening.not_numbers == opening.filled > SAMPLE / 2

    def _count(self, cells: Cells) -> None:
        """Count the filled cells, and keep the first SAMPLE of them."""
        if (room := SAMPLE - self.filled) > 0:
            first = cells.drop_null() if cells.null_count else cells
            # A slice would keep its whole batch alive.
            self._first.append(as_text(first.take(np.arange(room)) if len(first) > room else first))
        self.filled += len(cells) - cells.null_count

    def _find_point(self, cells: Cells, batch: Batch) -> None:
        """Look for a decimal point among plain numbers. The first rows mostly show one."""
        if "." in self.examples:
            return
        for row, value in enumerate(cells[:FIRST_ROWS].to_pylist()):
            if value and CLEAR_POINT.fullmatch(value):
                self.examples["."] = (
                    f"{batch.place(row)}: column {self.name!r} holds {value[:40]!r}"
                )
                return
        if pc.any(pc.match_substring(cells, ".")).as_py():
            self._classify(cells, batch)

    def _find_date_order(self, cells: Cells, batch: Batch) -> None:
        """Every batch is looked at, as a sorted file may not reach a 13th for a long time."""
        if not self.not_numbers:
            return
        first = cells.drop_null()[:FIRST_ROWS].to_pylist()
        if value := next(filter(_SLASHED_DATE.match, first), None):
            self.date_clues |= dates.date_order_clues(cells)
            place = batch.place(pc.index(cells, value).as_py())
            self.examples.setdefault("date", f"{place}: column {self.name!r} holds {value[:40]!r}")

    def _classify(self, cells: Cells, batch: Batch) -> None:
        """Count the cells that are no numbers, and note an example of each sort."""
        distinct = pc.value_counts(cells)
        values = distinct.field("values")
        bare = numbers.undecorated(values)
        if bare.null_count > values.null_count:
            self.no_numbers += tally(cells.filter(pc.is_in(cells, values.filter(bare.is_null()))))
        point, comma = numbers.is_number(bare, "."), numbers.is_number(bare, ",")
        both, word = pc.and_(point, comma), pc.invert(pc.or_(point, comma))
        self.not_numbers += pc.sum(distinct.field("counts").filter(word)).as_py() or 0
        sorts = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point), "word": word}
        sorts |= {f"either {m}": pc.and_(both, pc.match_substring(bare, m)) for m in ".,"}
        for sort, found in sorts.items():
            if sort not in self.examples and (first := pc.index(found, True).as_py()) >= 0:
                row, value = pc.index(cells, values[first]).as_py(), values[first].as_py()[:40]
                self.examples[sort] = f"{batch.place(row)}: column {self.name!r} holds {value!r}"

    @property
    def sample(self) -> list[str]:
        """The first values that are not missing."""
        return list(self._cells.to_pylist())

    def values(self, first: int = SAMPLE) -> Counter[str]:
        """How often each occurs among the `first` of the sample. Few are quick to look at."""
        return tally(self._cells[:first])

    @property
    def _cells(self) -> Cells:
        pieces = (pa.chunked_array([it]) if isinstance(it, pa.Array) else it for it in self._first)
        return pa.chunked_array([chunk for it in pieces for chunk in it.chunks], pa.string())

    @property
    def is_distinct(self) -> bool:
        """Whether nearly all values differ."""
        return len(values := self.values()) > 0.9 * values.total()

    @property
    def is_date(self) -> bool:
        """Bare numbers, such as a spreadsheet's 45292, count among dates or under a date's name."""
        if self.type is not None:
            return dates.is_date_type(self.type)
        is_spelt = not self.is_numeric and any(map(dates.looks_like_date, self.values(200)))
        if not (is_spelt or _DATE_NAME.search(self.name)):
            return False
        seconds = dates.parse_dates(pa.array(self.sample, pa.string()), None).seconds
        return bool(np.isnan(seconds).mean() < 0.1)

    @property
    def zone(self) -> str | None:
        """The time zone of a column of typed timestamps."""
        return getattr(self.type, "tz", None)

    @property
    def is_duration(self) -> bool:
        if self.type is not None:
            return is_duration_type(self.type)
        values = Counter() if self.is_numeric else self.values(200)
        return sum(values[it] for it in values if looks_like_duration(it)) > 0.9 * values.total()

    def is_index(self, *, unnamed: bool) -> bool:
        """Whether pandas or R wrote this beside the data. It may be shuffled, or start again."""
        return bool(unnamed or _INDEX.fullmatch(self.name)) and all(map(str.isdecimal, self.sample))

    def vector_widths(self) -> Counter[int]:
        """How often each length occurs, if the cells are lists of numbers."""
        first = (
            [] if self.is_numeric else [v for piece in self._first for v in piece[:100].to_pylist()]
        )
        widths = Counter(vector_width(value) for value in first if value not in ("[]", ""))
        return +widths if widths[0] <= 0.1 * widths.total() else Counter()

    def vector_width(self) -> int:
        """The usual length of its vectors."""
        widths = self.vector_widths() or Counter(
            len(v.replace(",", " ").split()) for v in self.sample
        )
        return max(widths, key=widths.__getitem__, default=1) or 1

    @property
    def is_named_identifier(self) -> bool:
        """Whether its name, such as user_id, and its values both say that it names the rows."""
        if not (_ROW_NAME.fullmatch(self.name) and self.is_distinct):
            return False
        # Fractions are measurements, such as a price index.
        return not (self.is_numeric and any(map(_FRACTION.search, self.sample)))

    @property
    def is_numeric(self) -> bool:
        return self.filled > 0 and self.not_numbers == 0

    @property
    def is_mostly_numeric(self) -> bool:
        """Whether it seems to hold numbers, with some words by mistake."""
        if not 0 < self.not_numbers <= self.filled / 2:
            return False
        # A few distinct digits beside a word, as in "1", "2", "more", are categories.
        values = self.values()
        are_measured = self.is_distinct and sum(bool(_FRACTION.search(it)) for it in values) > 3
        return len(values) > 10 or are_measured

    @property
    def words(self) -> float:
        """The mean number of words in a cell."""
        counts = [len(v.split()) + len(_UNSPACED.findall(v)) / 2 for v in self.sample]
        return float(np.mean(counts)) if counts else 0

    @property
    def is_prose(self) -> bool:
        """Whether its cells are varied texts of several words."""
        if self.not_numbers <= self.filled / 2:
            return False
        return len(values := self.values()) > min(50, values.total() / 2) and self.words >= 2.5

    @property
    def names_rows(self) -> bool:
        """Whether this is an identifier, from which nothing can be learned."""
        if self.is_named_identifier:
            return True
        if self.filled < 20:
            return False
        if self.is_numeric:
            first = next(piece for piece in self._first if len(piece))[0].as_py()
            rows = enumerate(self.sample, int(first)) if first in ("0", "1") else [(0, "")]
            return all(value == str(row) for row, value in rows)
        is_other = self.not_numbers <= self.filled / 2 or self.is_prose or self.vector_widths()
        return self.is_distinct and not is_other

    def decimal(self, table: Iterable["Profile"], separator: str | None) -> str:
        """This column's decimal mark. The other columns decide a value such as 1.234."""
        own = [mark for mark in ".," if mark in self.examples]
        if len(own) == 2:
            raise InputError(
                f"{self.examples[',']}, and {self.examples['.']}. Use one decimal mark throughout."
            )
        unclear = [mark for mark in ".," if f"either {mark}" in self.examples]
        if own or not unclear:
            return own[0] if own else "."
        if separator is None and unclear == ["."]:  # Parquet and JSON.
            return "."
        others = {m for other in table if other.is_numeric for m in ".," if m in other.examples}
        if len(others) == 1:
            return others.pop()
        if unclear == ["."] and separator != ";" and not others:
            return "."
        raise InputError(
            f"{self.examples[f'either {unclear[-1]}']}, where the mark could be a decimal or "
            "stand between thousands. Set `source.decimal` to '.' or ','."
        )


def tally(cells: Cells) -> Counter[str]:
    """How often each string occurs."""
    values, counts = pc.value_counts(cells.drop_null()).flatten()
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))


def identifier_among(names: Iterable[str], batch: Batch) -> str | None:
    """The first of these columns that names the rows, judging by the start of one batch."""
    for name in names:
        profile = Profile(name)
        profile.update(numbers.without_missing(batch.cells[name][:SAMPLE], ()), batch)
        if profile.names_rows:
            return name
    return None
