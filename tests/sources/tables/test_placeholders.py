"""Values that stand for "no label", in every place that labels come from."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from image_files import ingested as ingested_images
from image_files import pack, png
from table_files import by_row, ingested, saved

from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.new_data import rows_of_objects
from pretextlab.sources.tables import missing_labels
from pretextlab.sources.tables.placeholders import find_placeholders

MEASURED = {f"{2 + n / 13:.2f}": 1 for n in range(40)}
AGES = {str(age): 2 for age in range(18, 60)}
PLACES = ["column", "parquet", "keyed", "row by row", "arrays", "image table", "image labels"]
_folders = itertools.count()


def labels_from(place, labels, tmp_path, **settings):
    """Each row's label, after a reading of `labels` from this kind of place."""
    folder, rows = tmp_path / str(next(_folders)), range(len(labels))
    folder.mkdir()
    frame = pd.DataFrame({"id": [f"{n:03}.png" for n in rows], "x": np.sin(rows), "label": labels})
    settings["test_fraction"] = 0
    if place in ("keyed", "image labels"):
        frame.loc[frame["label"] != "", ["id", "label"]].to_csv(folder / "given.csv", index=False)
    elif place == "row by row":
        frame["label"].to_csv(folder / "given.csv", index=False)
    if (folder / "given.csv").exists():
        settings["labels"], frame = str(folder / "given.csv"), frame.drop(columns="label")
    if place == "arrays":
        np.savez(path := folder / "data.npz", x1=frame[["x"]], x2=frame[["x"]], y=labels)
    elif place == "parquet":
        frame.to_parquet(path := folder / "data.parquet")
    elif place == "text folders":
        path = pack(folder / "in", {f"{labels[n]}/{n:03}.txt": f"Text {n}" for n in rows})
    elif place.startswith("image"):
        files = {f"{labels[n]}/" * (place == "image folders") + frame["id"][n]: png() for n in rows}
        files |= {"labels.csv": frame.to_csv(index=False)} if place == "image table" else {}
        return by_row(
            ingested_images(pack(folder / "in", files), folder / "out", **settings), LABEL
        )
    else:
        frame.to_csv(path := folder / "data.csv", index=False)
    return by_row(ingested(path, **settings), LABEL)


def answers(question):
    """The settings that a question names, in its order."""
    return [yaml.safe_load(it) for it in re.findall(r"`source\.(\w+: [^`]+)`", str(question.value))]


@pytest.mark.parametrize(
    ("counts", "sure", "doubtful"),
    [
        ({"-1": 360, "0": 23, "1": 17}, ["-1"], []),
        ({"-1.0": 360, "0.0": 23, "1.0": 17}, ["-1.0"], []),
        ({"-1": 10, "cat": 20, "dog": 20}, ["-1"], []),
        ({"-1": 400}, ["-1"], []),
        ({"-1": 120, "0": 40, "1": 40}, [], ["-1"]),
        ({"-1": 45, "0": 35, "1": 35, "2": 35}, [], ["-1"]),
        ({"-1": 380, "0": 20}, [], ["-1"]),
        ({"99": 300, "1": 20, "2": 20}, [], ["99"]),
        ({"-1": 300, "1": 20, "2": 20, "more": 20}, [], ["-1"]),
        ({"0": 300, "cat": 20, "dog": 20}, [], ["0"]),
        ({"Unlabelled": 3, "not_labeled": 1, "a": 50, "b": 50}, ["Unlabelled", "not_labeled"], []),
        ({"unknown": 300, "a": 20, "b": 20}, [], ["unknown"]),
        ({"None": 300, "0": 20, "1": 20}, [], ["None"]),
        ({"-": 100, "(blank)": 100, "a": 80, "b": 80}, [], ["-", "(blank)"]),
        ({"TODO": 30, "a": 50, "b": 50}, [], ["TODO"]),
        ({"TODO": 300}, ["TODO"], []),
        (MEASURED | {"-200.0": 300}, ["-200.0"], []),
        (MEASURED | {"9999": 1, "-999": 4, "-888": 3}, ["9999", "-999", "-888"], []),
        (MEASURED | {"not measured": 300, "TBD": 1}, ["not measured", "TBD"], []),
        (AGES | {"-1": 900}, ["-1"], []),
        (AGES | {"-1": 20}, [], ["-1"]),
        (AGES | {"-200": 20, "1500": 1, "1400": 1}, [], ["-200"]),
        (MEASURED | {"-3.5": 1, "-1": 300}, [], ["-1"]),
        (MEASURED | {"1000": 100}, [], ["1000"]),
    ],
)
def test_placeholders_are_found(counts, sure, doubtful):
    found = find_placeholders(counts)
    assert (found.sure, found.doubtful) == (sure, doubtful)


@pytest.mark.parametrize(
    "counts",
    [
        {"-1": 380, "1": 20},
        {"-1": 140, "0": 130, "1": 130},
        {"-1": 11, "0": 5, "1": 4},
        {"-2": 10, "-1": 100, "0": 20, "1": 20, "2": 10},
        {"200": 300, "201": 30, "404": 30},
        {"none": 40, "mild": 35, "severe": 25},
        {"unknown": 20, "a": 50, "b": 50},
        {"other": 970, "rare": 30},
        {"-": 300, "+": 20},
        MEASURED | {"0": 300},
        MEASURED | {"5.0001": 300},
        MEASURED | {"-1": 1, "5000": 1},
        {str(n): 5 for n in range(70, 99)} | {"99": 30},
    ],
)
def test_real_labels_stay(counts):
    found = find_placeholders(counts)
    assert found.sure == found.doubtful == []


@given(st.integers(0, 2**32), st.integers(10, 300), st.floats(0, 0.9), st.booleans())
def test_a_quantity_with_zeros_and_a_cap_has_no_placeholder(seed, rows, zeros, whole):
    random = np.random.default_rng(seed)
    values = np.minimum(random.lognormal(3, 1, rows), 50) * (random.random(rows) > zeros)
    found = find_placeholders(
        pd.Series(values.round(0 if whole else 2)).astype(str).value_counts().to_dict()
    )
    assert found.sure == found.doubtful == []


@pytest.mark.parametrize("place", [*PLACES, "image folders", "text folders"])
def test_a_placeholder_is_no_label_or_a_question_whose_answers_work(tmp_path, place):
    real = ["0", "1"] * 3
    assert sorted(labels_from(place, real + ["-1"] * 34, tmp_path).values()) == sorted(real)
    kept = labels_from(place, real + ["-1"] * 34, tmp_path, missing_labels=[])
    assert list(kept.values()).count("-1") == 34
    labels = real + ["unknown"] * 34
    with pytest.raises(InputError, match="'unknown' in 34 of its 40") as question:
        labels_from(place, labels, tmp_path)
    none, a_class = (labels_from(place, labels, tmp_path, **it) for it in answers(question))
    assert (sorted(none.values()), sorted(a_class.values())) == (sorted(real), sorted(labels))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("others", [["EU", "APAC"], ["Europe", "Asia"]])
def test_a_class_called_na_never_vanishes(tmp_path, place, others):
    labels = ["NA", *others] * 4 + ["#N/A"] + [""] * 20
    with pytest.raises(InputError, match="'NA' in 4 of its 13") as question:
        labels_from(place, labels, tmp_path)
    none, a_class = (labels_from(place, labels, tmp_path, **it) for it in answers(question))
    assert a_class == dict(enumerate(labels[:12]))
    assert none == {row: label for row, label in a_class.items() if label != "NA"}


@pytest.mark.parametrize(
    "labels", [["Yes", "No"] * 3 + ["NA"] * 30, ["yes", "no", "NA"] * 9, ["0", "1", "NA", ""] * 9]
)
def test_na_as_r_writes_it_is_no_label(tmp_path, labels):
    assert set(labels_from("column", labels, tmp_path).values()) == set(labels[:2])


@pytest.mark.parametrize("missing", [[], ["?"]])
def test_a_mark_that_is_taken_off_the_list_is_a_class(tmp_path, missing):
    labels = ["EU", "APAC"] + ["NA"] * 30
    assert labels_from("column", labels, tmp_path, missing=missing) == dict(enumerate(labels))


def test_a_file_adds_to_a_column_that_placeholders_fill(tmp_path):
    rows = [[f"r{n}", n % 7, n % 2 if n < 4 else -1] for n in range(40)]
    given = saved(tmp_path, [["id", "label"], *([f"r{n}", 1] for n in range(10, 40))], "more.csv")
    dataset = ingested(saved(tmp_path, [["id", "x", "label"], *rows]), labels=str(given))
    expected = {n: str(n % 2) for n in range(4)} | dict.fromkeys(range(10, 40), "1")
    assert by_row(dataset, LABEL) == expected


@pytest.mark.parametrize("mark", [-1, -1.0, "-1", "-1.0"])
def test_a_number_among_the_marks_matches_in_any_spelling(tmp_path, mark):
    spellings = ["-1", "-1.0", "-1.00", "-1e0", "\u22121", "-1.5", "-10", "1"]
    rows = [["x", "z", "label"], *([cell, 2.5, cell] for cell in spellings)]
    dataset = ingested(saved(tmp_path, rows), missing=[mark], test_fraction=0)
    assert by_row(dataset, LABEL) == by_row(dataset, "x") == {5: -1.5, 6: -10, 7: 1}
    new = pd.DataFrame({"x": [-1.0, 3], "z": 1})
    assert rows_of_objects(new, dataset.info)["x"].to_pylist() == [None, 3]


@pytest.mark.parametrize(("code", "in_input"), [(-200, None), (-1, -1)])
def test_an_odd_code_of_the_labels_is_missing_in_the_inputs_too(tmp_path, code, in_input):
    rows = [[n % 50 * 30, n % 9, 2 + n / 7 if n < 12 else float(code)] for n in range(80)]
    rows[3][0] = code
    dataset = ingested(saved(tmp_path, [["x", "z", "label"], *rows]))
    assert by_row(dataset, LABEL) == {n: 2 + n / 7 for n in range(12)}
    assert by_row(dataset, "x").get(3) == in_input
    assert f"68 labels are one of '{code}.0'" in " ".join(dataset.info.warnings)


@pytest.mark.parametrize("placeholder", ["-999", "unknown"])
def test_a_placeholder_is_found_after_more_numbers_than_are_counted(
    tmp_path, monkeypatch, placeholder
):
    monkeypatch.setattr(missing_labels, "MAX_CLASSES", 30)
    monkeypatch.setattr("pretextlab.sources.tables.labels.MAX_CLASSES", 30)
    monkeypatch.setattr("pretextlab.sources.tables.read.BATCH_ROWS", 100)
    labels = [str(n / 8) for n in range(300)] + [placeholder] * 400
    assert labels_from("parquet", labels, tmp_path) == {n: n / 8 for n in range(300)}
