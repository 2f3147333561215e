"""What a user is told about a table: notes on what was found, warnings on what was lost."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pretextlab.sources.dataset import LABEL
from pretextlab.sources.schema import DateColumn, NumberColumn, Schema
from pretextlab.sources.tables.delimited import REPEATED_HEADERS
from pretextlab.sources.tables.names import counted, listing
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.read import EMPTY_ROWS, TableFile
from pretextlab.sources.tables.source_table import SourceTable

_MOST_NAMES = 100


def file_remarks(files: Sequence[TableFile]) -> tuple[list[str], list[str]]:
    """Notes and warnings on the files' dialects and dropped rows, once they have been read."""
    forms: dict[str, list[str]] = {}
    counts: Counter[str] = Counter()
    warnings = [warning for file in files for warning in file.warnings]
    for file in files:
        forms.setdefault(file.form, []).append(file.path.name)
        counts += file.counts + Counter(file.text.doubts() if file.text else {})
    notes = [
        f"{names[0] if len(names) == 1 else f'{len(names)} files'}: {form}."
        for form, names in forms.items()
    ]
    for what, count in counts.items():
        is_harmless = what in (EMPTY_ROWS, REPEATED_HEADERS)
        (notes if is_harmless else warnings).append(f"{what}: {count:,}.")
    return notes, warnings


def role_notes(schema: Schema, unused: Mapping[str, str], table: SourceTable) -> list[str]:
    """Notes that name every column with its role. `unused` has those that are no input."""
    inputs, key = {column.name: column.kind for column in schema}, schema.key
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(inputs.values()).items())
    if any(isinstance(column, NumberColumn) and column.decimal == "," for column in schema):
        kinds += ", decimal commas"
    roles = dict.fromkeys(table.spare, "ignored")
    roles |= {name: f"{role} (left out)" for name, role in unused.items()} | dict(inputs)
    roles |= {key: "identifier"} if key and key not in inputs else {}
    roles |= {name: role[1:] for role, name in table.roles.items() if role != LABEL}
    roles |= {table.own_label: "label"} if table.own_label else {}
    names: dict[str, list[str]] = {}
    for name in filter(roles.__contains__, table.names):
        names.setdefault(roles[name], []).append(name)
    listed = "; ".join(f"{role}: {listing(them, _MOST_NAMES)}" for role, them in names.items())
    calendars = [
        f"{column.name!r} gives the calendar features {', '.join(column.calendar)}."
        for column in schema
        if isinstance(column, DateColumn)
    ]
    overview = f"Roles (`source.types` overrides them) - {listed}."
    return [f"Input columns: {kinds}.", overview, *calendars]


def missing_warnings(profiles: Mapping[str, Profile], inputs: Mapping[str, str]) -> list[str]:
    """A warning that counts the inputs' cells that were read as missing for a mark such as NA."""
    marks: Counter[str] = Counter()
    columns = []
    for name, kind in inputs.items():
        found = profiles[name].marks + (
            profiles[name].no_numbers if kind == "number" else Counter()
        )
        if found and kind != "text":
            marks += found
            columns.append(name)
    if not marks:
        return []
    examples = listing([mark for mark, _ in marks.most_common(3)])
    what = f"{marks.total():,} values such as {examples} count"
    if marks.total() == 1:
        what = f"The value {examples} counts"
    return [f"{what} as missing, in {counted(columns)}. `source.missing` lists the marks."]
