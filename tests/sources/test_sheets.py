"""The loop of labelling: rows go out in a sheet, and come back with labels."""

import csv
import io
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from image_files import ingested as ingested_images
from image_files import pack, png
from table_files import by_row, csv_text, ingested, people, reviews, saved

from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL, NAME, PIXELS
from pretextlab.sources.images.source import Images
from pretextlab.sources.sheets import allowing_no_labels, chosen_rows, write_sheet
from pretextlab.sources.tables import files as table_files
from pretextlab.sources.tables.source import Table
from pretextlab.sources.tables.spreadsheet import plain_cell

TYPED = {7: "Café", 2: "b", 15: "Café"}


def filled(source, typed, out, label=None, separator=",", encoding="utf-8-sig"):
    """As a spreadsheet saves it: sorted, with its own idea of numbers, and one row skipped."""
    source = allowing_no_labels(source)
    write_sheet(chosen_rows(source, [*typed, 0], label), out)
    header, *rows = csv.reader(io.StringIO(out.read_text("utf-8-sig")))
    for row, value in zip(rows, typed.values(), strict=False):
        row[header.index(label or "label")] = value
    rows = [[cell.replace(".25", ",3") for cell in row] for row in sorted(rows)]
    out.write_bytes(csv_text([header, *rows], separator).replace("\n", "\r\n").encode(encoding))
    return str(out)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ([row[1:-1] for row in people()], "data.csv"),
        ([row[:-1] for row in people()], "data.csv"),
        ([row[1:-1] for row in people()[1:]], "data.csv"),
        ([row[:-1] for row in reviews()], "data.csv"),
        ("\n".join(f"What is the {n}th river" for n in range(24)), "data.txt"),
    ],
    ids=["table", "identifier", "no header", "texts", "lines"],
)
@pytest.mark.parametrize("saving", [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_typed_labels_find_their_rows(tmp_path, content, name, saving):
    path = saved(tmp_path, content, name)
    sheet = filled(
        Table(path=str(path), label="topic"), TYPED, tmp_path / "a.csv", "topic", *saving
    )
    dataset, bare = (
        ingested(path, label="topic", labels=sheet, test_fraction=0),
        ingested(path, label=None),
    )
    assert by_row(dataset, LABEL) == TYPED
    assert ["guessed" in said for said in dataset.info.warnings] == [True] * ("cp1252" in saving)
    assert dataset.read("train").drop_columns(LABEL).equals(bare.read("train"))


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_chosen_rows_have_every_cell_as_it_is(tmp_path, form):
    rows = [["id", "text", "size", "label"], *([f"00{n}", " A Text ", "NA", "x"] for n in range(5))]
    path = saved(tmp_path, rows)
    if form == "parquet":
        pq.write_table(pa.table(list(zip(*rows[1:], strict=True)), rows[0]), path)
    chosen = chosen_rows(Table(path=str(path), text="text"), [3, 1]).rows
    assert chosen.drop_columns("source_row_id").to_pylist() == [
        {"id": f"00{n}", "text": " A Text ", "size": "NA", "label": ""} for n in (3, 1)
    ]


def test_a_formula_stays_text_and_its_row_is_still_found(tmp_path):
    rows = [["text", "size"], *([f"=1+{n} is a sum", f"-{n}.5"] for n in range(20))]
    path = saved(tmp_path, rows)
    sheet = filled(Table(path=str(path)), TYPED, tmp_path / "a.csv")
    assert ",'=1+7 is a sum,-7.5," in (tmp_path / "a.csv").read_text("utf-8")
    assert by_row(ingested(path, labels=sheet), LABEL) == TYPED


@pytest.mark.parametrize("label", ["label", 4])
def test_rounds_add_to_the_data_s_own_labels(tmp_path, label):
    path = saved(tmp_path, people())
    source = Table(path=str(path), label=label)
    first = filled(source, {3: "maybe", 7: "no"}, tmp_path / "round1.csv")
    second = filled(source, {11: "yes", 7: "yes", 4: "YES"}, tmp_path / "round2.csv")
    own = {n: row[-1] for n, row in enumerate(people()[1:]) if row[-1]}
    for labels in ([first, second], str(tmp_path / "round*.csv")):
        dataset = ingested(path, label=label, labels=labels)
        assert by_row(dataset, LABEL) == own | {3: "maybe", 7: "yes", 11: "yes"}
        assert "1 label was changed by a later file of labels." in dataset.info.notes


def test_a_file_of_the_user_s_own_adds_to_a_partly_filled_column_and_replaces_a_full_one(tmp_path):
    labels = str(saved(tmp_path, "id,label\np3,maybe\n", "labels.csv"))
    assert len(by_row(ingested(saved(tmp_path, people()), labels=labels), LABEL)) == 19
    full = [[*row[:-1], row[-1] or "no"] for row in people()]
    assert by_row(ingested(saved(tmp_path, full), labels=labels), LABEL) == {3: "maybe"}


def rewritten(sheet, change):
    """`change` takes the sheet as a DataFrame of strings, and returns it."""
    frame = pd.read_csv(sheet, dtype=str, keep_default_na=False, encoding="utf-8-sig")
    change(frame).to_csv(sheet, index=False)


def by_text(dataset):
    texts = by_row(dataset, "text")
    return {texts[row]: label for row, label in by_row(dataset, LABEL).items()}


TEXTS = [f"{'=+-@w'[n % 5]}{(7 * n) % 24} is said, twice" for n in range(24)]
TABLE = [
    [text, f"{n}.50", f"00{n}", n % 2 == 0, f"2024-03-{n + 1:02}", 10**14 + 999 * n]
    for n, text in enumerate(TEXTS)
]
COLUMNS = ["text", "size", "zip", "open", "day", "serial"]
MEANT = {TEXTS[row]: label for row, label in TYPED.items()}


def reformatted(frame):
    return frame.assign(
        size=frame["size"].str.replace(".50", ",5"),
        zip=frame["zip"].astype(int),
        open=frame["open"].str.upper(),
        day=pd.to_datetime(frame["day"]).dt.strftime("%d/%m/%Y"),
        serial=frame["serial"].astype(float).map("{:.5E}".format),
    )


@settings(max_examples=8)
@given(st.permutations(range(30)), st.booleans())
def test_rows_are_found_after_they_were_moved_or_added_to(tmp_path_factory, order, in_pieces):
    folder = tmp_path_factory.mktemp("moved")
    path = saved(folder, [COLUMNS, *TABLE])
    sheet = filled(Table(path=str(path)), TYPED, folder / "a.csv")
    rewritten(sheet, reformatted)
    rows = [
        [*TABLE, *([f"A new text, number {n}", *TABLE[n][1:]] for n in range(6))][n] for n in order
    ]
    for number, some in enumerate([rows[:11], rows[11:]]):
        saved(folder, [COLUMNS, *some], f"parts/{number}.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_files, "PIECE_BYTES", 1 if in_pieces else 10**9)
        dataset = ingested(folder / "parts", labels=sheet, text="text")
    assert by_text(dataset) == MEANT


def test_rows_are_found_after_a_spreadsheet_sorted_and_saved_the_data(tmp_path):
    path = saved(tmp_path, [COLUMNS, *TABLE])
    sheet = filled(Table(path=str(path)), TYPED, tmp_path / "a.csv")
    rewritten(path, lambda frame: reformatted(frame).sort_values("text").assign(new="x"))
    assert by_text(ingested(path, labels=sheet, text="text")) == MEANT


def test_equal_rows_that_moved_keep_a_label_each_and_spare_the_data_s_own(tmp_path):
    rows = [["the same text", "own"], *[["the same text", ""]] * 2]
    others = [[text, ""] for text in TEXTS]
    path = saved(tmp_path, [["text", "label"], *rows, *others])
    sheet = filled(Table(path=str(path)), {1: "a", 2: "b"}, tmp_path / "a.csv")
    dataset = ingested(saved(tmp_path, [["text", "label"], *others, *rows]), labels=sheet)
    assert by_row(dataset, LABEL) == {24: "own", 25: "a", 26: "b"}


def test_a_label_never_lands_on_another_row(tmp_path):
    header, *rows = [row[:-1] for row in reviews()]
    path = saved(tmp_path, [header, *rows])
    sheet = filled(Table(path=str(path)), TYPED, tmp_path / "a.csv")
    dataset = ingested(saved(tmp_path, [header, *rows[:15], *rows[16:]]), labels=sheet)
    assert by_row(dataset, LABEL) == {7: "Café", 2: "b"}
    assert dataset.info.warnings[0].startswith("1 of the 3 labels")
    with pytest.raises(InputError, match="data no longer has"):
        ingested(saved(tmp_path, [header, *rows[16:]]), labels=sheet)


@pytest.mark.parametrize("width", [1, 6])
def test_a_column_that_was_sorted_alone_is_a_question_whose_answers_work(tmp_path, width):
    path = saved(tmp_path, [row[:width] for row in [COLUMNS, *TABLE]])
    sheet = filled(Table(path=str(path)), TYPED, tmp_path / "a.csv")
    before = ingested(path, labels=sheet, mixed=True).info.inputs
    rewritten(sheet, lambda frame: frame.assign(text=np.roll(frame["text"], 1)))
    with pytest.raises(InputError, match=r"`source.key: text`.*`source.key: source_row_id`"):
        ingested(path, labels=sheet)
    assert by_text(ingested(path, labels=sheet, mixed=True, key="source_row_id")) == MEANT
    beside = {TEXTS[0]: "Café", TEXTS[15]: "b", TEXTS[2]: "Café"}
    dataset = ingested(path, labels=sheet, mixed=True, key="text")
    assert (by_text(dataset), dataset.info.inputs) == (beside, before)
    rewritten(sheet, lambda frame: frame[["text", "label"]])
    assert by_text(ingested(path, labels=sheet, text="text")) == beside


def test_a_column_of_numbers_that_was_sorted_alone_can_be_believed_and_stay_an_input(tmp_path):
    path = saved(tmp_path, [row[1:-1] for row in people()])
    sheet = filled(Table(path=str(path)), TYPED, tmp_path / "a.csv")
    rewritten(sheet, lambda frame: frame.assign(age=np.roll(frame["age"], 1)))
    with pytest.raises(InputError, match=r"`source.key: age`.*`source.types"):
        ingested(path, labels=sheet)
    dataset = ingested(path, labels=sheet, key="age", types={"age": "number"})
    assert by_row(dataset, LABEL) == {0: "Café", 15: "b", 2: "Café"}
    assert "age" in dataset.info.inputs


@pytest.mark.parametrize(
    ("shown", "is_other"),
    [
        ("The parcel came late, and the box was torn.", False),
        ("The parcel cam late and th? box", False),
        ("#NAME?", False),
        ("I was charged twice for one order", True),
    ],
)
def test_a_corrected_text_keeps_its_label_and_another_text_is_noticed(tmp_path, shown, is_other):
    path = saved(tmp_path, [["text"], ["The parcel cam late and the box was torn"], *zip(TEXTS)])
    sheet = filled(Table(path=str(path)), {0: "a"}, tmp_path / "a.csv")
    rewritten(sheet, lambda frame: frame.assign(text=shown))
    with pytest.raises(InputError, match="sorted alone") if is_other else nullcontext():
        assert by_row(ingested(path, labels=sheet), LABEL) == {0: "a"}


@pytest.mark.parametrize(
    ("forms", "other"),
    [
        (["1910.5", "1910.50", "1,910.50", "1.910,5", "1\xa0910,5", "$1,910.50"], "1910.6"),
        (["1234", "1234.0", "01234", "1,234", "1.234"], "1235"),
        (["12345678", "12,345,678", "12.345.678"], "12345679"),
        (["2000000", "2,000,000", "2e6"], "2000001"),
        (["0.123456789012", "0,123456789"], "0.1235"),
        (["123456789012345", "1.23457E+14", "1,23457E+14"], "223456789012345"),
        (["True", "TRUE", "1"], "False"),
        (["=A1 is  a cell", "'=A1 is a cell"], "=A2 is a cell"),
    ],
)
def test_a_cell_is_known_in_the_forms_that_spreadsheets_give_it(forms, other):
    assert {plain_cell(form) for form in forms} == {plain_cell(forms[0])} != {plain_cell(other)}


def test_a_sheet_of_release_0_2_is_read(tmp_path):
    rows = "text,size\nan empty box came,3\n=1+1 is a sum,1.50\nthe fee is wrong,\n"
    written = (
        "\ufeffsource_row_id,text,size,label\r\n"
        "r2-8fee483320,the fee is wrong,,fee\r\n"
        "r1-b650be6e1d,'=1+1 is a sum,1.50,sum\r\n"
    )
    dataset = ingested(saved(tmp_path, rows), labels=str(saved(tmp_path, written, "a.csv")))
    assert by_row(dataset, LABEL) == {1: "sum", 2: "fee"}


def test_a_sheet_is_utf_8_whatever_the_data_is(tmp_path):
    rows = [["text"], *([f"Очень хороший фильм {n}"] for n in range(20))]
    path = saved(tmp_path, csv_text(rows).encode("cp1251"))
    sheet = filled(Table(path=str(path), encoding="cp1251"), {1: "да"}, tmp_path / "a.csv")
    assert by_row(ingested(path, labels=sheet, encoding="cp1251"), LABEL) == {1: "да"}


FLAT = {f"{n:02}.png": png(n) for n in range(20)}
SORTED = {f"{'b' if n < 2 else 'unlabelled'}/{n:02}.png": png(n) for n in range(20)}
LISTED = "file,topic,size\n" + "".join(f"{n:02}.png,{'b' * (n < 2)},3\n" for n in range(20))


@pytest.mark.parametrize(
    ("files", "path", "own"),
    [
        (FLAT, "in", {}),
        (FLAT, "in.zip", {}),
        (SORTED, "in", {0: "b", 1: "b"}),
        (
            {n.replace("unlabelled", "no_label"): it for n, it in SORTED.items()},
            "in",
            {0: "b", 1: "b"},
        ),
        (FLAT | {"labels.csv": LISTED}, "in", {0: "b", 1: "b"}),
        (FLAT | {"labels.csv": LISTED}, "in/labels.csv", {0: "b", 1: "b"}),
    ],
)
def test_typed_labels_find_their_images(tmp_path, files, path, own):
    pack(tmp_path / path.split("/")[0], files)
    source = Images(path=tmp_path / path, label="topic")
    sheets = [
        filled(source, typed, tmp_path / f"{n}.csv", "topic", ";", "cp1252")
        for n, typed in enumerate([TYPED, {9: "b"}])
    ]
    dataset = ingested_images(source.path, tmp_path / "out", label="topic", labels=sheets)
    assert by_row(dataset, LABEL) == own | TYPED | {9: "b"}
    shown = chosen_rows(allowing_no_labels(source), [7]).rows["path"].to_pylist()
    assert shown == [by_row(dataset, NAME)[7]]


def test_a_sheet_among_the_images_is_found_after_more_were_added(tmp_path):
    folder = pack(tmp_path / "in", FLAT)
    filled(Images(path=folder), TYPED, folder / "todo.csv")
    dataset = ingested_images(pack(folder, {"0.png": png()}), tmp_path / "out")
    assert by_row(dataset, LABEL) == {row + 1: label for row, label in TYPED.items()}


def test_images_in_parquet_are_written_out_to_be_looked_at(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"image": [*FLAT.values()], "label": ["b"] + [None] * 19}), path)
    sheet = filled(Images(path=path), {7: "c"}, tmp_path / "todo.csv")
    *_, row = csv.DictReader(io.StringIO((tmp_path / "todo.csv").read_text("utf-8")))
    assert (tmp_path / row["image"]).read_bytes() == png(7)
    assert by_row(ingested_images(path, tmp_path / "out", labels=sheet), LABEL) == {0: "b", 7: "c"}


@pytest.mark.parametrize("form", ["folder", "parquet"])
def test_images_that_moved_are_found_and_names_sorted_alone_are_a_question(tmp_path, form):
    def stored(images):
        if form == "folder":
            return pack(tmp_path / "in", images)
        pq.write_table(pa.table({"image": [*images.values()]}), tmp_path / "a.parquet")
        return tmp_path / "a.parquet"

    def read(**settings):
        dataset = ingested_images(path, tmp_path / "out", labels=sheet, test_fraction=0, **settings)
        shades = by_row(dataset, PIXELS)
        return {shades[row][0]: label for row, label in by_row(dataset, LABEL).items()}

    sheet = filled(Images(path=stored(FLAT)), TYPED, tmp_path / "todo.csv")
    path, column = stored({"0.png": png(99)} | FLAT), "path" if form == "folder" else "image"
    assert read() == TYPED
    rewritten(sheet, lambda frame: frame.assign(**{column: np.roll(frame[column], 1)}))
    with pytest.raises(InputError, match=f"`source.key: {column}`.*`source.key: source_row_id`"):
        read()
    assert read(key="source_row_id") == TYPED
    assert read(key=column) == {0: "Café", 15: "b", 2: "Café"}


def test_a_sheet_that_shows_an_image_from_outside_it_is_a_question(tmp_path):
    folder = pack(tmp_path / "in", FLAT)
    sheet = filled(Images(path=folder), {7: "a", 2: "b"}, tmp_path / "todo.csv")
    rewritten(sheet, lambda frame: frame.replace({"07.png": "11.png"}))
    with pytest.raises(InputError, match=r"which has '07\.png'"):
        ingested_images(folder, tmp_path / "out", labels=sheet)
    dataset = ingested_images(folder, tmp_path / "out", labels=sheet, key="path")
    assert by_row(dataset, LABEL) == {11: "a", 2: "b"}


def test_the_label_of_a_deleted_image_never_lands_on_its_namesake(tmp_path):
    folder = pack(tmp_path / "in", FLAT | {"unlabelled/07.png": png()})
    sheet = filled(Images(path=folder), {20: "a", 2: "b"}, tmp_path / "todo.csv")
    (folder / "unlabelled/07.png").unlink()
    dataset = ingested_images(folder, tmp_path / "out", labels=sheet)
    assert by_row(dataset, LABEL) == {2: "b"}
    assert dataset.info.warnings[0].startswith("1 of the 2 labels")
