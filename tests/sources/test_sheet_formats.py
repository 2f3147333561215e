"""A sheet in each format: its text stays text, and its labels come back, also from the tools."""

import base64
import io
import json
import shutil
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from image_files import ingested as ingested_images
from image_files import pack, png
from PIL import Image
from python_calamine import load_workbook
from table_files import by_row, ingested, saved

from pretextlab.sources.dataset import LABEL
from pretextlab.sources.images.source import Images
from pretextlab.sources.sheets import chosen_rows, write_sheet
from pretextlab.sources.tables.source import Table

ODD = ["=1+1", "@x", "-a", "+b", "<script>", "$text", "_x000D_", "a\x01b", "<r>&</r>", "http://a.b"]
TEXTS = [*ODD, "word " * 8000, *(f"a plain text, number {n}" for n in range(13))]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rows = [["the text", "topic"], *([text, ""] for text in TEXTS)]
    return saved(tmp_path_factory.mktemp("data"), rows)


def sheet_of(data, labels, classes=ODD):
    sheet = chosen_rows(Table(path=str(data), label="topic"), range(len(labels)))
    rows = sheet.rows.set_column(2, "topic", pa.array(labels))
    sheet = replace(sheet, rows=rows, classes=classes, inputs={"the text": "text"})
    return sheet.with_guesses(pa.array(["guess"] * len(labels)), [0.5] * len(labels))


def labels_from(data, file, **more):
    named = {"label": "topic", "text": "the text", "task": "classes", "check_spelling": False}
    return by_row(ingested(data, labels=str(file), test_fraction=0, **named | more), LABEL)


@settings(max_examples=3)
@given(st.lists(st.sampled_from([*ODD, ""]), min_size=12, max_size=12).filter(any))
@example([*ODD, "long", ""])
def test_what_is_written_is_read_back(data, labels):
    for suffix in (".csv", ".xlsx", ".parquet"):
        write_sheet(sheet_of(data, labels), out := data.with_name(f"sheet{suffix}"))
        assert labels_from(data, out) == {row: it for row, it in enumerate(labels) if it}


def test_a_workbook_holds_only_text_and_offers_500_classes(data, tmp_path):
    classes = [*ODD, *(f"class number {n}" for n in range(490))]
    write_sheet(sheet_of(data, ["a"] * 11, classes), out := tmp_path / "a.xlsx")
    rows, listed = (load_workbook(out).get_sheet_by_index(at).to_python() for at in (0, 1))
    assert [row[1].strip() for row in rows[1:11]] == ODD and len(rows[11][1]) <= 32_767
    assert [name.strip() for (name,) in listed] == classes
    page = zipfile.ZipFile(out).read("xl/worksheets/sheet1.xml").decode()
    assert "classes!$A$1:$A$500" in page and "showErrorMessage" not in page
    assert "<f>" not in page and "hyperlink" not in page
    dataset = ingested(data, label="topic", text="the text", labels=str(out))
    assert not [text for text in dataset.info.warnings if "Sheets left out" in text]


def exported(tasks, answers):
    """As Label Studio exports its tasks with these choices."""
    results = [[{"from_name": "topic", "value": {"choices": it}}] for it in answers]
    tasks = zip(json.loads(tasks.read_text()), results, strict=False)
    return json.dumps([task | {"annotations": [{"result": result}]} for task, result in tasks])


def test_label_studio_gets_every_class_as_it_is_and_no_answer(data, tmp_path):
    write_sheet(sheet_of(data, [""] * 11), out := tmp_path / "a.json")
    tasks, config = json.loads(out.read_text()), ElementTree.parse(tmp_path / "a.xml")
    assert {key for task in tasks for key in task} == {"data"}
    variable = config.find("Text").get("value").removeprefix("$")
    assert [task["data"][variable] for task in tasks] == TEXTS[:11]
    choices = [it.attrib for it in config.iter("Choice")] + tasks[0]["data"]["more_classes"]
    assert sorted(it.get("alias", it["value"]) for it in choices) == sorted(ODD)
    assert not any("$" in it["value"] for it in choices)
    assert LABEL not in ingested(data, label="topic", labels=str(out)).schema.names
    export = saved(tmp_path, exported(out, [[it] for it in ODD]), "export.json")
    assert labels_from(data, export) == dict(enumerate(ODD))
    export = saved(tmp_path, exported(out, [["a", "b"], ["no tag"], []]), "export.json")
    assert labels_from(data, export, task="tags") == {0: ["a", "b"], 1: []}


def test_doccano_gets_a_text_and_no_label(data, tmp_path):
    write_sheet(sheet_of(data, [""] * 10), out := tmp_path / "a.jsonl")
    lines = [json.loads(line) for line in out.read_text().splitlines()]
    assert [(it["text"], it["label"], it["model_guess"]) for it in lines] == [
        (text, [], "guess") for text in ODD
    ]
    done = [it | {"id": 9, "label": [it["text"]], "Comments": []} for it in lines[:4]] + lines[4:]
    export = saved(tmp_path, "\n".join(map(json.dumps, done)), "export.jsonl")
    assert labels_from(data, export) == dict(enumerate(ODD[:4]))


@pytest.fixture
def photos(tmp_path):
    return pack(tmp_path / "photos", {f"{n:03}.png": png(n) for n in range(0, 240, 30)})


def shade_of(encoded):
    return round(Image.open(io.BytesIO(encoded)).convert("L").getpixel((2, 2)) / 30)


def test_label_studio_gets_the_images_themselves(photos, tmp_path):
    sheet = chosen_rows(Images(path=photos), [5, 2], "topic", preview_side=64)
    write_sheet(sheet, out := tmp_path / "a.json")
    shown = [task["data"]["image"].split(",") for task in json.loads(out.read_text())]
    assert [shade_of(base64.b64decode(image)) for _, image in shown] == [5, 2]
    export = saved(tmp_path, exported(out, [["a"], ["b"]]), "export.json")
    assert by_row(ingested_images(photos, tmp_path / "read", labels=[export]), LABEL) == {
        5: "a",
        2: "b",
    }


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_sheets_survive_being_sorted_by_libreoffice(data, photos, tmp_path):
    labels = [*ODD, "long"]
    files = [tmp_path / name for name in ("a.csv", "a.xlsx", "photos.xlsx")]
    for file in files[:2]:
        write_sheet(sheet_of(data, labels), file)
    write_sheet(chosen_rows(Images(path=photos), [5, 2, 7, 0], preview_side=128), files[2])
    script = Path(__file__).parents[1] / "support" / "libreoffice_sort.py"
    done = subprocess.run(["/usr/bin/python3", script, *files], capture_output=True, timeout=120)
    if b"No module named 'uno'" in done.stderr:
        pytest.skip("needs python3-uno")
    assert done.returncode == 0, done.stderr
    for file in files[:2]:
        assert labels_from(data, file) == dict(enumerate(labels))
    paths = [row[2] for row in load_workbook(files[2]).get_sheet_by_index(0).to_python()[1:]]
    assert paths == ["210.png", "150.png", "060.png", "000.png"]
    book, shades = zipfile.ZipFile(files[2]), {}
    links = ElementTree.fromstring(book.read("xl/drawings/_rels/drawing1.xml.rels"))
    media = {it.get("Id"): it.get("Target").replace("..", "xl") for it in links}
    for anchor in ElementTree.fromstring(book.read("xl/drawings/drawing1.xml")):
        (link,) = anchor.find(".//{*}blip").attrib.values()
        shades[int(anchor.findtext("{*}from/{*}row"))] = shade_of(book.read(media[link]))
    assert shades == {1: 7, 2: 5, 3: 2, 4: 0}
