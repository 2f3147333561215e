"""An export's entries as a table: a row for each task, and the one label that its answers give."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pretextlab.errors import InputError
from pretextlab.sources.columns.tags import as_cell
from pretextlab.sources.tables.exports.entries import Entry
from pretextlab.sources.tables.layout import USUAL_LABEL, Hints
from pretextlab.sources.tables.names import canonical, listing, match, unique_names
from pretextlab.sources.tables.read import TableFile
from pretextlab.sources.tables.records import Record
from pretextlab.sources.tables.row_ids import ROW_ID


class HeldTable(TableFile):
    """Rows that were made from those of `file`, and that keep their places in it."""

    def __init__(self, file: TableFile, names: list[str], rows: list[Record]) -> None:
        super().__init__(file.path, file.text)
        self.names, self._rows = names, rows
        self.form, self.unit, self.separator = file.form, file.unit, file.separator
        self.warnings += file.warnings

    def _records(self) -> Iterator[Record]:
        return iter(self._rows)


class Export(HeldTable):
    """The export of a labelling `tool`. The last of its `names` is the column of labels."""

    def __init__(self, file: TableFile, tool: str, entries: Iterable[Entry], hints: Hints) -> None:
        super().__init__(file, [], [])
        self.tool, self.entries, self._hints = tool, _by_task(entries), hints
        self.form = f"{tool}'s export ({file.form})"
        control = self._control()
        labels = self._labels(control)
        columns = self._columns(control)
        # The data may have had labels of its own when it was imported.
        own = match(control, [*columns]) or match(hints.label or USUAL_LABEL, [*columns])
        for name in own[:1]:
            control, given = name, columns.pop(name)
            if any(labels) and all(given) and not hints.data_columns:
                self.warnings.append(f"{self.path.name}: the annotations replace its {name!r}.")
            elif not hints.data_columns:
                labels = [label or cell for label, cell in zip(labels, given, strict=True)]
        self.names = unique_names([*columns, control])
        cells = map(list, zip(*columns.values(), labels, strict=True))
        self._rows = [(it.number, row) for it, row in zip(self.entries, cells, strict=True)]

    def _columns(self, control: str) -> dict[str, list[str]]:
        """The data, the bookkeeping that a setting names, and the tool's id under a name apart."""
        entries = self.entries
        names = list(dict.fromkeys(name for entry in entries for name in entry.cells))
        columns = {name: [it.cells.get(name, "") for it in entries] for name in names}
        if "text" in names and self.tool != "Label Studio":
            self.declared["text"] = "text"
        if self._hints.data_columns:
            return columns
        added = list(entries[0].bookkeeping)
        wanted = [it for it in self._hints.names if not (match(it, names) or it.isdecimal())]
        kept = {name: name for it in wanted for name in match(it, added) if name != control}
        if "id" in added and not {"id", ROW_ID} & {*names, *kept}:
            name = f"{self.tool.lower().replace(' ', '_')}_id"
            kept, self.declared[name] = {name: "id"} | kept, "name"
        return columns | {n: [it.bookkeeping.get(kept[n], "") for it in entries] for n in kept}

    def _control(self) -> str:
        """The control whose answers are the labels."""
        wanted = self._hints.label
        given = [(*answer, entry) for entry in self.entries for answer in entry.answers]
        whole = list(dict.fromkeys(name for name, answer, _ in given if answer is not None))
        regions = {name: entry for name, _, entry in reversed(given) if name not in whole}
        if wanted is None:
            return whole[0] if len(whole) == 1 else USUAL_LABEL
        named = match(wanted, [*whole, *regions])
        if not (named or self._hints.data_columns) and canonical(wanted) != USUAL_LABEL:
            is_data = match(wanted, [*self.entries[0].cells])
            if is_data and all(entry.cells.get(is_data[0]) for entry in self.entries):
                return is_data[0]
        control = (named or whole or [*regions] or [wanted])[0]
        if control in regions:
            raise InputError(
                f"{self.path}, {self.unit} {regions[control].number} marks spans or regions, and "
                "pretextlab predicts one label for a whole row. Export a project that classifies "
                "whole texts or images."
            )
        if not named and len(whole) > 1:
            raise InputError(
                f"{self.path} may have its labels in any of {listing(whole)}. Name the one to "
                "predict in `source.label`."
            )
        return control

    def _labels(self, control: str) -> list[str]:
        """Each task's cell. If any has other than one name, all are lists of tags."""
        found = [
            {answer for name, answer in entry.answers if name == control and answer is not None}
            for entry in self.entries
        ]
        unclear = [it for it, each in zip(self.entries, found, strict=True) if len(each) > 1]
        if unclear and self._hints.label:
            places = ", ".join(str(entry.number) for entry in unclear[:10])
            self.warnings.append(
                f"{self.path.name}: {len(unclear):,} rows have annotations that disagree, and so "
                f"no label ({self.unit} {places}). Settle them in {self.tool}."
            )
        agreed = [sorted(each.pop()) if len(each) == 1 else None for each in found]
        are_tags = self._hints.are_tags or any(it is not None and len(it) != 1 for it in agreed)
        return ["" if it is None else _cell(it, are_tags) for it in agreed]


def _cell(names: list[str], are_tags: bool) -> str:
    return as_cell(names) if are_tags else names[0]


def _by_task(entries: Iterable[Entry]) -> list[Entry]:
    """The first entry of each task, with the answers of all."""
    tasks: dict[object, Entry] = {}
    for entry in entries:
        key = entry.task, frozenset(item for item in entry.cells.items() if item[1])
        tasks.setdefault(key, replace(entry, answers=[])).answers += entry.answers
    return list(tasks.values())


def name_labels(label: str, data: Sequence[TableFile], label_files: Sequence[TableFile]) -> str:
    """Give the labels of all exports one name, and return it.

    That is `label`, unless it is the usual one and only an export has a name for them.
    """
    files = [*data, *label_files]
    exports = [file for file in files if isinstance(file, Export)]
    plain = [file for file in files if not isinstance(file, Export)]
    is_usual = canonical(label) == USUAL_LABEL
    if is_usual and not any(match(label, it.names) for it in plain):
        naming = [file for file in exports if file in data] or exports
        label = next((it.names[-1] for it in naming if it.names[-1] != USUAL_LABEL), label)
    # For the data alone, a name that it lacks is a mistake.
    for file in exports if is_usual or label_files else ():
        if not match(label, file.names):
            file.names[-1] = label
    return label
