"""What `suggest`, `fit` and `predict` write for a person to check comes back as labels."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from image_files import column_of, pack, png
from image_files import ingested as ingested_images
from python_calamine import load_workbook
from quick_fits import fitted, suggested
from table_files import by_row, ingested
from topic_texts import tagged_texts, topic_texts

import pretextlab
from pretextlab.errors import InputError
from pretextlab.reporting.opening import open_summary
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.sheets import chosen_rows, write_sheet
from pretextlab.sources.tables.source import Table

TEXTS, TOPICS = topic_texts(150, own_words=6)
CLASSES = ["-a", "=1+1", "@c"]
TRUTH = [CLASSES[topic] for topic in TOPICS]
WRONG = next(name for name in CLASSES if name != TRUTH[3])
CHANGED = "changed by a later file"
# The first 60 rows have a label, and that of row 3 is wrong. Rows 58 and 59 are its copies.
POOL = pd.DataFrame({"name": "n", "zip": " 007 ", "text": TEXTS, "topic": TRUTH})
POOL.loc[60:, "topic"] = "unlabelled"
POOL.loc[[3, 58, 59], ["text", "topic"]] = TEXTS[3], WRONG


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")


def changes(dataset):
    return [note for note in dataset.info.notes if CHANGED in note]


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    POOL.to_csv(path := tmp_path_factory.mktemp("pool") / "pool.csv", index=False)
    return path


@pytest.fixture(scope="module")
def summary(pool):
    """Rows 60 and 61 get their labels from a file, and some rows of one class are the check."""
    labels = pd.DataFrame({"source_row_id": range(150), "topic": TRUTH})
    labels[60:62].to_csv(given := pool.with_name("given.csv"), index=False)
    labels[100:].query("topic == '@c'").to_csv(check := pool.with_name("check.csv"), index=False)
    return fitted(pool, "topic", [given], check=[check])


def test_a_check_is_the_one_score_and_names_the_classes_that_it_lacks(summary):
    assert "kept aside, the model has balanced accuracy 100.0%" in summary.answer
    assert "expect" not in summary.answer and summary.check.lacking == ["-a", "=1+1"]
    assert "No row that was kept aside has '-a', '=1+1'" in summary.overview().remarks[0]


def test_a_wrong_label_is_listed_and_its_row_stays_in_the_sheet(summary):
    folder, first = Path(summary.folder), summary.suspects[0]
    assert (first.row, first.label, first.suggested) == (3, WRONG, TRUTH[3])
    line = read(folder / "suspects.csv").iloc[0]
    assert [*line[["text", "topic", "model_guess"]]] == [TEXTS[3], f"'{WRONG}", f"'{TRUTH[3]}"]
    assert str(folder / "suspects.csv") in open_summary(folder).overview().remarks[-1]
    assert "Labels that may be wrong" in (folder / "report.html").read_text()
    files = [it for it in folder.rglob("*") if it.is_file()]
    assert [it.name for it in files if TEXTS[3].encode() in it.read_bytes()] == ["suspects.csv"]


def test_a_correction_wins_also_for_the_copies_of_its_row(summary, pool, tmp_path):
    sheet = shutil.copy(Path(summary.folder, "suspects.csv"), tmp_path)
    before = ingested(pool, label="topic", test_fraction=0)
    same = ingested(pool, label="topic", labels=sheet, test_fraction=0)
    assert (by_row(same, LABEL), changes(same)) == (by_row(before, LABEL), [])
    lines = read(sheet)
    lines.loc[0, "topic"] = lines.loc[0, "model_guess"]
    lines.to_csv(sheet, index=False)
    POOL[::-1].to_csv(moved := tmp_path / "moved.csv", index=False)
    for data, rows in ((pool, [3, 58, 59]), (moved, [146, 91, 90])):
        dataset = ingested(data, label="topic", labels=sheet, test_fraction=0)
        assert [by_row(dataset, LABEL)[row] for row in rows] == [TRUTH[3]] * 3
        assert changes(dataset) == ["3 labels were changed by a later file of labels."]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out/"])
def test_unlabelled_rows_are_predicted_with_their_cells_and_read_back(
    summary, pool, tmp_path, name
):
    options = {"keep": ["zip", "name", "topic"], "probabilities": True, "only_unlabelled": True}
    out = f"{tmp_path}/{name}"
    assert pretextlab.predict(summary.id, pool, out, **options) == 88
    found = read(out) if name == "out.csv" else pd.read_parquet(out)
    chances = [f"probability_{name}" for name in CLASSES]
    usual = ["name", "prediction", "confidence", "novelty"]
    assert [*found] == [*usual, *chances, "zip", "input_name", "topic"]
    assert [*found["name"]] == [f"pool.csv:{row + 2}" for row in range(62, 150)]
    assert {*found["zip"], *found["input_name"]} == {" 007 ", "n"}
    np.testing.assert_allclose(found[chances].astype(float).sum(axis=1), 1, atol=1e-5)
    assert [*found[chances].astype(float).to_numpy().argmax(axis=1)] == [*TOPICS[62:]]
    labels = by_row(ingested(pool, label="topic", labels=out, test_fraction=0), LABEL)
    assert [labels.get(row) for row in range(59, 150)] == [WRONG, None, None, *TRUTH[62:]]


def test_other_data_is_judged_by_its_own_labels_and_found_by_its_identifiers(summary, tmp_path):
    new = pd.DataFrame({"text": TEXTS[:62], "Topic": ["", "-a", "TODO", "NA"] + [""] * 58})
    new.to_csv(data := tmp_path / "pool.csv", index=False)
    assert pretextlab.predict(summary.id, data, tmp_path / "a.csv", only_unlabelled=True) == 61
    new = new.assign(id=[f"{row:03}" for row in range(62)], Topic="'-a")
    new.to_csv(data, index=False)
    pd.DataFrame({"name": ["7"], "prediction": ["'=1+1"]}).to_csv(out := tmp_path / "b.csv")
    labels = by_row(ingested(data, label="Topic", labels=str(out), test_fraction=0), LABEL)
    assert labels == dict.fromkeys(range(62), "-a") | {7: "=1+1"}


def test_a_kept_column_shows_that_the_lines_have_moved(summary, tmp_path):
    POOL[60:].to_csv(data := tmp_path / "new.csv", index=False)
    pretextlab.predict(summary.id, data, out := str(tmp_path / "out.csv"), keep=["text"])
    POOL[60:][::-1].to_csv(data, index=False)
    with pytest.raises(InputError, match=r"`source\.key: text`"):
        ingested(data, label="topic", labels=out)
    labels = by_row(ingested(data, label="topic", labels=out, key="text", test_fraction=0), LABEL)
    assert [labels[row] for row in range(90)] == TRUTH[:59:-1]
    with pytest.raises(InputError, match="no column 'txet' for `--keep`"):
        pretextlab.predict(summary.id, data, tmp_path / "no.csv", keep=["txet"])


def test_a_guess_stands_apart_from_the_label_and_random_rows_have_none(pool, tmp_path):
    lines = read(suggested(pool, 5, tmp_path / "a.csv", "topic"))
    assert [*lines][-3:] == ["topic", "model_guess", "model_confidence"] and not any(lines["topic"])
    assert [*lines["model_guess"]] == [f"'{TRUTH[TEXTS.index(text)]}" for text in lines["text"]]
    assert len(by_row(ingested(pool, label="topic", labels=str(tmp_path / "a.csv")), LABEL)) == 60
    tasks = suggested(pool, 5, tmp_path / "b.json", "topic", at_random=True).read_text()
    assert [*json.loads(tasks)[0]["data"]] == ["source_row_id", "name", "zip", "text"]
    (tmp_path / "b.json").unlink()
    with pytest.raises(InputError, match=r"b\.xml exists"):
        suggested(pool, 5, tmp_path / "b.json", "topic")


def test_lines_that_start_with_their_label_are_corrected(tmp_path):
    (data := tmp_path / "a.txt").write_text("\n".join(map("{} {}".format, TOPICS, TEXTS)))
    sheet = chosen_rows(Table(path=str(data)), [4], marks=[]).with_guesses(pa.array(["7"]), [1])
    assert sheet.rows["label"].to_pylist() == [str(TOPICS[4])]
    write_sheet(sheet, out := tmp_path / "suspects.csv")
    read(out).assign(label="7").to_csv(out, index=False)
    labels = by_row(ingested(data, labels=str(out), test_fraction=0), LABEL)
    assert labels == dict(enumerate(map(str, TOPICS))) | {4: "7"}


def test_numbers_come_back_as_they_were_spelt_and_have_no_probabilities(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=[*"ab"])
    rows["y"] = (rows["a"] + 50 * (rows.index == 7)).round(2).where(rows.index < 40)
    rows.to_csv(data := tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    summary = fitted(data, "y")
    assert summary.suspects[0].row == 7
    dataset = ingested(data, label="y", labels=f"{summary.folder}/suspects.csv", test_fraction=0)
    assert (by_row(dataset, LABEL), changes(dataset)) == (dict(rows["y"].dropna()), [])
    with pytest.raises(InputError, match="no probabilities"):
        pretextlab.predict(summary.id, data, tmp_path / "a.csv", probabilities=True)
    pretextlab.predict(summary.id, data, out := str(tmp_path / "a.csv"), only_unlabelled=True)
    labels = by_row(ingested(data, label="y", labels=out, test_fraction=0), LABEL)
    assert [labels[row] for row in range(40, 60)] == [*map(float, read(out)["prediction"])]


def test_predicted_tags_join_tags_that_are_parted_otherwise(tmp_path):
    texts, tags = tagged_texts(120, ("billing", "login", "late"))
    cells = ["|".join(own) or "none" for own in tags[:80]] + [""] * 40
    pd.DataFrame({"text": texts, "label": cells}).to_csv(data := tmp_path / "a.csv", index=False)
    summary, out = fitted(data, settings=["task=tags"]), str(tmp_path / "out.csv")
    pretextlab.predict(summary.id, data, out, only_unlabelled=True, probabilities=True)
    found = read(out)
    assert [*found][3:] == ["probability_billing", "probability_late", "probability_login"]
    labels = by_row(ingested(data, labels=out, task="tags", test_fraction=0), LABEL)
    assert ["; ".join(labels[row]) or "none" for row in range(80, 120)] == [*found["prediction"]]


def test_images_in_class_folders_are_listed_corrected_and_left_out(tmp_path):
    files = {f"{'dark' if n < 125 else 'light'}/{n}.png": png(n) for n in range(0, 250, 10)}
    photos = pack(tmp_path / "photos", files | {"dark/255.png": png(255)})
    summary = fitted(photos)
    page = load_workbook(f"{summary.folder}/suspects.xlsx").get_sheet_by_index(0).to_python()
    assert page[1][1:5] == ["", "dark/255.png", "dark", "light"]
    (lines := read(f"{summary.folder}/suspects.csv")).loc[0, "label"] = "light"
    lines.to_csv(sheet := tmp_path / "suspects.csv", index=False)
    dataset = ingested_images(photos, tmp_path / "read", labels=[sheet])
    folders = {name: name.split("/")[0] for name in files}
    assert column_of(dataset, LABEL) == folders | {"dark/255.png": "light"}
    assert changes(dataset) == ["1 label was changed by a later file of labels."]

    pack(photos, {"unlabelled/1.png": png(1), "unlabelled/2.png": png(250)})
    pretextlab.predict(summary.id, photos, out := tmp_path / "a.csv", only_unlabelled=True)
    dataset = ingested_images(photos, tmp_path / "again", labels=[out])
    added = {"dark/255.png": "dark", "unlabelled/1.png": "dark", "unlabelled/2.png": "light"}
    assert (len(read(out)), column_of(dataset, LABEL)) == (2, folders | added)

    rows = {"image": [png(0), png(250)], "camera": ["a", "b"], "label": ["dark", None]}
    pq.write_table(pa.table(rows), new := tmp_path / "new.parquet")
    pretextlab.predict(summary.id, new, out, keep=["camera"], only_unlabelled=True)
    assert read(out)[["prediction", "camera"]].to_numpy().tolist() == [["light", "b"]]
