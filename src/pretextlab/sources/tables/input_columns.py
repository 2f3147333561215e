"""Makes the schema's column for each of a table's columns, from what the first pass found."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.classes import commonest_tags, label_values, task_of
from pretextlab.sources.columns.categories import differ_by_zeros
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.dates import DateOrder, parse_dates
from pretextlab.sources.columns.durations import parse_durations
from pretextlab.sources.columns.numbers import UNCLEAR, without_missing
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.schema import (
    CategoryColumn,
    DateColumn,
    DurationColumn,
    InputColumn,
    NumberColumn,
    TextColumn,
    VectorColumn,
)
from pretextlab.sources.tables.calendar import DatedRows, calendar_features, rounded_span
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.scanning import IS_TEST, ORDER, ScanResult
from pretextlab.sources.tables.settings import TableSettings

_ORDERS: tuple[DateOrder, ...] = ("day_first", "month_first")
# So many tags may each speak for a cycle. Each is one more chance of a false find.
_TAGS_TRIED = 5


class ColumnFitter:
    """Holds what the columns of one table share: the file's notation, and a sample of its rows."""

    def __init__(self, spec: TableSettings, found: ScanResult, separator: str | None) -> None:
        self._spec, self._found, self._separator = spec, found, separator
        self.warnings: dict[str, str] = {}
        """By the column's name, for those that turn out to be inputs."""

    def column(self, name: str, role: str, *, asked_for: bool) -> InputColumn:
        """The column `name` in this role, which is `asked_for` if the user gave it.

        A date that is of no use gets no features. Raises InputError if the cells are ambiguous.
        """
        profile = self._found.profiles[name]
        match role:
            case "text":
                return TextColumn(name)
            case "number":
                return NumberColumn(name, decimal=self.decimal(profile))
            case "vector":
                return VectorColumn(name, width=profile.vector_width())
            case "duration":
                self._warn_of_unread(name, role, parse_durations(self._cells(name)))
                return DurationColumn(name)
            case "date":
                return self._date_column(profile, asked_for)
        if profile.is_mostly_numeric and not asked_for:
            raise InputError(
                f"{profile.examples['word']} among numbers. Correct it, add it to "
                "`source.missing`, or set the column to `category` in `source.types`."
            )
        return CategoryColumn(name, standardised=not differ_by_zeros(profile.values()))

    def decimal(self, profile: Profile) -> str:
        """The decimal mark of a column of inputs or of labels."""
        return self._spec.decimal or profile.decimal(self._profiles, self._separator)

    def labels(self, rows: pa.Table) -> Cells | None:
        """The labels of sampled rows, null where there is none. None without labels."""
        staging = self._found.staging
        if LABEL not in staging.labels:
            return None
        return staging.labels[LABEL].values_of(staging.label_cells(rows[LABEL]))

    @cached_property
    def _profiles(self) -> Sequence[Profile]:
        labels = self._found.staging.labels.get(LABEL)
        return [*self._found.profiles.values(), *([labels.profile] if labels else [])]

    @cached_property
    def _rows(self) -> pa.Table:
        """The sampled rows, with a label or without, in the source's order."""
        samples = (self._found.labelled.rows, self._found.unlabelled.rows)
        rows = pa.concat_tables(sample for sample in samples if sample is not None)
        return rows.take(np.argsort(rows[ORDER].cast(pa.int64()).to_numpy()))

    def _cells(self, name: str) -> Cells:
        return without_missing(self._rows[name], self._found.staging.missing)

    def _date_column(self, profile: Profile, asked_for: bool) -> DateColumn:
        name, order = profile.name, self._spec.date_order or _date_order(profile, self._profiles)
        stamps = parse_dates(self._cells(name), order)
        zones = Counter(stamps.offsets[~np.isnan(stamps.offsets)].astype(int).tolist())
        offsets = tuple(offset for offset, _ in zones.most_common())
        self._warn_of_unread(name, "date", stamps.seconds)
        labels, are_classes = np.full(len(self._rows), np.nan), False
        if (cells := self.labels(self._rows)) is not None:
            task = task_of(cells.type)
            labels = (
                commonest_tags(cells, _TAGS_TRIED) if task == "tags" else label_values(cells)[0]
            )
            labels, are_classes = np.where(cells.is_null(), np.nan, labels.T).T, task != "numbers"
        is_test, dated = self._rows[IS_TEST].to_numpy() == "true", ~np.isnan(stamps.seconds)
        rows = DatedRows(stamps.seconds[dated], is_test[dated], labels[dated], are_classes)
        calendar = calendar_features(rows, asked_for=asked_for)
        # A column that has a feature's name already keeps it.
        calendar = tuple(it for it in calendar if f"{name} ({it})" not in self._found.profiles)
        span = rounded_span(rows.seconds[~rows.is_test])
        return DateColumn(
            name, calendar=calendar, order=order, zone=profile.zone, offsets=offsets, span=span
        )

    def _warn_of_unread(self, name: str, what: str, values: Array) -> None:
        cells = self._cells(name)
        if len(unread := cells.filter(np.isnan(values)).drop_null()):
            self.warnings[name] = (
                f"Cells of {name!r} that hold no {what}, such as {unread[0].as_py()[:40]!r}, count "
                "as missing."
            )


def _date_order(profile: Profile, table: Iterable[Profile]) -> DateOrder | None:
    """The order of day and month that the column shows, or else the table's other columns."""
    clues = profile.date_clues - {UNCLEAR} or {it for other in table for it in other.date_clues}
    shown = [order for order in _ORDERS if order in clues]
    if len(shown) != 1 and UNCLEAR in profile.date_clues:
        raise InputError(
            f"{profile.examples['date']}, and the dates do not show whether the day or the month "
            "comes first. Set `source.date_order` to day_first or month_first."
        )
    return shown[0] if len(shown) == 1 else None
