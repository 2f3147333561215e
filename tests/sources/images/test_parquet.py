import base64
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from image_files import ingested, pack, png
from PIL import Image
from table_files import by_row

from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL, NAME, PIXELS, ROW, DatasetInfo
from pretextlab.sources.images.ingest import is_image_source
from pretextlab.sources.images.new_images import read_new_images
from pretextlab.sources.images.objects import image_rows

IMAGES = [png(n) for n in range(20)]
LABELS = ["ab"[n % 2] for n in range(20)]
SPLIT = ["test"] * 6 + ["train"] * 14
INFO = DatasetInfo("image", {PIXELS: "image"}, "", image_shape=[4, 4, 1])


def written(path, **columns):
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=7)
    return path


def structs(path):
    return [{"bytes": image, "path": path(n)} for n, image in enumerate(IMAGES)]


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ({"image": IMAGES}, lambda n: f"a.parquet:{n + 1}"),
        ({"hash": [b"\xff"] * 20, "image": IMAGES, "id": range(50, 70)}, lambda n: str(50 + n)),
        ({"img": structs(lambda n: None), "width": [4] * 20}, lambda n: f"a.parquet:{n + 1}"),
        ({"img": structs(lambda n: f"{n}.png")}, lambda n: f"{n}.png"),
        ({"img": structs(lambda n: f"{n % 19}.png")}, lambda n: f"a.parquet:{n + 1}"),
    ],
)
def test_images_in_parquet_are_read_and_named_as_new_ones_are(tmp_path, columns, name):
    path = written(tmp_path / "a.parquet", label=LABELS, **columns)
    assert is_image_source(path)
    dataset = ingested(path, tmp_path / "out")
    assert by_row(dataset, PIXELS) == {n: bytes([n] * 16) for n in range(20)}
    assert by_row(dataset, LABEL) == dict(enumerate(LABELS))
    assert by_row(dataset, NAME) == {n: name(n) for n in range(20)}
    assert pa.concat_tables(read_new_images(path, dataset.info)).to_pylist() == [
        {NAME: name(n), PIXELS: bytes([n] * 16)} for n in range(20)
    ]


def test_other_bytes_are_no_images(tmp_path):
    assert not is_image_source(written(tmp_path / "a.parquet", hash=[b"\xff\xd8"], x=[1]))


@pytest.mark.parametrize(
    ("column", "options", "counts"),
    [
        ("split", {}, (14, 6)),
        ("part", {"split": "part"}, (14, 6)),
        ("part", {}, (16, 4)),
        ("split", {"test_fraction": 0}, (20, 0)),
        ("split", {"test_fraction": 0, "split": "split"}, (14, 6)),
        ("split", {"task": "none"}, (14, 0)),
    ],
)
def test_the_split(tmp_path, column, options, counts):
    path = written(tmp_path / "a.parquet", image=IMAGES, label=LABELS, **{column: SPLIT})
    dataset = ingested(path, tmp_path / "out", **options)
    assert (dataset.count("train"), dataset.count("test")) == counts
    assert dataset.info.drawn_split == (counts[0] != 14)
    assert counts[0] != 14 or min(dataset.read("train")[ROW].to_pylist()) == 6


@pytest.mark.parametrize("path", ["set", "set/*.parquet"])
def test_several_files_of_which_one_has_no_labels(tmp_path, path):
    written(tmp_path / "set/a.parquet", image=IMAGES[:12])
    written(tmp_path / "set/b.parquet", label=LABELS[12:], image=IMAGES[12:])
    assert is_image_source(tmp_path / path)
    dataset = ingested(tmp_path / path, tmp_path / "out")
    assert by_row(dataset, LABEL) == {n: LABELS[n] for n in range(12, 20)}


def test_a_column_of_images_can_be_chosen(tmp_path):
    path = written(tmp_path / "a.parquet", mask=IMAGES[::-1], photo=IMAGES, label=LABELS)
    dataset = ingested(path, tmp_path / "out", image="photo")
    assert by_row(dataset, PIXELS)[3] == bytes([3] * 16)
    assert next(read_new_images(path, dataset.info))[PIXELS][3].as_py() == bytes([3] * 16)
    with pytest.raises(InputError, match="'label' holds no images"):
        ingested(path, tmp_path / "other", image="label")


def test_an_unreadable_image_is_reported_and_a_new_one_keeps_its_row(tmp_path, caplog):
    path = written(tmp_path / "a.parquet", image=[None, b"junk", *IMAGES[2:]])
    dataset = ingested(path, tmp_path / "out")
    assert sorted(by_row(dataset, NAME)) == list(range(2, 20))
    assert "'a.parquet:1' (empty), 'a.parquet:2'" in dataset.info.warnings[0]
    assert sum(map(len, read_new_images(path, dataset.info))) == 20
    assert "2 unreadable images" in caplog.text


def test_with_no_test_images_the_order_does_not_depend_on_labels(tmp_path):
    folder = pack(tmp_path / "in", {f"train/{c}/{n}.png": png(n) for n, c in enumerate(LABELS)})
    pack(folder, {"test/a/9.png": png()})
    labelled = ingested(folder, tmp_path / "a", test_fraction=0)
    bare = ingested(folder, tmp_path / "b", task="none")
    assert labelled.read("train").drop_columns(LABEL).equals(bare.read("train"))


def test_every_form_of_an_image_in_memory(tmp_path):
    path = pack(tmp_path, {"a.png": png(9)}) / "a.png"
    opened = Image.open(io.BytesIO(png(9)))
    forms = [path, str(path), png(9), opened, np.asarray(opened), {"bytes": png(9), "path": None}]
    for data in (forms, pd.DataFrame({"n": range(6), "image": forms}), {"photo": forms}):
        assert image_rows(data, INFO)[PIXELS].to_pylist() == [bytes([9] * 16)] * 6


def test_a_request_gives_base64_and_never_a_path(tmp_path):
    path = pack(tmp_path, {"a.png": png(9)}) / "a.png"
    text = base64.encodebytes(png(9)).decode()
    forms = [text, f"data:image/png;base64,{text}", png(9), {"bytes": text, "path": str(path)}]
    assert image_rows(forms, INFO, from_request=True)[PIXELS].to_pylist() == [bytes([9] * 16)] * 4
    some = image_rows([str(path), text], INFO, from_request=True)
    assert some[PIXELS].to_pylist() == [None, bytes([9] * 16)]
    for named in (path, str(path), {"bytes": None, "path": str(path)}, {"bytes": str(path)}):
        with pytest.raises(InputError, match="not an image file in base64"):
            image_rows([named], INFO, from_request=True)
