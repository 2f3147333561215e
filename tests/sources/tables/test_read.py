import bz2
import csv
import gzip
import json
import lzma
import unicodedata

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_files import all_rows, csv_text, ingested, people, reviews, saved

from pretextlab.errors import InputError
from pretextlab.sources.tables import read
from pretextlab.sources.tables.lines import MAX_FIELD, MAX_ROW
from pretextlab.sources.tables.read import read_table


def json_lines(rows):
    records = [{k: v for k, v in zip(rows[0], row, strict=True) if v} for row in rows[1:]]
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(rows):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(list(map(list, zip(*rows[1:], strict=True))), rows[0]), sink)
    return sink.getvalue().to_pybytes()


FORMS = {
    "tabs": lambda rows: csv_text(rows, "\t"),
    "semicolons": lambda rows: csv_text(rows, ";"),
    "bars": lambda rows: csv_text(rows, "|"),
    "declared separator": lambda rows: "sep=~\n" + csv_text(rows, "~"),
    "all quoted": lambda rows: csv_text(rows, quoting=csv.QUOTE_ALL),
    "padded quotes": lambda rows: "".join(
        " , ".join('"' + cell.replace('"', '""') + '"' for cell in row) + " \n" for row in rows
    ),
    "bom": lambda rows: csv_text(rows).encode("utf-8-sig"),
    "windows-1252": lambda rows: csv_text(rows).encode("cp1252"),
    "utf-16": lambda rows: csv_text(rows, "\t").encode("utf-16"),
    "utf-16 without a mark": lambda rows: csv_text(rows).encode("utf-16-be"),
    "decomposed accents": lambda rows: unicodedata.normalize("NFD", csv_text(rows)),
    "crlf": lambda rows: csv_text(rows).replace("\n", "\r\n"),
    "cr": lambda rows: csv_text(rows).replace("\n", "\r"),
    "nul padding": lambda rows: csv_text(rows).replace("\n", "\0\n", 2),
    "title": lambda rows: "Survey, second wave\n\n" + csv_text(rows, ";"),
    "padded title": lambda rows: csv_text([["Survey"] + [""] * (len(rows[0]) - 1), *rows]),
    "empty rows": lambda rows: csv_text([*rows[:5], [], [""] * len(rows[0]), *rows[5:], []]),
    "repeated header": lambda rows: csv_text([*rows[:9], rows[0], *rows[9:]]),
    "trailing separator": lambda rows: csv_text([[*row, ""] for row in rows]),
    "stray spaces": lambda rows: csv_text([[f" {cell}\u00a0" for cell in row] for row in rows]),
    "markdown fence": lambda rows: f"```csv\n{csv_text(rows)}```\n",
    "gzip": lambda rows: gzip.compress(csv_text(rows).encode()),
    "bzip2": lambda rows: bz2.compress(csv_text(rows).encode()),
    "xz": lambda rows: lzma.compress(csv_text(rows).encode()),
    "json lines": json_lines,
    "json lines with a comment": lambda rows: "// exported today\n" + json_lines(rows),
    "json array": lambda rows: "[\n" + json_lines(rows).strip().replace("\n", ",\n") + "]",
    "parquet": parquet,
}


@pytest.mark.parametrize("rows", [people(), reviews()], ids=["table", "text"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cells(tmp_path, form, rows):
    table = read_table(saved(tmp_path, FORMS[form](rows)))
    assert [table.column_names, *(list(row.values()) for row in table.to_pylist())] == rows


cell = st.text('ab ,;|\t"\néЖ中', min_size=1, max_size=8).map(lambda text: f"x{text}y")


@given(st.lists(st.tuples(cell, cell, cell), min_size=1, max_size=8), st.sampled_from(",;|\t"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path, rows, separator):
    path = saved(tmp_path, csv_text([("p", "q", "r"), *rows], separator))
    assert [tuple(row.values()) for row in read_table(path, ["q"]).to_pylist()] == rows


def test_a_quoted_field_in_a_tsv_may_hold_lines_that_look_like_rows(tmp_path):
    rows = [["label", "text"], ["a", "one\ntwo\tthree\nfour"], ["b", "five"]]
    table = read_table(saved(tmp_path, csv_text(rows, "\t")), ["text"])
    assert table["text"].to_pylist() == [rows[1][1], "five"]


def test_stray_quotes_in_a_tsv_are_text(tmp_path):
    texts = [
        '"Never closed',
        "plain",
        '"One sentence.',
        'And the next."',
        '"Well," she said',
        'a 5" disk',
        "last",
    ]
    content = "label\ttext\n" + "".join(f"a\t{text}\n" for text in texts)
    assert read_table(saved(tmp_path, content), ["text"])["text"].to_pylist() == texts


def test_one_windows_byte_long_after_the_sample(tmp_path):
    content = csv_text(reviews(3000)).encode() + "The café is late,pos\n".encode("cp1252")
    dataset = ingested(saved(tmp_path, content))
    assert {"The café is late", reviews()[1][0]} <= {row["text"] for row in all_rows(dataset)}
    assert any("Windows-1252" in note for note in dataset.info.notes)


def test_another_code_page_is_refused_until_it_is_named(tmp_path):
    rows = [["text", "label"], *([f"Очень хороший фильм {n}", n % 2] for n in range(12))]
    path = saved(tmp_path, csv_text(rows).encode("cp1251"))
    with pytest.raises(InputError, match=r"source\.encoding"):
        ingested(path)
    assert rows[1][0] in {row["text"] for row in all_rows(ingested(path, encoding="cp1251"))}


def test_batches_are_bounded_and_know_their_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "BATCH_ROWS", 2)
    path = saved(tmp_path, 'a,b\n1,"two\nlines"\n\n3,x\n4,y\n')
    batches = read.open_table(path, read.Hints()).batches()
    assert [batch.numbers.tolist() for batch in batches] == [[2, 5], [6]]


REFUSED = {
    "empty": ("", "has no rows"),
    "only a header": ("text,label\n", "has no rows"),
    "workbook": (b"PK\x03\x04" + bytes(range(256)), "Save it as CSV"),
    "cut gzip": (gzip.compress(csv_text(people(99)).encode())[:-30], "cut short"),
    "cut parquet": (parquet(people())[:-30], "not readable Parquet"),
    "open quote": (csv_text(people()) + 'p,1,2,"Lyon,no\n', "line 26: a quote is not closed"),
    "extra field": (csv_text(people()) + "p,1,2,Lyon,France,no\n", "line 26 has 6 fields"),
    "bad json": (json_lines(people()) + '{"id": }\n', "line 25 is not valid JSON"),
    "json scalar": (json_lines(people()) + "3\n", "line 25 is not a JSON object"),
    "long field": (csv_text(reviews()) + "x" * (MAX_FIELD + 1) + ",a\n", "line 26: a field is"),
    "long row": (gzip.compress(b"x" * (MAX_ROW + 1), 1), "line 1: a row is longer"),
    "endless quote": (csv_text(people()) + '"' + ("x" * 9999 + "\n") * 500, "line 26: a row is"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, case):
    content, message = REFUSED[case]
    with pytest.raises(InputError, match=rf"data\.csv.*{message}"):
        ingested(saved(tmp_path, content))
