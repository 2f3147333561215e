"""One pass over a table source, after which every column has its role."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.dataset import LABEL, DatasetInfo
from pretextlab.sources.tables.inputs import convert
from pretextlab.sources.tables.label_files import overruled
from pretextlab.sources.tables.lacking import lacking_columns
from pretextlab.sources.tables.leaks import has_trend, telling_columns
from pretextlab.sources.tables.missing_labels import LabelCounts, label_marks, review_labels
from pretextlab.sources.tables.names import canonical, counted, listing
from pretextlab.sources.tables.profile import Profile, identifier_among
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.records import LABEL_TEXT
from pretextlab.sources.tables.remarks import file_remarks, missing_warnings, role_notes
from pretextlab.sources.tables.roles import LACKING, choose_inputs, role_of
from pretextlab.sources.tables.scanning import scan
from pretextlab.sources.tables.source import MISSING, Table
from pretextlab.sources.tables.source_table import SourceTable
from pretextlab.sources.tables.split import names_sides


class TableReading:
    """Without `scratch` the rows are not kept, and so cannot be written."""

    def __init__(
        self, spec: Table, scratch: Path | None, seed: int, backend: Backend = LOCAL
    ) -> None:
        self._backend = backend
        self._scan(spec, scratch, seed)
        places = [self._own_labels]
        if files := self.table.label_files:
            places.append(LabelCounts(", ".join(str(file.path) for file in files)))
            for file in files:
                places[1].update(file.cells)
        further, self._label_warnings = review_labels(places, self.staging.rows, spec)
        if further:  # Which rows have a label decides the split and the inputs, so start again.
            # Unlike -1, a code such as -200 is hardly ever a real value in another column.
            codes = [it for it in further if not isinstance(it, str) and not -99 < it < 999]
            changes = {
                "missing_labels": (*label_marks(spec), *further),
                "missing": (*spec.missing, *codes),
            }
            self._scan(spec.model_copy(update=changes), scratch, seed)
        self.spec = spec
        self.info = self._settled()

    def _scan(self, spec: Table, scratch: Path | None, seed: int) -> None:
        self.table = SourceTable(spec, self._backend)
        self.table.place_labels()
        table, self._spare_identifier = self.table, None
        has_key = table.key not in (None, *(table.text or ()))
        if table.spare and not has_key and (first := next(table.batches(), None)):
            self._spare_identifier = identifier_among(table.spare, first[1])
        found = scan(table, self._spare_identifier, scratch, seed)
        self.staging, self._profiles = found.staging, found.profiles
        self._labelled, self._unlabelled = found.labelled.rows, found.unlabelled.rows
        self._own_labels, self._overruled = found.own_labels, found.overruled

    def write(self, folder: Path) -> DatasetInfo:
        info, key = self.info, self.info.reader["key"]
        shown = {file.path: self.table.shown_name(file.path) for file in self.table.files}

        def named_inputs(batch: Batch) -> tuple[pa.Table, Any]:
            names = batch.row_names(shown[batch.path], batch.cells[key] if key else None)
            return convert(batch, info.inputs, info.reader), names

        notes, warnings = self.staging.write(folder, named_inputs, self._backend)
        return replace(info, notes=info.notes + notes, warnings=info.warnings + warnings)

    def _decimal(self, profile: Profile) -> str:
        labels = self.staging.labels.get(LABEL)
        columns = (
            it
            for group in (self._profiles.values(), [labels.profile] if labels else [])
            for it in group
        )
        return self.spec.decimal or profile.decimal(columns, self.table.widest.separator)

    def _settled(self) -> DatasetInfo:
        spec, table, staging, profiles = self.spec, self.table, self.staging, self._profiles
        notes, warnings = file_remarks(table.files)
        warnings += [
            warning for file in table.label_files for warning in file.doubts + file.warnings()
        ]
        declared = {name: role for file in table.files for name, role in file.declared.items()}
        given = table.types | dict.fromkeys(table.text or (), "text")
        roles = {n: given.get(n) or role_of(it, declared.get(n)) for n, it in profiles.items()}
        if table.key in roles and table.key not in given and not self._key_is_text(roles):
            roles[table.key] = given[table.key] = "identifier"
        roles |= dict.fromkeys(self._lacking(roles), LACKING)
        staging.settle(self._decimal, partial(self._follows_inputs, roles))
        telling = self._telling(roles)
        sides = [
            n for n, role in roles.items() if role == "category" and names_sides(profiles[n].sample)
        ]
        label = canonical(table.roles.get(LABEL) or table.own_label or "label")
        namesakes = [name for name in roles if f" {label} " in f" {canonical(name)} "]
        choice = choose_inputs(
            profiles,
            roles,
            text=table.text,
            typed={*given, *(name for name, role in declared.items() if role == "category")},
            suspects={*telling, *sides, *namesakes},
            mixed=table.mixed,
            rows=staging.rows,
        )
        inputs = {name: choice.inputs[name] for name in table.text or ()} | choice.inputs
        if not inputs:
            raise InputError(
                f"{spec.path} has no column of prose, numbers or categories to learn from. "
                f"{' '.join(choice.warnings(()))} Name a text column with --text (`source.text`), "
                "or check `source.separator`."
            )
        unused = [name for name, role in roles.items() if name not in inputs]
        named = (
            n
            for n in unused
            if given.get(n) == "identifier" or (profiles[n].names_rows and roles[n] != "image")
        )
        key = None if table.key in inputs else table.key
        key = key or next(named, self._spare_identifier)
        if unread := [n for n in table.spare if n != key and n not in table.ignored]:
            choice.left_out["not named in `source.text` (`source.mixed: true` adds them)"] = unread
        plain = [n for n in unused if n in given or profiles[n].is_named_identifier]
        plain = [name for name in plain if roles[name] != LACKING]
        warnings += choice.warnings(plain) + overruled(self._overruled)
        warnings += self._doubts([n for n in telling if n in inputs], sides, inputs)
        if spec.label is None and table.own_label:
            notes.append(f"Left out as labels that were not asked for: {table.own_label!r}.")
        decimals = {n: self._decimal(profiles[n]) for n, kind in inputs.items() if kind == "number"}
        notes += role_notes(inputs, {n: roles[n] for n in unused}, table, key, decimals)
        vectors = [name for name, kind in inputs.items() if kind == "vector"]
        reader: dict[str, Any] = {
            "columns": table.names,
            "header": table.widest.has_header,
            "encoding": spec.encoding,
            "separator": table.widest.separator,
            "key": key,
            "drawn_split": staging.drawn,
            "mixable": choice.mixable,
            "rows": sum(file.n_rows for file in table.files),
            "missing": staging.missing,
            "decimals": decimals,
            "widths": {name: profiles[name].vector_width() for name in vectors},
        }
        title, labels = Path(spec.path).name, staging.label_names
        notes, warnings = notes + staging.notes, warnings + staging.warnings + self._label_warnings
        return DatasetInfo(choice.modality, inputs, title, labels, None, notes, warnings, reader)

    def _key_is_text(self, roles: dict[str, str]) -> bool:
        """Whether labels find their rows by the text itself, and not by a name of a few words."""
        table, key = self.table, str(self.table.key)
        has_sheet = any(file.by_row_id for file in table.label_files)
        is_main = has_sheet or len(roles) == 1 or self._profiles[key].words >= 6
        return roles[key] == "text" and is_main

    def _lacking(self, roles: dict[str, str]) -> list[str]:
        if self._labelled is None or self._unlabelled is None:
            return []
        usable = [
            n for n, role in roles.items() if role in ("number", "category", "vector", "text")
        ]
        asked_for = {*self.table.kept, *(self.table.text or ())}
        names = [name for name in usable if name not in asked_for]
        found = lacking_columns(self._labelled, self._unlabelled, names, self.staging.missing)
        # Such unlabelled rows are only blanks or footnotes.
        are_few = self.staging.labels[LABEL].profile.filled > 0.9 * self.staging.rows
        return (
            [] if len(found) == len(usable) or (are_few and 2 * len(found) > len(usable)) else found
        )

    def _decimals(self, roles: dict[str, str]) -> dict[str, str]:
        """A guess for each column of numbers, which is good enough for a sample."""
        return {
            name: self.spec.decimal or ("," if "," in self._profiles[name].examples else ".")
            for name, role in roles.items()
            if role == "number"
        }

    def _follows_inputs(self, roles: dict[str, str]) -> bool:
        return self._labelled is not None and has_trend(self._labelled, self._decimals(roles))

    def _telling(self, roles: dict[str, str]) -> list[str]:
        rows, labels = self._labelled, self.staging.labels.get(LABEL)
        if rows is None or labels is None:
            return []
        batch = Batch(rows, Path(self.spec.path), np.arange(len(rows)), np.arange(len(rows)))
        categories = [name for name, role in roles.items() if role == "category"]
        cells = self.staging.label_cells(rows[LABEL])
        return telling_columns(
            rows, labels.convert(cells, batch, strict=False), self._decimals(roles), categories
        )

    def _doubts(self, telling: list[str], sides: list[str], inputs: dict[str, Any]) -> list[str]:
        spec, table, found = self.spec, self.table, []
        if telling:
            found.append(
                f"The label can be read off {counted(telling)}, so every method will look good. "
                "If new rows will not have that, add it to `source.ignore`."
            )
        if sides and self.staging.drawn and spec.test_fraction:
            found.append(
                f"{listing(sides)} looks like a split, and is not used as one. Set `source.split`."
            )
        if spec.missing == MISSING:
            found += missing_warnings(self._profiles, inputs)
        first_words = (
            self.staging.labels.get(LABEL) if table.widest.separator == LABEL_TEXT else None
        )
        if first_words and not first_words.profile.is_numeric and not table.widest.has_header:
            words = listing(
                [word for word, _ in Counter(first_words.profile.sample).most_common(3)]
            )
            found.append(
                f"The first word of each line, such as {words}, is taken for its label. If it is "
                "part of the text, set `source.layout: lines`."
            )
        return found
