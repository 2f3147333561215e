"""Further rows of a header, single quotes, and stray cells."""

import json
import random

import pytest
from table_files import all_rows, by_row, csv_text, ingested, read_new_rows, saved, workbook

from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL

HEADER = ["Q1", "Q2", "label"]
QUESTIONS = ["How was the food?", "How was the wine?", "Will you come again?"]
QUALTRICS = {
    "StartDate": "Start Date",
    "Status": "Response Type",
    "IPAddress": "IP Address",
    "Duration (in seconds)": "Duration (in seconds)",
    "ResponseId": "Response ID",
}


def answers(kind, count=30, seed=0):
    draw = random.Random(seed)
    values = ["Poor", "Fine", "Very good"] if kind == "categories" else [1, 2.5, 4]
    return [[*draw.choices(values, k=2), ["yes", "no"][n % 2]] for n in range(count)]


def read(path, **settings):
    return ingested(path, test_fraction=0, **settings)


@pytest.mark.parametrize("kind", ["numbers", "categories"])
@pytest.mark.parametrize("form", ["csv", "tsv", "xlsx"])
def test_qualtrics(tmp_path, kind, form):
    header = [[*QUALTRICS, *HEADER], [*QUALTRICS.values(), *QUESTIONS]]
    header += [[json.dumps({"ImportId": name}) for name in header[0]]] * (form != "xlsx")
    body = [
        [f"2024-03-{n + 1:02} 10:00:00", n % 2, f"10.0.0.{n % 3}", 40 + n * n, f"R_{n}x", *row]
        for n, row in enumerate(answers(kind))
    ]
    content = {
        "csv": csv_text(header + body),
        "tsv": csv_text(header + body, "\t").encode("utf-16"),
        "xlsx": workbook({"s": header + body}),
    }[form]
    path = saved(tmp_path, content, f"survey.{form}")
    dataset = read(path)
    assert all_rows(dataset) == all_rows(read(saved(tmp_path, [HEADER, *answers(kind)])))
    assert dataset.info.schema.key == "ResponseId"
    assert sum(map(len, read_new_rows(path, dataset.info))) == 30
    assert "Duration (in seconds)" in read(path, types={3: "number"}).info.inputs


@pytest.mark.parametrize("kind", ["numbers", "categories"])
@pytest.mark.parametrize("own", [["Respondent ID", "Collector ID", "Start Date"], []])
def test_surveymonkey(tmp_path, kind, own):
    header = [*own, "Rate these", "", "Again?", "Who came?", ""]
    second = [""] * len(own) + ["Food", "Wine", "Response", "Friends", "Family"]
    body = [
        [1000 + 7 * n, 5, "03/25/2024"][: len(own)]
        + row
        + ["Friends" * (n % 2), "Family" * (n < 9)]
        for n, row in enumerate(answers(kind))
    ]
    dataset = read(saved(tmp_path, [header, second, *body]), label="Again?")
    parts = ["Rate these - Food", "Rate these - Wine", "Who came? - Friends", "Who came? - Family"]
    assert (dataset.count("train"), list(dataset.info.inputs)) == (30, parts)


@pytest.mark.parametrize("kind", ["numbers", "categories"])
def test_a_row_of_questions_without_a_tools_mark_is_named(tmp_path, kind):
    path = saved(tmp_path, [HEADER, QUESTIONS, *answers(kind)])
    dataset = read(path)
    assert dataset.count("train") == 30
    assert "line 2 is unlike the rows below it" in dataset.info.warnings[0]
    assert read(path, header_rows=2).info.warnings == []
    padded = saved(tmp_path, [[*row, ""] for row in (HEADER, QUESTIONS, *answers(kind))], "b.csv")
    assert all_rows(read(padded)) == all_rows(dataset)
    if kind == "categories":
        assert read(path, header_rows=1).count("train") == 31


@pytest.mark.parametrize("first", [["Awful", "Fine", "yes"], ["n/a", "?", ""], ["Awful", "", ""]])
def test_an_unusual_first_row_is_a_row(tmp_path, first):
    rows = [
        ["id", *HEADER],
        *([f"p{n}", *it] for n, it in enumerate([first, *answers("categories")])),
    ]
    assert read(saved(tmp_path, rows), missing=[]).count("train") == 31


def test_other_tables_keep_their_status_and_progress(tmp_path):
    rows = [
        ["Status", "Progress", "Duration", "label"],
        *([*row[:2], *row[1:]] for row in answers("")),
    ]
    assert list(read(saved(tmp_path, rows)).info.inputs) == rows[0][:3]


def texts(seed, *marks):
    draw = random.Random(seed)
    return [" ".join([*draw.choices(["the", "late", *marks], k=6), f"no{n}"]) for n in range(20)]


@pytest.mark.parametrize(("separator", "quoting"), [(";", 0), (",", 0), (",", 1), ("\t", 1)])
def test_fields_in_single_quotes(tmp_path, separator, quoting):
    given = texts(quoting, separator, "it's", '"so"', "a\nb")
    rows = [["label", "text"], *([n % 2, text] for n, text in enumerate(given))]
    content = csv_text(rows, separator, quotechar="'", quoting=quoting)
    for written in (content, content.replace("it''s", "it\\'s")):
        assert list(by_row(read(saved(tmp_path, written)), "text").values()) == given


@pytest.mark.parametrize("word", ["'tis", "'quoted'", "'=1+2", "'-3", "dogs'", "'a, b'"])
def test_apostrophes_are_left_alone(tmp_path, word):
    for separator in ",;\t":
        given = [
            f"{word} {text} {word}" if n % 3 else text for n, text in enumerate(texts(0, word))
        ]
        content = csv_text([["text", "label"], *([it, "a"] for it in given)], separator)
        assert list(by_row(read(saved(tmp_path, content)), "text").values()) == given


@pytest.mark.parametrize("row", [3, 450])
def test_stray_cells_are_named_wherever_they_are(tmp_path, row):
    rows = [["label", "text", "", ""], *([n % 2, f"A text of row {n}", "", ""] for n in range(460))]
    rows[row][2:] = "and so on", "and more"
    dataset = read(saved(tmp_path, rows), mixed=True)
    assert (len(by_row(dataset, LABEL)), dataset.info.inputs) == (460, {"text": "text"})
    (warning,) = dataset.info.warnings
    assert f"line {row + 1} has 'and so on', 'and more'" in warning
    rows[row].append("too many")
    with pytest.raises(InputError, match=f"line {row + 1} has 5 fields, and the table has 4"):
        read(saved(tmp_path, rows))
