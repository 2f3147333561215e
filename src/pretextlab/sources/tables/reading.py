"""Reads a table source: one pass to find each column's role and the schema, and one to store it."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.column_statistics import sample_of, sample_share, with_statistics
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.dates import parse_dates
from pretextlab.sources.columns.numbers import MISSING
from pretextlab.sources.dataset import LABEL, DatasetInfo, Dialect
from pretextlab.sources.schema import DateColumn, InputColumn, Schema
from pretextlab.sources.tables.input_columns import ColumnFitter
from pretextlab.sources.tables.label_files import overruled
from pretextlab.sources.tables.lacking import lacking_columns
from pretextlab.sources.tables.leaks import has_trend, leaking_columns
from pretextlab.sources.tables.missing_labels import LabelCounts, label_marks, review_labels
from pretextlab.sources.tables.names import canonical, counted, listing
from pretextlab.sources.tables.profile import identifier_among
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.records import LABEL_TEXT
from pretextlab.sources.tables.remarks import file_remarks, missing_warnings, role_notes
from pretextlab.sources.tables.roles import (
    INPUT_ROLES,
    LACKING,
    InputChoice,
    choose_inputs,
    role_of,
)
from pretextlab.sources.tables.scanning import scan
from pretextlab.sources.tables.settings import TableSettings
from pretextlab.sources.tables.slips import require_no_slip
from pretextlab.sources.tables.source_table import SourceTable
from pretextlab.sources.tables.split import names_sides


class TableReading:
    """Making one does the first pass, after which `info` describes the table.

    The rows are kept in `scratch` for `write`. Without that folder they are only looked at.
    """

    def __init__(
        self, spec: TableSettings, scratch: Path | None, seed: int, backend: Backend = LOCAL
    ) -> None:
        self._spec, self._backend = spec, backend
        self._scan(spec, scratch, seed)
        places = [self._found.own_labels]
        if files := self._table.label_files:
            places.append(LabelCounts(", ".join(str(file.path) for file in files)))
            for file in files:
                places[1].update(file.cells)
        further, label_warnings = review_labels(places, self.staging.rows, spec)
        if further:  # Which rows have a label decides the split and the inputs, so start again.
            # Unlike -1, a code such as -200 is hardly ever a real value in another column.
            codes = [it for it in further if not isinstance(it, str) and not -99 < it < 999]
            changes = {
                "missing_labels": (*label_marks(spec), *further),
                "missing": (*spec.missing, *codes),
            }
            self._scan(spec.model_copy(update=changes), scratch, seed)
        info = self._described()
        self.info = replace(info, warnings=info.warnings + label_warnings)

    def write(self, folder: Path) -> DatasetInfo:
        """Store the rows as a dataset's parts, and return `info` with their statistics."""
        info, schema, table = self.info, self.info.schema, self._table
        shown = {file.path: table.shown_name(file.path) for file in table.files}

        def named_inputs(batch: Batch) -> tuple[pa.Table, Cells]:
            identifiers = batch.cells[schema.key] if schema.key else None
            names = batch.row_names(shown[batch.path], identifiers)
            return schema.apply(batch.cells, batch.place), names

        sample = partial(sample_of, schema=schema, share=sample_share(schema, self.staging.rows))
        written = self.staging.write(folder, named_inputs, self._backend, sample)
        return replace(
            info,
            schema=with_statistics(schema, pa.concat_tables(written.samples)),
            notes=info.notes + written.notes,
            warnings=info.warnings + written.warnings,
        )

    def _scan(self, spec: TableSettings, scratch: Path | None, seed: int) -> None:
        table = self._table = SourceTable(spec, self._backend)
        table.place_labels()
        self._spare_identifier = None
        has_key = table.key not in (None, *(table.text or ()))
        if table.spare and not has_key and (first := next(table.batches(), None)):
            self._spare_identifier = identifier_among(table.spare, first[1])
        self._found = scan(table, self._spare_identifier, scratch, seed)
        self.staging, self._profiles = self._found.staging, self._found.profiles
        self._fitter = ColumnFitter(spec, self._found, table.widest.separator)

    def _described(self) -> DatasetInfo:
        spec, table, staging = self._spec, self._table, self.staging
        notes, warnings = file_remarks(table.files)
        warnings += [it for file in table.label_files for it in file.doubts + file.warnings()]
        warnings += [it for file in table.opened_labels for it in file.warnings]
        roles, given = self._roles()
        staging.decide_labels(self._fitter.decimal, partial(self._follows_inputs, roles))
        if spec.check_spelling and LABEL in staging.labels:
            require_no_slip(staging.labels[LABEL].sizes(), spec.path, table.label_cells())
        columns, errors = self._columns(roles, given)
        leaking = self._leaking(roles, columns)
        sides = [
            name
            for name, role in roles.items()
            if role == "category" and names_sides(self._profiles[name].values())
        ]
        choice = self._choice(roles, given, {*leaking, *sides}, columns, errors)
        inputs = choice.inputs
        unused = {name: role for name, role in roles.items() if name not in inputs}
        key = self._key(unused, given)
        if unread := [name for name in table.spare if name != key and name not in table.ignored]:
            choice.left_out["not named in `source.text` (`source.mixed: true` adds them)"] = unread
        expected = [
            name
            for name, role in unused.items()
            if role != LACKING and (name in given or self._profiles[name].is_named_identifier)
        ]
        warnings += choice.warnings(expected)
        warnings += [text for name, text in self._fitter.warnings.items() if name in inputs]
        warnings += self._doubts([name for name in leaking if name in inputs], sides, inputs)
        if spec.label is None and table.own_label:
            notes.append(f"Left out as labels that were not asked for: {table.own_label!r}.")
        changed = overruled(self._found.overruled)
        chosen = tuple(columns[name] for name in inputs)
        schema = Schema(chosen, tuple(staging.missing), tuple(table.names), key)
        return DatasetInfo(
            choice.modality,
            schema.features,
            Path(spec.path).name,
            staging.label_names,
            notes=notes + role_notes(schema, unused, table) + staging.notes + changed,
            warnings=warnings + staging.warnings,
            schema=schema,
            dialect=Dialect(spec.encoding, table.widest.separator, table.widest.has_header),
            source_rows=sum(file.n_rows for file in table.files),
            drawn_split=staging.drawn,
            mixable=choice.mixable,
            missing_labels=staging.label_marks,
        )

    def _roles(self) -> tuple[dict[str, str], set[str]]:
        """Each candidate's role, and the names of those whose role the user or the format gave."""
        table = self._table
        declared = {name: role for file in table.files for name, role in file.declared.items()}
        given = table.types | dict.fromkeys(table.text or (), "text")
        roles = {
            name: given.get(name) or role_of(profile, declared.get(name))
            for name, profile in self._profiles.items()
        }
        if table.key in roles and table.key not in given and not self._key_is_text(roles):
            roles[table.key] = given[table.key] = "identifier"
        nominal = [n for n, role in declared.items() if role == roles.get(n) == "category"]
        return roles | dict.fromkeys(self._lacking(roles), LACKING), {*given, *nominal}

    def _columns(
        self, roles: dict[str, str], given: set[str]
    ) -> tuple[dict[str, InputColumn], dict[str, InputError]]:
        """The schema's column for each possible input, or else why its cells cannot be read."""
        columns, errors = {}, {}
        for name, role in roles.items():
            if role in INPUT_ROLES:
                try:
                    columns[name] = self._fitter.column(name, role, asked_for=name in given)
                except InputError as error:
                    errors[name] = error
        return columns, errors

    def _choice(
        self,
        roles: dict[str, str],
        given: set[str],
        suspects: set[str],
        columns: dict[str, InputColumn],
        errors: dict[str, InputError],
    ) -> InputChoice:
        table = self._table
        label = canonical(table.roles.get(LABEL) or table.own_label or "label")
        namesakes = {name for name in roles if f" {label} " in f" {canonical(name)} "}
        choice = choose_inputs(
            self._profiles,
            roles,
            text=table.text,
            typed=given,
            suspects=suspects | namesakes,
            featureless={name for name, column in columns.items() if not column.features},
            errors=errors,
            mixed=table.mixed,
            rows=self.staging.rows,
        )
        if not choice.inputs:
            raise InputError(
                f"{self._spec.path} has no column of prose, numbers or categories to learn from. "
                f"{' '.join(choice.warnings(()))} Name a text column with --text, "
                "or check `source.separator`."
            )
        return choice

    def _key(self, unused: dict[str, str], given: set[str]) -> str | None:
        """The column that names the rows. It is never an input."""
        table = self._table
        if table.key and (table.key in unused or table.key not in self._profiles):
            return table.key
        for name, role in unused.items():
            is_given = name in given and role == "identifier"
            if is_given or (role != "image" and self._profiles[name].names_rows):
                return name
        return self._spare_identifier

    def _key_is_text(self, roles: dict[str, str]) -> bool:
        """Whether labels find their rows by the text itself, and not by a name of a few words."""
        table, key = self._table, str(self._table.key)
        has_sheet = any(file.by_row_id for file in table.label_files)
        is_main = has_sheet or len(roles) == 1 or self._profiles[key].words >= 6
        return roles[key] == "text" and is_main

    def _lacking(self, roles: dict[str, str]) -> list[str]:
        """The columns that only the labelled rows have."""
        labelled, unlabelled = self._found.labelled.rows, self._found.unlabelled.rows
        if labelled is None or unlabelled is None:
            return []
        usable = [name for name, role in roles.items() if role in INPUT_ROLES]
        asked_for = {*self._table.kept, *(self._table.text or ())}
        names = [name for name in usable if name not in asked_for]
        found = lacking_columns(labelled, unlabelled, names, self.staging.missing)
        # Such unlabelled rows are only blanks or footnotes.
        are_few = self.staging.labels[LABEL].profile.filled > 0.9 * self.staging.rows
        if len(found) == len(usable) or (are_few and 2 * len(found) > len(usable)):
            return []
        return found

    def _decimals(self, roles: dict[str, str]) -> dict[str, str]:
        """A guess at the decimal mark of each column of numbers, good enough for a sample."""
        return {
            name: self._spec.decimal or ("," if "," in self._profiles[name].examples else ".")
            for name, role in roles.items()
            if role == "number"
        }

    def _follows_inputs(self, roles: dict[str, str]) -> bool:
        rows = self._found.labelled.rows
        return rows is not None and has_trend(rows, self._decimals(roles))

    def _leaking(self, roles: dict[str, str], columns: dict[str, InputColumn]) -> list[str]:
        """The columns that the label can be read off."""
        rows = self._found.labelled.rows
        if rows is None or (labels := self._fitter.labels(rows)) is None:
            return []
        categories = [name for name, role in roles.items() if role == "category"]
        times = {
            name: parse_dates(rows[name], column.order).seconds
            for name, column in columns.items()
            if isinstance(column, DateColumn) and "time" in column.calendar
        }
        return leaking_columns(rows, labels, self._decimals(roles), categories, times)

    def _doubts(self, leaking: list[str], sides: list[str], inputs: dict[str, str]) -> list[str]:
        """Warnings on inputs and labels that may not be what they were taken for."""
        spec, file, found = self._spec, self._table.widest, []
        if leaking:
            found.append(
                f"The label can be read off {counted(leaking)}, so every method will look good. "
                "If new rows will not have that, add it to `source.ignore`."
            )
        if sides and self.staging.drawn and spec.test_fraction:
            found.append(
                f"{listing(sides)} looks like a split, and is not used as one. Set `source.split`."
            )
        if spec.missing == MISSING:
            found += missing_warnings(self._profiles, inputs)
        labels = self.staging.labels.get(LABEL)
        starts_with_labels = file.separator == LABEL_TEXT and not file.has_header
        if (
            labels
            and labels.task != "tags"
            and starts_with_labels
            and not labels.profile.is_numeric
        ):
            words = listing([word for word, _ in Counter(labels.profile.sample).most_common(3)])
            found.append(
                f"The first word of each line, such as {words}, is taken for its label. If it is "
                "part of the text, set `source.layout: lines`."
            )
        return found
