"""A sheet as an .xlsx workbook, with a dropdown of the classes and a thumbnail of each image."""

import io
from pathlib import Path

from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.sources.sheets.sheet import Sheet
from pretextlab.sources.tables.row_ids import CONFIDENCE, GUESS, ROW_ID

THUMBNAIL_SIDE = 128
# An image moves with its row in a sort only if it lies wholly inside its cell.
_MARGIN = 4
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_575, 16_383, 32_767


def write_workbook(sheet: Sheet, out: Path) -> None:
    with importing:
        from xlsxwriter import Workbook

    rows, labels = sheet.cells, sheet.rows[sheet.label].to_pylist()
    names = [it for it in sheet.rows.column_names if it == sheet.label or it in rows[0]]
    if len(rows) > _MOST_ROWS or len(names) > _MOST_COLUMNS:
        raise InputError("A workbook has no room for so many rows or columns. Write a .csv file.")
    names[1:1] = ["thumbnail"] if sheet.previews else []
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        page = book.add_worksheet("rows")
        # As text, a typed 007 or 1-2 stays as it is, and so does a cell that is edited.
        text = {"num_format": "@", "text_wrap": True, "valign": "top"}
        plain, bold = book.add_format(text), book.add_format(text | {"bold": True})
        grey = book.add_format(text | {"font_color": "#666666"})
        as_typed = {"num_format": "General"} if sheet.task == "numbers" else {}
        to_fill = book.add_format(text | {"bg_color": "#FFF8DC"} | as_typed)
        styles = {sheet.label: to_fill} | dict.fromkeys([ROW_ID, GUESS, CONFIDENCE], grey)
        for column, name in enumerate(names):
            cells = labels if name == sheet.label else [str(it.get(name, "")) for it in rows]
            page.write_string(0, column, _as_cell(name), bold)
            for row, cell in enumerate(cells, 1):
                write = page.write_string if cell else page.write_blank
                write(row, column, _as_cell(cell), styles.get(name, plain))
            shown = [name, *cells, *(sheet.classes if name == sheet.label else ())]
            page.set_column(column, column, min(max(12, *map(len, shown)) + 4, 70))
        if sheet.previews:
            page.set_column_pixels(1, 1, THUMBNAIL_SIDE + 4 * _MARGIN)
        for row, preview in enumerate(sheet.previews, 1):
            page.set_row_pixels(row, THUMBNAIL_SIDE + 2 * _MARGIN)
            place = {"x_offset": _MARGIN, "y_offset": _MARGIN, "object_position": 1}
            page.insert_image(row, 1, "thumbnail.jpeg", place | {"image_data": io.BytesIO(preview)})
        page.freeze_panes(1, 0)
        page.autofilter(0, 0, len(rows), len(names) - 1)
        page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        if sheet.classes:
            # A list in the rule itself could have only 255 characters.
            (listed := book.add_worksheet("classes")).hide()
            for row, name in enumerate(sheet.classes):
                listed.write_string(row, 0, _as_cell(name), plain)
            source, column = f"=classes!$A$1:$A${len(sheet.classes)}", names.index(sheet.label)
            rule = {"validate": "list", "source": source, "show_error": False}
            page.data_validation(1, column, len(rows), column, rule)
    out.write_bytes(content.getvalue())


def _as_cell(text: str) -> str:
    # Excel counts in UTF-16.
    text = text.encode("utf-16-le")[: 2 * (_LONGEST_CELL - 1)].decode("utf-16-le", "ignore")
    # XlsxWriter would take this for the markup of rich text. A blank is trimmed when it is read.
    return f"{text} " if text.startswith("<r>") else text
