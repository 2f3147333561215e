import io
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from image_files import pack, png
from PIL import Image
from table_files import by_row

from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL, PIXELS, Dataset
from pretextlab.sources.images.ingest import ingest_images
from pretextlab.sources.images.source import Images
from pretextlab.sources.in_memory import spelt_labels, stored_source
from pretextlab.sources.new_data import rows_of_objects
from pretextlab.sources.tables.ingest import ingest_table
from pretextlab.sources.tables.source import Table

_folders = itertools.count()


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))

    def read(*arguments, **options):
        source = stored_source(*arguments, **options) | {"test_fraction": 0}
        folder = tmp_path / str(next(_folders))
        if source["kind"] == "images":
            ingest_images(Images(**source, size=4, color="grey"), folder, 0)
        else:
            ingest_table(Table(**source), folder, 0)
        return Dataset(folder)

    return read


def inputs(dataset):
    return dataset.read("train", list(dataset.info.inputs))


@settings(max_examples=25)
@given(
    arrays(
        st.sampled_from([np.float64, np.float32, np.float16, np.int32, np.uint8, bool]),
        array_shapes(min_dims=2, max_dims=2),
        elements={"allow_nan": False, "allow_infinity": False},
    )
)
def test_numbers_survive_exactly(read, values):
    dataset = read(values)
    assert np.array_equal(np.column_stack(inputs(dataset).columns), values.astype(float))
    assert rows_of_objects(values, dataset.info).equals(inputs(dataset))


def test_every_column_of_an_array_is_an_input(read):
    values = np.column_stack([np.arange(30), np.full(30, np.nan), np.ones(30)])
    assert read(values).info.inputs == dict.fromkeys("012", "number")
    assert read(values[:, :1].tolist()).info.inputs == {"0": "number"}


@pytest.mark.parametrize("form", [list, np.array, pd.Series, iter])
@pytest.mark.parametrize("texts", [["1", "2.50", "NA"], ["red", "blue", "red"], ["a.png", "b"]])
def test_texts_are_always_text(read, form, texts):
    dataset = read(form(texts))
    assert (dataset.info.inputs, inputs(dataset)["text"].to_pylist()) == ({"text": "text"}, texts)


def test_a_frame_is_read_as_its_file_would_be_and_new_rows_alike(read):
    frame = pd.DataFrame(
        {
            "id": [f"p{n}" for n in range(24)],
            " size ": np.float32(np.arange(24) / 7),
            3: pd.array([1, None, 5] * 8),
            "zone": pd.Categorical([10, 20, None] * 8),
            "mixed": ["a", 1, None] * 8,
            "open": [True, False] * 12,
        },
        index=range(100, 124),
    )
    dataset = read(frame, ["x"] + [None] * 23)
    numbers, categories = ["size", "3"], ["zone", "mixed", "open"]
    assert dataset.info.inputs == dict.fromkeys(numbers, "number") | dict.fromkeys(
        categories, "category"
    )
    for new in (frame, frame.to_numpy(), frame.to_dict("records")):
        assert rows_of_objects(new, dataset.info).equals(inputs(dataset))
    assert by_row(read(frame.assign(label=["u", None] * 12)), LABEL).keys() == {*range(0, 24, 2)}


def test_a_frame_keeps_its_categories_dates_and_durations(read):
    order = np.random.default_rng(0).permutation(24)
    frame = pd.DataFrame(
        {
            "zip": pd.Categorical(["01234", "02139"] * 12),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(order % 2, "D"),
            "wait": pd.to_timedelta(order, "min"),
        }
    )
    dataset = read(frame)
    assert [column.kind for column in dataset.info.schema] == ["category", "date", "duration"]
    assert inputs(dataset)["wait"].to_pylist() == list(60 * order)
    assert rows_of_objects(frame, dataset.info).equals(inputs(dataset))


@pytest.mark.parametrize(
    ("labels", "stored"),
    [
        (["NA", None, "na", np.nan], {0: "NA", 2: "na"}),
        (np.array([1, np.nan, -1, 1]), {0: "1", 2: "-1", 3: "1"}),
        (pd.Series([True, pd.NA, False, None], index=[3, 2, 1, 0]), {0: "True", 2: "False"}),
        (pd.Categorical(["x", None, None, None]), {0: "x"}),
    ],
)
def test_classes_are_stored_as_they_are_spelt(read, labels, stored):
    assert by_row(read(np.eye(4), labels, "classes"), LABEL) == stored
    assert spelt_labels(labels) == [stored.get(row) for row in range(4)]


def test_numeric_labels_survive_exactly(read):
    labels = [1.234, None, 1 / 3, 2e22]
    assert by_row(read(np.eye(4), labels, "numbers"), LABEL) == {0: 1.234, 2: 1 / 3, 3: 2e22}


def test_the_file_is_named_by_the_data_and_not_by_its_labels(read):
    values = np.eye(4)
    paths = {stored_source(values.copy(), y)["path"] for y in (None, [None] * 4, [1, 2, 1, 2])}
    assert len(paths) == 1
    assert stored_source(2 * values)["path"] not in paths
    assert len(list(Path(paths.pop()).parents[1].iterdir())) == 3


@pytest.mark.parametrize("form", ["paths", "bytes", "pillow", "arrays", "stack", "frame"])
def test_images_in_any_form(read, tmp_path, form):
    files = {f"{n}.png": png(5 * n) for n in range(6)}
    opened = [Image.open(io.BytesIO(content)) for content in files.values()]
    data = {
        "paths": [str(pack(tmp_path / "in", files) / name) for name in files],
        "bytes": list(files.values()),
        "pillow": [image.convert("CMYK") for image in opened],
        "arrays": [np.asarray(image) / 255 for image in opened],
        "stack": np.stack(opened),
        "frame": pd.DataFrame({"size": 3, "photo": list(files.values())}),
    }[form]
    dataset = read(data, ["a", None, "b", None, None, "a"])
    pixels = [bytes([5 * n] * 16) for n in range(6)]
    assert by_row(dataset, PIXELS) == dict(enumerate(pixels))
    assert by_row(dataset, LABEL) == {0: "a", 2: "b", 5: "a"}
    assert rows_of_objects(data, dataset.info)[PIXELS].to_pylist() == pixels


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(3), [1, 2]), "2 labels for 3 rows"),
        ((np.eye(3), np.eye(3)), "one label for each row"),
        (([],), "no rows"),
        ((np.zeros((3, 0)),), "no rows or no columns"),
        ((np.arange(3.0),), "Reshape your data"),
        (([[1, 2], [3]],), "rows of one length"),
        (("a text",), "is one str"),
        (([png(), None],), "Image 1"),
    ],
)
def test_bad_data_gets_one_clear_message(read, arguments, message):
    with pytest.raises(InputError, match=message):
        read(*arguments)
