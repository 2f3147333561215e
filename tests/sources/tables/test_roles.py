"""What each column is taken for, and what is said about those that change the answer."""

import json

import numpy as np
import pandas as pd
import pytest
from table_files import all_rows, ingested, noisy_classes, read_new_rows, saved, workbook

from pretextlab.errors import InputError
from pretextlab.sources.tables import labels
from pretextlab.sources.tables.ingest import survey_table
from pretextlab.sources.tables.objects import table_rows
from pretextlab.sources.tables.source import Table

ROWS = 90
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.fixture
def frame():
    values, y = noisy_classes(ROWS, 2)
    return pd.DataFrame({"a": values[:, 0], "b": values[:, 1], "label": [f"c{n}" for n in y]})


def written(folder, frame, form="csv"):
    WRITERS[form](frame, folder / f"data.{form}")
    return folder / f"data.{form}"


def warned(dataset, *words):
    return any(all(word in warning for word in words) for warning in dataset.info.warnings)


def prose(n):
    return f"The customer wrote about parcel number {n} today"


@pytest.mark.parametrize("form", WRITERS)
def test_every_kind_is_an_input_together_and_new_rows_are_read_alike(tmp_path, frame, form):
    frame["city"] = ["Lyon", "Bonn"] * (ROWS // 2)
    frame["body"] = list(map(prose, range(ROWS)))
    frame["vector"] = [None, *(np.array([n, 0.5, -1]) for n in range(1, ROWS))]
    frame["day"] = pd.date_range("2024-01-01", periods=ROWS).strftime("%B %d, %Y")
    path = written(tmp_path, frame, form)
    dataset = ingested(path, mixed=True, test_fraction=0)
    info, rows = dataset.info, dataset.read("train")
    assert [*info.inputs.values()] == ["number", "number", "category", "text", "vector"]
    assert rows["vector"][7].as_py() == [7, 0.5, -1]
    assert np.isnan(rows["vector"][0].as_py()).all()
    assert all(f"'{name}'" in info.notes[2] for name in frame)
    assert warned(dataset, "dates", "1 column, 'day'")
    for new in (next(read_new_rows(path, info)), table_rows(frame, info)):
        assert new.select([*info.inputs])[1:].equals(rows.select([*info.inputs])[1:])
    alone = ingested(path)
    assert alone.info.inputs == {"body": "text"}
    assert warned(alone, "source.mixed", "4 columns")


def test_a_vector_of_another_length_is_named(tmp_path, frame):
    frame["vector"] = [json.dumps([1, 2, 3][: 2 if n == 40 else 3]) for n in range(ROWS)]
    with pytest.raises(InputError, match=r"line 42: column 'vector'.*no vector of 3 numbers"):
        ingested(written(tmp_path, frame))


def test_bytes_and_lists_of_unequal_length_are_no_prose(tmp_path, frame):
    frame["tokens"] = [list(range(5 + n % 9)) for n in range(ROWS)]
    frame["sound"] = [b"\xff a b c d e f g %d" % n for n in range(ROWS)]
    dataset = ingested(written(tmp_path, frame, "parquet"))
    assert list(dataset.info.inputs) == ["a", "b"]
    assert warned(dataset, "unequal", "'tokens'")
    assert warned(dataset, "bytes", "'sound'")


@pytest.mark.parametrize("every", [3, 25])
def test_comments_on_a_few_rows_leave_a_table_whole(tmp_path, frame, every):
    frame["notes"] = [prose(n) if n % every == 0 else "" for n in range(ROWS)]
    path = written(tmp_path, frame)
    dataset = ingested(path)
    assert (list(dataset.info.inputs), len(all_rows(dataset))) == (["a", "b"], ROWS)
    assert warned(dataset, "'notes'")
    told = ingested(path, types={"notes": "text", "a": "identifier"})
    assert told.info.inputs == {"b": "number", "notes": "text"}


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "__index_level_0__"])
@pytest.mark.parametrize("index", [range(ROWS, 0, -1), [*range(ROWS // 2)] * 2])
def test_an_index_is_left_out_in_any_order(tmp_path, frame, name, index):
    frame.insert(0, name, index)
    assert list(ingested(written(tmp_path, frame)).info.inputs) == ["a", "b"]


@pytest.mark.parametrize(
    "copy",
    [
        lambda labels: labels.map({"c0": 7, "c1": 3, "c2": 5}),
        lambda labels: labels.map({"c0": "x", "c1": "y", "c2": "z"}),
        lambda labels: labels.rank(method="first") + 1000,
    ],
    ids=["codes", "names", "position in a sorted file"],
)
def test_a_column_that_gives_the_label_away_is_named(tmp_path, frame, copy):
    assert not ingested(written(tmp_path, frame)).info.warnings
    frame["outcome"] = copy(frame["label"])
    assert warned(ingested(written(tmp_path, frame.sort_values("label"))), "1 column, 'outcome'")
    frame["body"] = list(map(prose, range(ROWS)))
    assert list(ingested(written(tmp_path, frame), mixed=True).info.inputs) == ["a", "b", "body"]


def test_a_rescaled_copy_of_a_numeric_label_is_named(tmp_path, frame):
    frame["label"] = -np.exp(frame["a"])
    assert warned(ingested(written(tmp_path, frame)), "read off 1 column, 'a'")


@pytest.mark.parametrize(
    ("typed", "several"),
    [
        (["a, b", "b, c", "c, a", "b, a"], True),
        (["[a]", "[b]", "[a, b]"], True),
        (["a", "b", "a b"], True),
        (["sport/golf", "sport/tennis", "news/local"], False),
        (["good", "very good", "bad", "very bad"], False),
    ],
)
def test_several_labels_in_a_cell(tmp_path, frame, typed, several):
    frame["label"] = [typed[n % len(typed)] for n in range(ROWS)]
    assert warned(ingested(written(tmp_path, frame)), "several labels") == several


def test_values_and_labels_read_as_missing_are_counted(tmp_path, frame):
    frame = frame.astype(str)
    frame.loc[:2, "a"], frame.loc[5, "b"], frame.loc[:1, "label"] = "?", "-", "NA"
    dataset = ingested(written(tmp_path, frame))
    assert warned(dataset, "4 values such as '?', '-'", "2 columns")
    assert warned(dataset, "2 labels are one of 'NA'")


def test_too_many_classes_are_refused_before_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(labels, "MAX_CLASSES", 5)
    saved(tmp_path, [["a", "label"], *([n, f"c{n}"] for n in range(9))], "parts/a.csv")
    saved(tmp_path, "a,label\n" + "1,x\n" * 500 + '"', "parts/b.csv")
    with pytest.raises(InputError, match="the limit is 5"):
        ingested(tmp_path / "parts")


def test_a_survey_finds_what_reading_does(tmp_path, frame):
    path = written(tmp_path, frame.assign(copy=frame["label"]))
    survey, info = survey_table(Table(path=str(path))), ingested(path).info
    assert (survey.info.inputs, survey.info.warnings) == (info.inputs, info.warnings)
    assert sorted(survey.class_sizes) == sorted(frame["label"].value_counts())


@pytest.mark.parametrize(
    ("name", "spelt", "is_date"),
    [
        ("Visit date", 0, True),
        ("startDate", 0, True),
        ("seen", 30, True),
        ("income", 0, False),
        ("updated price", 0, False),
    ],
)
def test_dates_that_lost_their_format_are_no_numbers(tmp_path, name, spelt, is_date):
    days = [f"2024-01-{n + 1:02}" if n < spelt else 45292 + 3 * n for n in range(ROWS)]
    rows = [[name, "x", "label"], *([day, n % 7, n % 2] for n, day in enumerate(days))]
    dataset = ingested(saved(tmp_path, workbook({"Data": rows}), "data.xlsx"))
    assert (name not in dataset.info.inputs) == warned(dataset, "dates", name) == is_date
