"""The Yearbook portraits of Ginosar et al. (2015), whose labels are in their paths."""

import re
from posixpath import basename, dirname

import pyarrow as pa

from pretextlab.sources.dataset import GROUP, LABEL, SECOND_LABEL
from pretextlab.sources.images.attached import AttachedTable, batch_of_images
from pretextlab.sources.images.files import Files
from pretextlab.sources.images.names import name_cells
from pretextlab.sources.tables.names import listing

# YEAR_State_City_School_ and then anything.
_FILE_NAME = re.compile(r"(?P<book>(?P<year>1[89]\d\d|20\d\d)_[^_]+_[^_]+_[^_]+)_.+")
_GENDERS = {"f": "F", "women": "F", "m": "M", "men": "M"}


def yearbook_table(files: Files) -> AttachedTable | None:
    """The year, gender and yearbook of each portrait. None unless most paths have that form."""
    parsed = {name: it for name in files.images if (it := _FILE_NAME.fullmatch(basename(name)))}
    if len(parsed) <= len(files.images) / 2:
        return None
    columns = {
        "year": pa.array(parts["year"] for parts in parsed.values()),
        "gender": pa.array(_GENDERS.get(basename(dirname(name)).lower(), "") for name in parsed),
        "yearbook": name_cells(parts["book"] for parts in parsed.values()),
    }
    names, roles = list(parsed), {LABEL: "year", SECOND_LABEL: "gender", GROUP: "yearbook"}
    table = AttachedTable([batch_of_images(files.path, names, columns)], names, roles=roles)
    if others := [name for name in files.images if name not in parsed]:
        table.warnings.append(
            f"{len(others)} images were left out, as their names are not "
            f"YEAR_State_City_School_NUMBER: {listing(others, 5)}."
        )
    return table
