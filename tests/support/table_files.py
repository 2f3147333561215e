"""Small tables of known content, and a short way to ingest them."""

import csv
import datetime
import io
import itertools
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from pretextlab.sources.dataset import NAME, ROW, Dataset
from pretextlab.sources.new_data import table_files_of
from pretextlab.sources.tables.ingest import ingest_table
from pretextlab.sources.tables.source import Arrays, Table

_folders = itertools.count()


def csv_text(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def saved(folder, content, name="data.csv"):
    """`content` is bytes, text, or rows."""
    content = content if isinstance(content, str | bytes) else csv_text(content)
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(sheets):
    """The least .xlsx file that holds these rows of any cells, by the sheet's name."""
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    day = datetime.timedelta(days=1)

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        if isinstance(value, bool):
            return f'<c t="b"><v>{int(value)}</v></c>'
        if isinstance(value, datetime.datetime):
            return f'<c s="1"><v>{(value - datetime.datetime(1899, 12, 30)) / day}</v></c>'
        if isinstance(value, datetime.timedelta):
            return f'<c s="2"><v>{value / day}</v></c>'
        return "<c/>" if value is None else f"<c><v>{value}</v></c>"

    def links(*targets):
        each = (f'<Relationship Id="{i}" Type="{kind}/{t}" Target="{to}"/>' for i, t, to in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as book:
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book.writestr("_rels/.rels", links(("r", "officeDocument", "xl/workbook.xml")))
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>'
        )
        parts = ((name, "worksheet", f"worksheets/{name}.xml") for name in sheets)
        book.writestr("xl/_rels/workbook.xml.rels", links(*parts))
        # The built-in formats General, m/d/yy h:mm and [h]:mm:ss.
        styles = "".join(f'<xf numFmtId="{number}"/>' for number in (0, 22, 46))
        book.writestr("xl/styles.xml", f"<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            sheet = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            book.writestr(f"xl/worksheets/{name}.xml", sheet)
    return content.getvalue()


def ingested(path, seed=0, **settings):
    model = Arrays if path.suffix == ".npz" else Table
    folder = path.parent / f"_dataset{next(_folders)}"
    ingest_table(model(path=str(path), **settings), folder, seed)
    return Dataset(folder)


def all_rows(dataset):
    """Without their names and positions."""
    columns = [name for name in dataset.schema.names if name not in (NAME, ROW)]
    return [row for split in ("train", "test") for row in dataset.read(split, columns).to_pylist()]


def by_row(dataset, column):
    rows = dataset.read("train").to_pylist() + dataset.read("test").to_pylist()
    return {row[ROW]: row[column] for row in rows if row[column] is not None}


def people(count=24):
    """A header, and rows whose income tells them apart."""
    cities, labels = ["Köln", "New York", "Lyon"], ["yes", "no", "no", ""]
    rows = [
        [f"p{n}", str(20 + 7 * n % 50), f"{1000.25 + 513 * n}", cities[n % 3], labels[n % 4]]
        for n in range(count)
    ]
    return [["id", "age", "income", "city", "label"], *rows]


def reviews(count=24):
    rows = [
        [f'Take {n}: a "fine", très long film; worth it?', ["pos", "neg"][n % 2]]
        for n in range(count)
    ]
    return [["text", "label"], *rows]


def noisy_classes(rows, columns=40, classes=3, seed=0):
    """Columns that are independent given the class: the case where a pretext provably helps."""
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=rows)
    centres = 0.45 * random.standard_normal((classes, columns))
    return (centres[y] + random.standard_normal((rows, columns))).round(4), y


def numeric_table(values, labels):
    header = [f"c{n}" for n in range(values.shape[1])] + ["label"]
    return [header, *([*row, label] for row, label in zip(values.tolist(), labels, strict=True))]


def read_new_rows(path, info):
    """The batches that `predict` reads from `path`, one file after another."""
    return (rows for file in table_files_of(Path(path), info) for rows in file.rows())
