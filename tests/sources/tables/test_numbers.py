import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_files import all_rows, csv_text, ingested, people, saved

from pretextlab.errors import InputError
from pretextlab.sources.columns.numbers import parse_numbers


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\u202f234\u202f567,5", ",", 1234567.5),
        ("1'234.5", ".", 1234.5),
        ("12,34,567", ".", 1234567),
        ("\u22121,5e3", ",", -1500),
        ("(12.5)", ".", -12.5),
        ("12.5-", ".", -12.5),
        ("$1,200", ".", 1200),
        ("12,5 %", ",", 0.125),
        ("\uff11\uff12.5", ".", 12.5),
        ("+3", ".", 3),
        ("-", ".", None),
        ("1e999", ".", None),
    ],
)
def test_spellings(text, decimal, value):
    values, bad = parse_numbers(pa.array([text]), decimal)
    assert (values.to_pylist(), bad) == ([value], -1)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_a_decimal_comma_loses_no_digit(values):
    cells = pa.array([repr(value).replace(".", ",") for value in values])
    assert parse_numbers(cells, ",")[0].to_pylist() == values


def with_column(values, other="7"):
    return [["a", "b", "label"], *([values[n % len(values)], other, n % 2] for n in range(12))]


@pytest.mark.parametrize("cells", [["1,234", "5"], ["1.234", "5"]])
def test_a_mark_that_could_be_either_is_not_guessed(tmp_path, cells):
    path = saved(tmp_path, csv_text(with_column(cells), ";"))
    with pytest.raises(InputError, match=r"line 2: column 'a' holds '1.234'.*source\.decimal"):
        ingested(path)
    assert {row["a"] for row in all_rows(ingested(path, decimal=cells[0][1]))} == {1.234, 5}


def test_another_column_settles_the_mark(tmp_path):
    path = saved(tmp_path, csv_text(with_column(["1.234", "5"], other="0,5"), ";"))
    assert {row["a"] for row in all_rows(ingested(path))} == {1234, 5}


def test_both_marks_in_one_column_are_refused(tmp_path):
    with pytest.raises(InputError, match="one decimal mark"):
        ingested(saved(tmp_path, with_column(["1,5", "2.5"])))


def test_a_word_among_a_few_measured_labels_is_named(tmp_path):
    rows = [[n * n % 7, label] for n, label in enumerate([1.5, 2.25, 0.75, 9.5, 3.1, "broken"])]
    with pytest.raises(InputError, match="line 7: column 'label' holds 'broken' among numbers"):
        ingested(saved(tmp_path, [["a", "label"], *rows]))


def test_a_word_among_numbers_is_named_and_each_remedy_works(tmp_path):
    rows = people()
    rows[7][1] = "unsure!"
    path = saved(tmp_path, rows)
    with pytest.raises(InputError, match="line 8: column 'age' holds 'unsure!' among numbers"):
        ingested(path)
    assert [row["age"] for row in all_rows(ingested(path, missing=["UNSURE!"]))].count(None) == 1
    assert ingested(path, types={"age": "category"}).info.inputs["age"] == "category"
