import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zipfile

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_files import all_rows, csv_text, ingested, people, reviews, saved, workbook

from pretextlab.errors import InputError
from pretextlab.sources.tables import read
from pretextlab.sources.tables.delimited import Delimited
from pretextlab.sources.tables.formats import open_table
from pretextlab.sources.tables.layout import Hints
from pretextlab.sources.tables.limits import MAX_COLUMNS, MAX_FIELD, MAX_ROW


def json_lines(rows):
    records = [{k: v for k, v in zip(rows[0], row, strict=True) if v} for row in rows[1:]]
    return "".join(json.dumps(record) + "\n" for record in records)


def read_table(path, names=()):
    file = open_table(path, Hints(names=tuple(names), usual_header=True))
    return pa.concat_tables(batch.cells for batch in file.batches())


def parquet(rows):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(list(map(list, zip(*rows[1:], strict=True))), rows[0]), sink)
    return sink.getvalue().to_pybytes()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def arff(rows):
    attributes = "".join(f"@attribute '{name}' string\n" for name in rows[0])
    data = "".join(
        ",".join(f"'{cell}'" if cell else "?" for cell in row) + "\n" for row in rows[1:]
    )
    return f"% A comment\n\n@RELATION made\n{attributes}@data\n{data}"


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
    "json lines in a fence": lambda rows: f"```json\n{json_lines(rows)}```\n",
    "json array in a fence": lambda rows: f"```json\n{FORMS['json array'](rows)}\n```\n",
    "json array": lambda rows: "[\n" + json_lines(rows).strip().replace("\n", ",\n") + "]",
    "json on one line": lambda rows: "[" + json_lines(rows).strip().replace("\n", ",") + "]",
    "json under a key": lambda rows: '{"version": 1, "data": ' + FORMS["json array"](rows) + "}",
    "json columns": lambda rows: json.dumps({n: cells for n, *cells in zip(*rows, strict=True)}),
    "json from pandas": lambda rows: json.dumps({"columns": rows[0], "data": rows[1:]}, indent=1),
    "zip": lambda rows: zipped({"data.csv": csv_text(rows)}),
    "zstd": lambda rows: pa.compress(csv_text(rows).encode(), "zstd", asbytes=True),
    "arff": arff,
    "workbook": lambda rows: workbook({"Notes": [["Made today"]], "Data": [["Title"], [], *rows]}),
    "parquet": parquet,
}


@pytest.mark.parametrize("rows", [people(), reviews()], ids=["table", "text"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cells(tmp_path, form, rows):
    table = read_table(saved(tmp_path, FORMS[form](rows)))
    assert [table.column_names, *(list(row.values()) for row in table.to_pylist())] == rows


PIECES = [*"ab ,;|\t\"'\\\néЖ中\0\x85\u2028\ufeff", "\r\n", "\r", "e\u0301", "\n```py\n", "\n\n"]
cell = st.lists(st.sampled_from(PIECES), max_size=5).map(lambda text: f"x{''.join(text)}y")
tables = st.lists(st.tuples(cell, cell | st.just(""), cell), min_size=1, max_size=8)


@given(tables, st.sampled_from([*",;|\t", "pyarrow"]), st.sampled_from([1, 30, 10_000]))
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path, monkeypatch, rows, writer, block):
    monkeypatch.setattr(read, "BATCH_CHARACTERS", block)
    monkeypatch.setattr(read, "CELLS_A_COLUMN", 0)
    path = tmp_path / "data.csv"
    if writer == "pyarrow":
        pyarrow.csv.write_csv(pa.table(list(zip(*rows, strict=True)), list("pqr")), path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=writer).writerows([("p", "q", "r"), *rows])
    file = open_table(path, Hints(names=("q",), encoding="utf-8"))
    assert [tuple(row.values()) for b in file.batches() for row in b.cells.to_pylist()] == rows


@given(tables, st.sampled_from([parquet, json_lines]))
def test_json_and_parquet_are_read_back(tmp_path, rows, form):
    rows = [("p", "q", "r"), ("a", "b", "c"), *rows]
    table = read_table(saved(tmp_path, form(rows)))
    assert [tuple(row.values()) for row in table.to_pylist()] == rows[1:]


LINES = ["1,2,3", "1,,3", ",2,", " 1 ,2,3", '"a,b",2,3', "", ",,", "a,b,c", "4,5", "Total,9,"]


@given(st.lists(st.sampled_from(LINES), max_size=6), st.sampled_from(["\n", "\r\n", "\r"]))
def test_both_parsers_agree_on_rows_lines_and_counts(tmp_path, monkeypatch, lines, end):
    def found():
        file = open_table(path, Hints(",", names=("a",)))
        batches = list(file.batches())
        rows = [zip(b.cells.to_pylist(), b.numbers, b.positions, strict=True) for b in batches]
        return [row for some in rows for row in some], file.counts

    path = saved(tmp_path, end.join(["a,b,c", "7,8,9", *lines]) + end)
    with monkeypatch.context() as patch:
        patch.setattr(Delimited, "_regular", lambda self, block: None)
        by_csv_module = found()
    assert found() == by_csv_module


def test_a_quoted_field_in_a_tsv_may_hold_lines_that_look_like_rows(tmp_path):
    rows = [["label", "text"], ["a", "one\ntwo\tthree\nfour"], ["b", "five"]]
    table = read_table(saved(tmp_path, csv_text(rows, "\t")), ["text"])
    assert table["text"].to_pylist() == [rows[1][1], "five"]


def test_a_long_quoted_field_is_read_and_the_csv_modules_limit_stays(tmp_path):
    rows = [["text", "label"], ['A "long" one ' * 20_000 + "\nindeed", "a"], ["short", "b"]]
    limit = csv.field_size_limit()
    assert read_table(saved(tmp_path, rows), ["text"])["text"][0].as_py() == rows[1][0]
    assert csv.field_size_limit() == limit < len(rows[1][0])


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


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(tmp_path, encoding):
    content = "text,label\n" + "The film is long,neg\n" * 20_000 + "The café is late,pos\n"
    table = read_table(saved(tmp_path, content.encode(encoding)))
    assert table["text"][-1].as_py() == "The café is late"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Очень хороший фильм"),
        ("cp1250", "Ten film był naprawdę świetny i zabawny"),
        ("shift_jis", "この映画はとても面白かった"),
        ("mac_roman", "Le café est très bon à Noël"),
    ],
)
def test_another_code_page_is_read_and_the_guess_is_named(tmp_path, encoding, text):
    rows = [["text", "label"], *([f"{text} {n}", n % 2] for n in range(12))]
    dataset = ingested(saved(tmp_path, csv_text(rows).encode(encoding)))
    assert rows[1][0] in {row["text"] for row in all_rows(dataset)}
    assert "guessed to be" in dataset.info.warnings[0]


@pytest.mark.parametrize("where", ["data.csv", "labels.csv"])
def test_one_accent_is_a_guess_that_is_named_with_its_remedy(tmp_path, where):
    rows = [["id", "x", "label"], *([f"p{n}", n * 0.37, "no" if n else "café"] for n in range(30))]
    saved(tmp_path, [row[:2] for row in rows])
    content = rows if where == "data.csv" else [row[::2] for row in rows]
    file = saved(tmp_path, csv_text(content).encode("cp1252"), where)
    settings = {"labels": str(file)} if where == "labels.csv" else {}
    said = " ".join(ingested(tmp_path / "data.csv", **settings).info.warnings)
    assert re.search(r"guessed to be [A-Z].*`source\.encoding`.*cp1252", said)
    told = ingested(tmp_path / "data.csv", encoding="cp1252", **settings)
    assert {row["@label"] for row in all_rows(told)} == {"café", "no"}
    assert not told.info.warnings


def test_bytes_that_do_not_decode_are_counted(tmp_path):
    path = saved(tmp_path, csv_text(reviews()).encode() + b"The caf\xe9 is l\xe4te,pos\n")
    dataset = ingested(path, encoding="utf-8")
    assert "The caf\ufffd is l\ufffdte" in {row["text"] for row in all_rows(dataset)}
    assert re.fullmatch(r"Bytes that are not UTF-8.*: 2\.", dataset.info.warnings[0])


def test_batches_are_bounded_and_know_their_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "BATCH_ROWS", 2)
    path = saved(tmp_path, 'a,b\n1,"two\nlines"\n\n3,x\n4,y\n')
    batches = open_table(path, Hints()).batches()
    assert [batch.numbers.tolist() for batch in batches] == [[2, 5], [6]]


def test_a_panic_of_the_workbook_reader_is_a_refusal(tmp_path, monkeypatch):
    def panic(content):
        raise type("PanicException", (BaseException,), {})("index out of range")

    monkeypatch.setattr("python_calamine.load_workbook", panic)
    with pytest.raises(InputError, match="no readable workbook"):
        ingested(saved(tmp_path, workbook({"Data": people()})))


REFUSED = {
    "empty": ("", "has no rows"),
    "only a header": ("text,label\n", "has no rows"),
    "no text": (bytes(range(256)) * 4, "is not text"),
    "cut workbook": (workbook({"Data": people()})[:-30], "cut short"),
    "archive": (zipped({"a.csv": "", "b.csv": ""}), "holds 2 files"),
    "bad arff": (arff(people()) + "1,2\n", "not valid ARFF"),
    "json, but no table": ('{"a": [1, 2], "b": [1]}', "is JSON, but not a table"),
    "many columns": ("a," * MAX_COLUMNS + "label\n", "limit of 50,000 columns"),
    "cut gzip": (gzip.compress(csv_text(people(99)).encode())[:-30], "cut short"),
    "cut parquet": (parquet(people())[:-30], "not readable Parquet"),
    "damaged parquet": (parquet(reviews()).replace(b"Take", b"T\xffke"), "not readable Parquet"),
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
