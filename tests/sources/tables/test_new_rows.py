import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from table_files import by_row, csv_text, ingested, people, read_new_rows, reviews, saved

from pretextlab.errors import InputError
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.tables.objects import table_rows

NEW = [{"age": 30.0, "income": 1.5, "city": "lyon"}, {"age": None, "income": 2.0, "city": None}]
TEXTS = ["What is it, really?", "What a film, I say", "What, no more?"]


@pytest.fixture
def table(tmp_path):
    return ingested(saved(tmp_path, people())).info


@pytest.fixture
def text(tmp_path):
    return ingested(saved(tmp_path, reviews())).info


def new_rows(tmp_path, content, info):
    return pa.concat_tables(read_new_rows(saved(tmp_path, content, "new.csv"), info))


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("id,age,income,city\nx,30,1.5,Lyon\ny,,2,\n", ["x", "y"]),
        ("City;Income;Age;Other\nLYON;1,5;30;?\n\n;2;NA;?\n", ["new.csv:2", "new.csv:4"]),
        ("x,30,1.5,Lyon,yes\ny,,2,,no\n", ["x", "y"]),
        ("30,1.5,Lyon\n,2,\n", ["new.csv:1", "new.csv:2"]),
    ],
)
def test_new_rows_are_read_like_the_run_s_and_can_be_traced(tmp_path, table, content, names):
    rows = new_rows(tmp_path, content, table)
    assert rows["@name"].to_pylist() == names
    assert rows.drop_columns("@name").to_pylist() == NEW


def test_a_missing_column_or_a_word_is_named(tmp_path, table):
    with pytest.raises(InputError, match="lacks the columns 'city'"):
        new_rows(tmp_path, "age,income\n1,2\n", table)
    with pytest.raises(InputError, match="line 3: column 'age' holds 'old'"):
        new_rows(tmp_path, "age,income,city\n1,2,a\nold,2,a\n", table)


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(TEXTS),
        "text\n" + "\n".join(TEXTS),
        csv_text([["text"], *([text] for text in TEXTS)]),
        csv_text([["n", "Text"], *enumerate(TEXTS)]),
    ],
)
def test_new_texts_are_not_cut_at_commas_or_first_words(tmp_path, text, content):
    assert new_rows(tmp_path, content, text)["text"].to_pylist() == TEXTS


@pytest.mark.parametrize(
    "content",
    [
        'text\nA good film\n""\nA bad film\n',
        "text\nA good film\n\nA bad film\n\n\n",
        "A good film\n\nA bad film\n\n",
        "n,text\n1,A good film\n,\n\n3,A bad film\n",
        '{"text": "A good film"}\n{}\n\n{"text": "A bad film"}\n',
    ],
)
def test_an_empty_text_keeps_its_place(tmp_path, text, content):
    assert new_rows(tmp_path, content, text)["text"].to_pylist() == [
        "A good film",
        "",
        "A bad film",
    ]


def test_a_row_of_empty_cells_keeps_its_place(tmp_path, table):
    rows = new_rows(tmp_path, "age,income,city\n1,2,a\n,,\n3,4,b\n,,\n", table)
    assert rows["age"].to_pylist() == [1, None, 3, None]
    assert rows["@name"].to_pylist() == [f"new.csv:{line}" for line in (2, 3, 4, 5)]


@pytest.mark.parametrize("settings", [{}, {"text": "text"}, {"ignore": ["id"]}])
def test_rows_keep_their_identifier_however_the_text_is_found(tmp_path, settings):
    rows = [[person[0], *review] for person, review in zip(people(), reviews(), strict=True)]
    dataset = ingested(saved(tmp_path, rows), **settings)
    assert by_row(dataset, "@name") == {n: f"p{n}" for n in range(24)}
    assert new_rows(tmp_path, rows[:3], dataset.info)["@name"].to_pylist() == ["p0", "p1"]


def test_stored_rows_are_named_and_counted_as_new_rows_are(tmp_path):
    header, *rows = [row[1:] for row in people()]
    saved(tmp_path, [header, *rows[:9], [], [""] * 4, *rows[9:12], [""] * 4], "parts/a.csv")
    saved(tmp_path, [header, *rows[12:]], "parts/b.csv")
    dataset = ingested(tmp_path / "parts")
    names = pa.concat_tables(read_new_rows(tmp_path / "parts", dataset.info))["@name"].to_pylist()
    assert len(names) == 26
    assert by_row(dataset, "@name") == {n: name for n, name in enumerate(names) if n not in (9, 13)}


def test_texts_for_a_built_in_data_set(tmp_path):
    info = DatasetInfo("text", {"text": "text"}, "built in")
    assert new_rows(tmp_path, "\n".join(TEXTS), info)["text"].to_pylist() == TEXTS


@pytest.mark.parametrize(
    "data",
    [
        [{"Age": 30, "income": 1.5, "city": "Lyon"}, {"income": "2"}],
        pd.DataFrame({"city": ["Lyon", None], "age": pd.array([30, None]), "income": [1.5, 2]}),
        pa.Table.from_pylist(NEW),
        np.array([[30, 1.5, "Lyon"], [np.nan, 2, None]], object),
    ],
    ids=["records", "frame", "arrow", "array"],
)
def test_rows_in_memory(table, data):
    assert table_rows(data, table).to_pylist() == NEW


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.DataFrame])
def test_texts_in_memory(text, form):
    assert table_rows(form(TEXTS), text)["text"].to_pylist() == TEXTS


def test_rows_of_the_wrong_width_are_refused(table):
    with pytest.raises(InputError, match=r"a row of 2 values\. Give 3"):
        table_rows(np.zeros((4, 2)), table)
