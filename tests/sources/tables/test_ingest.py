import json

import pandas as pd
import pytest
from table_files import all_rows, csv_text, ingested, people, reviews, saved

from pretextlab.errors import InputError
from pretextlab.sources.tables import read
from pretextlab.sources.tables.source import Table


def labels_by_income(dataset):
    return {row["income"]: row["@label"] for row in all_rows(dataset)}


EXPECTED = {float(row[2]): row[4] or None for row in people()[1:]}


def test_a_table_is_typed_and_its_identifier_left_out(tmp_path):
    dataset = ingested(saved(tmp_path, people()))
    assert dataset.info.inputs == {"age": "number", "income": "number", "city": "category"}
    assert {"age": 20.0, "income": 1000.25, "city": "köln", "@label": "yes"} in all_rows(dataset)
    assert labels_by_income(dataset) == EXPECTED
    assert sorted(path.name for path in dataset.folder.iterdir()) == [
        "dataset.json",
        "test",
        "train",
    ]


def test_the_result_does_not_depend_on_files_or_batches(tmp_path, monkeypatch):
    header, *rows = people(60)
    whole = ingested(saved(tmp_path, [header, *rows]))
    monkeypatch.setattr(read, "BATCH_ROWS", 7)
    saved(tmp_path, [header, *rows[:25]], "parts/a.csv")
    backwards = [row[::-1] for row in [[name.upper() for name in header], *rows[25:]]]
    saved(tmp_path, csv_text(backwards, ";"), "parts/b.csv")
    saved(tmp_path, "", "parts/_SUCCESS")
    for parts in (ingested(tmp_path / "parts"), ingested(tmp_path / "parts" / "*.csv")):
        assert len(parts.parts("train")) > 5
        assert all(parts.read(split).equals(whole.read(split)) for split in ("train", "test"))


def test_typed_parquet_from_pandas(tmp_path):
    frame = pd.read_csv(saved(tmp_path, people())).astype({"city": "category"})
    frame.iloc[::-1].sample(frac=1, random_state=0).to_parquet(tmp_path / "data.parquet")
    dataset = ingested(tmp_path / "data.parquet")
    assert list(dataset.info.inputs) == ["age", "income", "city"]
    assert labels_by_income(dataset) == EXPECTED


def test_a_file_of_unlabelled_rows_may_lack_the_label_column(tmp_path):
    saved(tmp_path, people(), "parts/labelled.csv")
    saved(tmp_path, [row[:-1] for row in people(50)], "parts/more.csv")
    assert len(all_rows(ingested(tmp_path / "parts"))) == 74
    saved(tmp_path, [row[:2] for row in people()], "parts/wrong.csv")
    with pytest.raises(InputError, match=r"wrong\.csv lacks the columns 'income', 'city'"):
        ingested(tmp_path / "parts")


def test_a_json_key_may_first_appear_late(tmp_path):
    records = [{"meta": {"body": f"an unlabelled text {n}"}} for n in range(500)]
    records += [{"meta": {"body": f"a labelled text {n}"}, "label": n % 2 == 0} for n in range(8)]
    dataset = ingested(saved(tmp_path, "\n".join(map(json.dumps, records))))
    assert dataset.info.inputs == {"meta.body": "text"}
    assert {row["@label"] for row in all_rows(dataset)} == {"true", "false", None}


def test_every_dropped_row_is_counted(tmp_path):
    header, *rows = people()
    extra = [[], ["", "", "", "", ""], header, ["q", "", "NA", "", "no"], ["r", "3", "4"]]
    dataset = ingested(saved(tmp_path, [header, *rows, *extra, ["Total", "99", "99", "", ""]]))
    said = " ".join(dataset.info.notes + dataset.info.warnings)
    for count in ("Empty rows dropped: 2", "header dropped: 1", "any input dropped: 1"):
        assert count in said
    assert "totals dropped: 1" in said
    assert "too few fields" in dataset.info.warnings[0]
    assert len(all_rows(dataset)) == 25


def test_prose_is_read_alone_unless_told(tmp_path):
    rows = [[*person, review[0]] for person, review in zip(people(), reviews(), strict=True)]
    path = saved(tmp_path, rows)
    assert ingested(path).info.inputs == {"text": "text"}
    assert list(ingested(path, text=[], ignore=["age"]).info.inputs) == ["income", "city"]
    assert ingested(path, text=["text", 3]).info.inputs == {"text": "text", "city": "text"}
    with pytest.raises(InputError, match="is the text, and also the label"):
        ingested(path, text="label")


def test_text_without_spaces_is_prose(tmp_path):
    rows = [["text", "label"], *([f"这部电影非常好看{n}", n % 2] for n in range(30))]
    assert ingested(saved(tmp_path, rows)).info.modality == "text"


@pytest.mark.parametrize(
    ("typed", "settings", "expected"),
    [
        (["pos", "pos", " POS", "Pos.", "neg", "N/A"], {}, {"pos", "neg", None}),
        (["a", "A"], {"keep_case": True}, {"a", "A"}),
        (["1", "1.0", "0", ""], {}, {"1", "0", None}),
        (["007", "007", "7", "+1"], {}, {"007", "+1"}),
        (["1", "2"], {"task": "numbers"}, {1.0, 2.0}),
        (["1,5", "2"], {}, {1.5, 2.0}),
        ([str(1900 + n) for n in range(24)], {}, {1900.0 + n for n in range(24)}),
        (["0", "1", "-1"], {"missing": [-1]}, {"0", "1", None}),
        (["none", "1", "2.0"], {}, {"none", "1", "2"}),
        (["LOC:city", "LOC:lake", "NUM:date"], {"label_before": ":"}, {"LOC", "NUM"}),
    ],
)
def test_labels(tmp_path, typed, settings, expected):
    header, *rows = reviews()
    rows = [[text, typed[n % len(typed)]] for n, (text, _) in enumerate(rows)]
    dataset = ingested(saved(tmp_path, [header, *rows]), **settings)
    assert {row["@label"] for row in all_rows(dataset)} == expected
    assert dataset.read("test")["@label"].null_count == 0


def test_a_column_of_names_is_refused_as_labels(tmp_path):
    header, *rows = reviews()
    with pytest.raises(InputError, match="too many different values"):
        ingested(saved(tmp_path, [header, *([r[0], f"row{n}"] for n, r in enumerate(rows))]))


def test_labels_from_a_second_file_by_key(tmp_path):
    rows = people()[1:]
    data = saved(tmp_path, [row[:-1] for row in people()])
    known = [[row[0], row[4]] for row in reversed(rows) if row[4]]
    labels = saved(tmp_path, [["ID", "label"], *known, known[0], ["nobody", "no"]], "labels.csv")
    dataset = ingested(data, labels=str(labels))
    assert labels_by_income(dataset) == EXPECTED
    assert "match no row, such as 'nobody'" in dataset.info.warnings[0]
    assert Table(path=str(tmp_path), labels=str(labels)).files() == [data, labels]
    saved(tmp_path, [["id", "label"], *known, ["p0", "no"]], "labels.csv")
    with pytest.raises(InputError, match="'p0' more than one label"):
        ingested(data, labels=str(labels))


def test_labels_from_a_second_file_row_by_row(tmp_path):
    data = saved(tmp_path, [row[:-1] for row in people()])
    column = [[row[4] or "NA"] for row in people()]
    labels = saved(tmp_path, column, "labels.csv")
    assert labels_by_income(ingested(data, labels=str(labels))) == EXPECTED
    saved(tmp_path, column[:-1], "labels.csv")
    with pytest.raises(InputError, match="23 labels for 24 rows"):
        ingested(data, labels=str(labels))


def test_one_text_a_line_with_one_label_a_line(tmp_path):
    texts = [f"The {n}th film was, in short, fine" for n in range(20)]
    data = saved(tmp_path, "\n".join(texts), "texts.txt")
    labels = saved(tmp_path, "pos\nneg\n" * 10, "labels.txt")
    rows = all_rows(ingested(data, labels=str(labels), label=0, separator="\t"))
    assert {"0": texts[3], "@label": "neg"} in rows
