"""The layouts in which data sets are published."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from table_files import (
    all_rows,
    by_row,
    csv_text,
    ingested,
    people,
    read_new_rows,
    reviews,
    saved,
    workbook,
)


def letter(n):
    return f"Dear all,\n\nthis is letter {n}, in short.\nBye"


@pytest.mark.parametrize("suffix", [".txt", ""])
def test_one_text_a_file_is_labelled_by_its_folder(tmp_path, suffix):
    for n in range(12):
        saved(tmp_path, letter(n), f"mail/{['ham', 'spam', 'unlabelled'][n % 3]}/{n}{suffix}")
    saved(tmp_path, "About this set", "mail/README.txt")
    dataset = ingested(tmp_path / "mail")
    labels = {row["text"]: row["@label"] for row in all_rows(dataset)}
    assert labels == {letter(n): ["ham", "spam", None][n % 3] for n in range(12)}
    new = pa.concat_tables(read_new_rows(tmp_path / "mail", dataset.info))
    assert {"text": letter(0), "@name": f"ham/0{suffix}"} in new.to_pylist()


def test_texts_under_train_and_test_keep_that_split(tmp_path):
    for n in range(12):
        saved(tmp_path, letter(n), f"mail/{'test' if n < 4 else 'train'}/c{n % 2}/{n}.txt")
    saved(tmp_path, "a list", "mail/train/urls.txt")
    dataset = ingested(tmp_path / "mail")
    assert set(dataset.read("test")["text"].to_pylist()) == set(map(letter, range(4)))
    assert "'urls.txt'" in dataset.info.warnings[0]


def test_texts_need_no_labels(tmp_path):
    for n in range(20):
        saved(tmp_path, letter(n), f"mail/{n:02}.txt")
    assert all_rows(ingested(tmp_path / "mail")) == [{"text": letter(n)} for n in range(20)]


def test_tables_in_subfolders_stay_tables(tmp_path):
    for n in range(4):
        saved(tmp_path, csv_text(people(), "\t"), f"sites/site{n % 2}/{n}.txt")
    assert len(all_rows(ingested(tmp_path / "sites"))) == 96


@pytest.mark.parametrize("glob", ["", "*/*"])
def test_a_partition_gives_its_column(tmp_path, glob):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5, 4.5], "label": ["a b", "c/d", "a b", None]})
    frame.to_parquet(tmp_path / "parts", partition_cols=["label"])
    saved(tmp_path, "", "parts/label=e/part-0.parquet")
    dataset = ingested(tmp_path / "parts" / glob)
    assert {row["x"]: row["@label"] for row in all_rows(dataset)} == {
        1.5: "a b",
        2.5: "c/d",
        3.5: "a b",
        4.5: None,
    }


def test_files_that_are_no_data_are_named_and_left_out(tmp_path):
    saved(tmp_path, people(), "set/a.csv")
    strays = {"b.csv": "", "info.json": '{\n"rows": 24\n}', "notes.txt": "Collected in May."}
    for name, content in strays.items():
        saved(tmp_path, content, f"set/{name}")
    dataset = ingested(tmp_path / "set")
    assert len(all_rows(dataset)) == 24
    assert all(name in dataset.info.warnings[0] for name in strays)


@pytest.mark.parametrize("odd", ['Error: "could not\tstart"', '"Yes," she said', "```", ""])
@pytest.mark.parametrize("text", ["What is the {}th longest river", "Well, that was film {}"])
def test_lines_stay_whole_beside_a_file_of_labels(tmp_path, text, odd):
    texts = [odd if n == 5 else text.format(n) for n in range(20)]
    labels = saved(tmp_path, "1\n2\n" * 10, "labels.txt")
    dataset = ingested(saved(tmp_path, "\n".join(texts), "texts.txt"), labels=str(labels), label=0)
    assert by_row(dataset, "0") == {n: text for n, text in enumerate(texts) if text}
    assert by_row(dataset, "@label")[6] == "1"


def test_a_first_word_that_is_taken_for_a_label_is_named(tmp_path):
    path = saved(tmp_path, "".join(f"What is river {n}\n" for n in range(9)), "texts.txt")
    assert "such as 'What'" in ingested(path).info.warnings[-1]
    assert all_rows(ingested(path, layout="lines"))[0] == {"0": "What is river 0"}


def test_json_lists_by_split(tmp_path):
    rows = reviews()[1:]
    content = json.dumps({"train": rows[:12], "val": rows[12:20], "test": rows[20:]})
    dataset = ingested(saved(tmp_path, content, "data.json"), label=-1)
    assert dataset.read("test")["0"].to_pylist() == [text for text, _ in rows[20:]]
    assert dataset.read("validation")["0"].to_pylist() == [text for text, _ in rows[12:20]]


def test_arff_knows_its_categories_and_sparse_rows(tmp_path):
    head = "@relation r\n@attribute x real\n@attribute code {1,2}\n@attribute class {a,b}\n@data\n"
    dataset = ingested(saved(tmp_path, head + "1.5,2,b\n?,1,a\n{1 2, 2 b}\n"), label="class")
    rows = {tuple(row.values()) for row in all_rows(dataset)}
    assert rows == {(1.5, "2", "b"), (None, "1", "a"), (0, "2", "b")}


def test_a_workbook_names_its_other_sheets(tmp_path):
    rows = [["x", "label"], *([1.125 + n, n % 2] for n in range(8))]
    path = saved(tmp_path, workbook({"Small": rows[:4], "Large": rows}), "data.xlsx")
    dataset = ingested(path, label="-1")
    assert {"x": 8.125, "@label": "1"} in all_rows(dataset)
    assert "'Small'" in dataset.info.warnings[0]
    assert len(all_rows(ingested(path, sheet="small"))) == 3
