"""A sheet as the JSON lines that a text classification project of doccano imports."""

import json
from pathlib import Path

from pretextlab.sources.sheets.sheet import Sheet
from pretextlab.sources.tables.row_ids import ROW_ID

# doccano has uses of its own for these keys. It shows any other beside the text.
_TAKEN = {"id", "label", "filename", "upload_name", "uuid", "data", "Comments"}


def write_lines(sheet: Sheet, out: Path) -> None:
    texts = [name for name, kind in sheet.inputs.items() if kind == "text"]
    # A column of that name is checked against the data when the lines come back.
    main = "text" if "text" in sheet.rows.column_names else next(iter(texts), None)
    with out.open("w") as file:
        for cells in sheet.cells:
            listed = "\n".join(f"{name}: {cells[name]}" for name in sheet.inputs)
            # doccano refuses an empty text.
            text = str(cells.pop(main, "") if main else listed).strip() or listed or cells[ROW_ID]
            others = {name: cell for name, cell in cells.items() if name not in _TAKEN}
            file.write(json.dumps({"text": text, "label": [], **others}) + "\n")
