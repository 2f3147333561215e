"""Tags in files: lists, cells with a separator, files of labels, sheets and images."""

import csv
import io
import json

import image_files
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from image_files import pack, png
from table_files import by_row, ingested, saved, workbook

from pretextlab.errors import InputError
from pretextlab.pipeline.user_source import source_for, with_other_labels
from pretextlab.sources.columns.tags import tags_in
from pretextlab.sources.dataset import LABEL, LATENT
from pretextlab.sources.images.source import Images
from pretextlab.sources.sheets import allowing_no_labels, chosen_rows, write_sheet
from pretextlab.sources.tables import files, tag_column
from pretextlab.sources.tables.ingest import survey_table
from pretextlab.sources.tables.source import Table
from pretextlab.sources.tables.tag_cells import tag_cells

CELLS, TAGS = ["b; a", "none", "", "c"], {0: ["a", "b"], 1: [], 3: ["c"]}


def texts(count):
    return [f"the words of text number {row}" for row in range(count)]


def table(folder, cells, name="data.csv"):
    return saved(folder, [("text", "label"), *zip(texts(len(cells)), cells, strict=True)], name)


def read(folder, cells, **options):
    return ingested(table(folder, cells), test_fraction=0, **options)


def tags_of(path, **options):
    return by_row(ingested(path, test_fraction=0, **options), LABEL)


def written(folder, form, rows):
    """The rows' tags in a file, as another program writes them, and the settings to read it."""
    frame, path = pd.DataFrame({"text": texts(len(rows)), "label": rows}), folder / f"data.{form}"
    if form in ";|,":
        cells = ["" if row is None else f"{form} ".join(row) or "none" for row in rows]
        return table(folder, cells), {"task": "tags", "tag_separator": form}
    if form == "parquet":
        frame.to_parquet(path)
    elif form in ("json", "jsonl"):
        frame.to_json(path, orient="records", lines=form == "jsonl")
    elif form == "xlsx":
        cells = [None if row is None else json.dumps(row) for row in rows]
        path.write_bytes(workbook({"a": [[*frame], *zip(frame["text"], cells, strict=True)]}))
    else:
        convert = {"csv": list, "tuples": tuple, "sets": set, "arrays": np.array}[form]
        frame.assign(label=frame["label"].map(convert, "ignore")).to_csv(path, index=False)
    return path, {}


@pytest.mark.parametrize(
    "form", ["parquet", "json", "jsonl", "xlsx", "csv", "tuples", "sets", "arrays", *";|,"]
)
@settings(max_examples=5)
@given(data=st.data())
def test_tags_come_back_as_they_were_written(tmp_path_factory, form, data):
    inside = "".join(set("ab é7'\"\\/#;|,[]{}:") - {form})
    tag = st.text(st.sampled_from(sorted(inside)), max_size=6).map(lambda it: f"t{it}x")
    names = data.draw(st.lists(tag, min_size=1, max_size=5, unique_by=lambda it: (*it.split(),)))
    row = st.none() | st.lists(st.sampled_from(names), max_size=4)
    rows = [names, *data.draw(st.lists(row, min_size=3, max_size=8))]
    path, options = written(tmp_path_factory.mktemp("tags"), form, rows)
    expected = {at: sorted(set(row)) for at, row in enumerate(rows) if row is not None}
    assert tags_of(path, **options) == expected


ODD_TAGS = [
    "a",
    "b c",
    "x, y",
    "x;y",
    "C#",
    "none",
    "no tag",
    "NA",
    "TODO",
    "-1",
    "=1",
    "[z]",
    "'q'",
    "l\nm",
]


@settings(max_examples=25)
@given(st.lists(st.none() | st.lists(st.sampled_from(ODD_TAGS), unique=True), max_size=12))
def test_the_cells_that_we_write_are_read_back(tmp_path_factory, rows):
    rows = [["d"], *rows]
    cells = tag_cells(pa.array(rows, pa.list_(pa.string()))).to_pylist()
    found = tags_of(table(tmp_path_factory.mktemp("cells"), cells), task="tags")
    assert found == {at: sorted(row) for at, row in enumerate(rows) if row is not None}


def test_we_write_tags_as_people_type_them():
    cells = tag_cells(pa.chunked_array([[["a", "b c"], []], [None, ["x, y", "é"]]]))
    assert cells.to_pylist() == ["a; b c", "none", "", '["x, y", "é"]']


@pytest.mark.slow
@settings(max_examples=50)
@given(st.lists(st.text(min_size=1).filter(lambda tag: tag == tag.strip()), max_size=4))
def test_any_list_that_json_or_python_spells_is_read(tags):
    for cell in (json.dumps(tags), json.dumps(tags, ensure_ascii=False), repr(tags)):
        assert tags_in(cell, [","]) == tags


@pytest.mark.parametrize(
    "cell",
    [
        "a;b",
        "a, b",
        " b | a |",
        "a#b",
        "#a #b",
        "a\r\nb",
        "[a, b]",
        "{a,b}",
        '"a"; "b"',
        "a;none;b",
        "a\u3001b",
        "[\u201ca\u201d, \u2018b\u2019]",
        "a;b\nb",
    ],
)
def test_the_usual_separators_need_no_setting(tmp_path, cell):
    dataset = read(tmp_path, [cell, "NONE", "", "c", "[]", "?"], task="tags")
    assert by_row(dataset, LABEL) == TAGS | {4: []}
    assert "Labelled rows that have no tag: 2." in dataset.info.notes


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["C#; C++", "I/O"], {}, [["C#", "C++"], ["I/O"]]),
        (["x, y; z", "z"], {"tag_separator": ";"}, [["x, y", "z"], ["z"]]),
        (["x, y; z", "z"], {"tag_separator": [";", ","]}, [["x", "y", "z"], ["z"]]),
        (["x/y", "No tags"], {"task": None, "tag_separator": "/"}, [["x", "y"], []]),
        (["x y", "x"], {"tag_separator": " "}, [["x", "y"], ["x"]]),
        (["Cat; dog", "cat.; CAT", "Cat"], {}, [["Cat", "dog"], ["Cat"], ["Cat"]]),
        (["Cat; cat", "cat"], {"keep_case": True}, [["Cat", "cat"], ["cat"]]),
        (["007,12", "12.0", "1,234"], {}, [["007", "12"], ["12"], ["1", "234"]]),
        (["1.1; 1.10", "2.0"], {}, [["1.1", "1.10"], ["2.0"]]),
        (["a:1; b:2", '["a:3"]'], {"label_before": ":"}, [["a", "b"], ["a"]]),
        (["[3, 10]", "[3]", "[1 2 3]"], {"task": None}, [["10", "3"], ["3"], ["1", "2", "3"]]),
        (["[0, 1, 1]", "[0, 0, 0]", "0;2"], {"task": None}, [["1", "2"], [], ["0", "2"]]),
        (["[np.str_('a'), None]", "['none']"], {"task": None}, [["a"], ["none"]]),
    ],
)
def test_cells_become_these_tags(tmp_path, cells, options, expected):
    found = tags_of(table(tmp_path, cells), **{"task": "tags"} | options)
    assert list(found.values()) == expected


@pytest.mark.parametrize(
    "cells",
    [["[0,10]", "(10,20]"], ["[18, 25]", "65+"], ["[POS]", "[NEG]"], ["[0, 0, 1]", "[1, 0, 0]"]],
)
def test_classes_in_brackets_stay_classes(tmp_path, cells):
    assert list(tags_of(table(tmp_path, cells)).values()) == cells


def test_only_the_label_may_be_tags(tmp_path):
    rows = [("text", "label", "fine"), *zip(texts(2), "xy", ["['a']", "['b']"], strict=True)]
    dataset = ingested(saved(tmp_path, rows), latent="fine", test_fraction=0)
    assert dataset.schema.field(LATENT).type == pa.string()


@pytest.mark.parametrize(
    ("cells", "options", "said"),
    [
        (["x, y; z", "z"], {}, r"';' in .* and ',' in .*tag_separator.*\[\";\", \",\"\]"),
        (["x y", "x", "y"], {}, "'x y', which may be one tag or several.*tag_separator: \" \""),
        (["x/y", "x", "y"], {}, 'tag_separator: "/"'),
        (["['a', 'b", "a"], {}, "no plain list of tags"),
        (['[{"name": "a"}]', "a"], {}, "no plain list of tags"),
        (["a;b;c", "d;e;f"], {}, r"6 different tags \(the limit is 5\)"),
        (["['a']", "None", "[]"], {"task": None}, "holds 'None' in 1 .* write `none`"),
        (["a;b", "-", "a"], {}, "holds '-' in 1 .* write `none`"),
        (["a", "b", *["unknown"] * 30], {}, "holds 'unknown' in 30"),
        (["['a:b']"], {"task": None, "label_before": ":"}, "set `source.task: tags`"),
    ],
)
def test_what_is_unclear_is_asked(tmp_path, monkeypatch, cells, options, said):
    monkeypatch.setattr(tag_column, "MAX_TAGS", 5)
    with pytest.raises(InputError, match=said):
        read(tmp_path, cells, **{"task": "tags"} | options)


def test_none_is_a_label_however_frequent_and_a_placeholder_is_not(tmp_path):
    cells = ["a", "a;b", "unlabelled", "-1", *["none"] * 40]
    found = tags_of(table(tmp_path, cells), task="tags")
    assert found == {0: ["a"], 1: ["a", "b"]} | {row: [] for row in range(4, 44)}
    assert len(tags_of(table(tmp_path, cells), task="tags", missing_labels=["none", -1])) == 3


@pytest.mark.parametrize(
    ("cells", "options", "said"),
    [
        (["a", "a;b", "a"], {"task": "tags"}, "Every labelled row has 'a'"),
        (["a", "b"] * 25, {"task": "tags"}, "holds just one tag"),
        (["a", "b", "a#b"], {"task": "classes"}, "2 labels make 3 classes.*`source.task: tags`"),
    ],
)
def test_doubtful_labels_get_a_warning(tmp_path, cells, options, said):
    (warning,) = read(tmp_path, cells, **options).info.warnings
    assert pd.Series([warning]).str.contains(said).all()


def test_several_fasttext_labels_are_tags_and_no_part_of_the_text(tmp_path):
    starts = ["__label__a __label__b", "__label__a", "__label__c", "__label__a"]
    lines = "\n".join(map(" ".join, zip(starts * 2, texts(8), strict=True)))
    dataset = ingested(saved(tmp_path, lines, "data.txt"), test_fraction=0)
    assert list(by_row(dataset, LABEL).values()) == [["a", "b"], ["a"], ["c"], ["a"]] * 2
    assert list(by_row(dataset, "text").values()) == texts(8)


def test_pieces_agree_and_combinations_are_not_limited(tmp_path, monkeypatch):
    monkeypatch.setattr("pretextlab.sources.tables.labels.MAX_CLASSES", 2)
    monkeypatch.setattr(files, "PIECE_BYTES", 1)
    table(tmp_path, ["a", "b"], "parts/1.csv")
    table(tmp_path, ["['a', 'b']", "['a', 'c']", "['b', 'c']", "[]"], "parts/2.csv")
    table(tmp_path, ["['c']"], "parts/3.csv")
    assert len(tags_of(tmp_path / "parts")) == 7
    survey = survey_table(Table(path=str(tmp_path / "parts")))
    assert (survey.task, survey.labelled, survey.class_sizes) == ("tags", 7, [3, 3, 3])


def test_a_file_of_labels_may_have_a_line_for_each_tag(tmp_path):
    path = saved(tmp_path, [("id", "text"), *zip("pqrs", texts(4), strict=True)])
    lines = [("id", "label"), ("p", "b"), ("s", "c"), ("p", "a"), ("q", "none"), ("p", "b")]
    labels = str(saved(tmp_path, lines, "labels.csv"))
    assert tags_of(path, labels=labels, task="tags") == TAGS
    with pytest.raises(InputError, match=r"'p' more than one label.*`source.task: tags`"):
        tags_of(path, labels=labels)


@pytest.mark.parametrize("cell", ["b;a", "b|a", "b,a", '"b,a"', "['b', 'a']"])
def test_a_file_of_labels_may_be_one_column(tmp_path, cell):
    path = saved(tmp_path, [["text"], *zip(texts(21), strict=True)])
    labels = saved(tmp_path, "\n".join(["label", *[cell] * 20, "c\n"]), "labels.csv")
    found = tags_of(path, labels=str(labels), task="tags")
    assert list(found.values()) == [["a", "b"]] * 20 + [["c"]]


def filled(source, typed, out, separator=","):
    write_sheet(chosen_rows(allowing_no_labels(source), range(len(typed))), out)
    header, *rows = csv.reader(io.StringIO(out.read_text("utf-8-sig")))
    for row, cell in zip(rows, typed, strict=True):
        row[header.index("label")] = cell
    with out.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([header, *reversed(rows)])
    return str(out)


@pytest.mark.parametrize("separator", ",;")
def test_a_sheet_gives_the_first_tags(tmp_path, separator):
    path = saved(tmp_path, [["text"], *zip(texts(9), strict=True)])
    sheet = filled(Table(path=str(path), task="tags"), CELLS, tmp_path / "sheet.csv", separator)
    assert tags_of(path, labels=sheet, task="tags") == TAGS


def test_a_sheet_adds_to_lists_and_differs_only_in_other_tags(tmp_path):
    path, _ = written(tmp_path, "parquet", [["a", "b"], None, None, ["a"], ["d"]])
    source = Table(path=str(path), test_fraction=0)
    sheet = filled(source, CELLS, tmp_path / "sheet.csv")
    dataset = ingested(path, labels=sheet, test_fraction=0)
    assert by_row(dataset, LABEL) == TAGS | {4: ["d"]}
    assert "1 label was changed" in " ".join(dataset.info.notes)
    assert with_other_labels(source, [sheet], dataset).task == "tags"


def test_images_have_tags_in_a_table_a_sheet_or_parquet(tmp_path):
    def found(path, **options):
        out = tmp_path / f"dataset{len(list(tmp_path.iterdir()))}"
        return by_row(image_files.ingested(path, out, test_fraction=0, **options), LABEL)

    folder = pack(tmp_path / "photos", {f"{n}.png": png(n) for n in range(4)})
    lines = [("file", "tags"), ("0.png", "b"), ("0.png", "a"), ("1.png", "[]"), ("3.png", "c")]
    assert found(folder, labels=saved(tmp_path, lines), task="tags") == TAGS
    sheet = filled(Images(path=folder, task="tags"), CELLS, tmp_path / "sheet.csv")
    assert found(folder, labels=sheet, task="tags") == TAGS
    columns = {"image": [png(n) for n in range(4)], "label": [["b", "a"], [], None, ["c"]]}
    pq.write_table(pa.table(columns), tmp_path / "photos.parquet")
    assert found(tmp_path / "photos.parquet") == TAGS


def test_an_array_of_tags_is_a_matrix(tmp_path):
    def saved_with(y):
        np.savez(tmp_path / "views.npz", x1=np.eye(4), x2=np.eye(4), y=y)
        return tmp_path / "views.npz"

    y = np.array([[1, 0, 1], [0, 0, 0], [np.nan] * 3, [0, 1, 0]])
    assert tags_of(saved_with(y), task="tags") == {0: ["0", "2"], 1: [], 3: ["1"]}
    with pytest.raises(InputError, match="other values than 0 and 1"):
        tags_of(saved_with(y / 2), task="tags")


def test_a_column_for_one_tag_is_a_leak_and_a_tag_may_follow_the_week(tmp_path):
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=300, freq="D")
    ticks = np.c_[days.day_of_week > 4, random.random((300, 9)) < 0.2]
    frame = pd.DataFrame({"noise": random.normal(size=300), "has_3": ticks[:, 3] * 1, "day": days})
    frame["label"] = [[f"t{at}" for at in np.flatnonzero(row)] for row in ticks]
    frame.to_parquet(tmp_path / "data.parquet")
    info = ingested(tmp_path / "data.parquet").info
    assert "can be read off 1 column, 'has_3'," in " ".join(info.warnings)
    assert info.schema.features_of("day") == ["day (weekday)", "day (weekend)"]


def test_a_separator_needs_no_quotes_on_the_command_line(tmp_path):
    path = str(table(tmp_path, CELLS))
    assert source_for(path, None, settings=["source.tag_separator=|"]).tag_separator == "|"
