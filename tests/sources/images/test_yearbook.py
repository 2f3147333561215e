from pathlib import Path

import pytest
from image_files import column_of, ingested, pack, png

from pretextlab.errors import InputError
from pretextlab.sources.dataset import GROUP, LABEL, PIXELS, SECOND_LABEL
from pretextlab.sources.images.files import Files
from pretextlab.sources.images.labels import read_labels
from pretextlab.sources.images.source import Yearbook
from pretextlab.sources.images.split import split_images
from pretextlab.sources.images.table import image_table
from pretextlab.spec.loading import load_spec

BOOKS = {
    f"faces/{gender}/{year}_Ohio_Some-City_Some-School_{ending}.png": png()
    for year in range(1950, 1960)
    for gender, ending in (("F", "1-2"), ("M", "f-8-6"), ("M", "out-Page-1.png-2"))
}


@pytest.fixture(scope="module")
def real_names(real_data):
    """The authors' lists, and every path in them."""
    lists = {
        side: sorted(real_data.glob(f"yearbook/splits/*/{side}.txt")) for side in ("train", "test")
    }
    folder = {"men": "M", "women": "F"}
    names = [
        f"faces/{folder[path.parent.name]}/{name}"
        for path in lists["train"] + lists["test"]
        for name in path.read_text().split()
    ]
    return lists, sorted(names)


def split_of_names(names, **settings):
    """The rows on each side, the labels and the warnings, without any image being read."""
    images = image_table(Files(Path(), names, [], read=None), Yearbook(path=Path(), **settings))
    labels = read_labels(images)
    return split_images(images, labels, 0).rows, labels.values, images.warnings


def test_year_and_gender_come_from_the_path(tmp_path):
    extras = {"faces/test_F.txt": "F/x.png 1", "faces/cover.png": png()}
    dataset = ingested(pack(tmp_path / "a.tar.gz", BOOKS | extras), tmp_path / "out", Yearbook)
    assert dataset.info.title == "Yearbook"
    assert column_of(dataset, LABEL) == {name: float(name[8:12]) for name in BOOKS}
    assert column_of(dataset, SECOND_LABEL) == {name: name[6] for name in BOOKS}
    train, test = (set(dataset.read(side)[GROUP].to_pylist()) for side in ("train", "test"))
    assert (len(train), len(test), train & test) == (8, 2, set())
    assert "cover.png" in dataset.info.warnings[0]


def test_list_files_give_the_split(tmp_path):
    first, second, *_ = BOOKS
    lists = pack(
        tmp_path / "lists", {"test.txt": f"{first[6:]} 45\r\n\r\ngone.png\r\n", "both.txt": first}
    )
    source, test = pack(tmp_path / "in", BOOKS), [lists / "test.txt"]
    dataset = ingested(source, tmp_path / "out", Yearbook, test_lists=test)
    assert list(column_of(dataset, LABEL, ["test"])) == [first]
    assert second in column_of(dataset, LABEL, ["train"])
    lost, shared = dataset.info.warnings
    assert "'gone.png'" in lost
    assert "on both sides" in shared
    with pytest.raises(InputError, match="List each image on one side"):
        ingested(
            source, tmp_path / "no", Yearbook, test_lists=test, train_lists=[lists / "both.txt"]
        )


def test_portraits_that_stand_in_are_not_called_yearbook(tmp_path):
    rows = [f"{n}.png,{1900 + n},{'FM'[n % 2]},x" for n in range(10)]
    images = {f"{n}.png": png() for n in range(10)}
    table = {"labels.csv": "\n".join(["path,born,gender,party", *rows])}
    dataset = ingested(pack(tmp_path / "faces.zip", images | table), tmp_path / "out", Yearbook)
    assert dataset.info.label_names == {LABEL: "born", SECOND_LABEL: "gender"}
    assert column_of(dataset, LABEL)["3.png"] == 1903.0
    assert "yearbook" not in str(dataset.info).lower()
    with pytest.raises(InputError, match="not named as Yearbook's are"):
        ingested(pack(tmp_path / "bare.zip", images), tmp_path / "no", Yearbook)


def test_the_scale_follows_the_hardware_and_the_small_one_says_so(monkeypatch):
    monkeypatch.setattr("pretextlab.spec.loading.has_workstation_gpu", iter([True, False]).__next__)
    paper, small = load_spec("yearbook"), load_spec("yearbook")
    assert (paper.learner.size, paper.source.size, paper.note) == ("reference", 128, None)
    assert "small scale" in small.note
    assert paper.methods.keys() == small.methods.keys()


def test_every_real_name_is_read_and_no_yearbook_is_on_both_sides(real_names):
    sides, labels, _ = split_of_names(real_names[1])
    years, books = labels[LABEL].drop_null().to_pylist(), labels[GROUP].to_pylist()
    assert (len(years), min(years), max(years)) == (37270, 1905, 2013)
    assert not {books[row] for row in sides["train"]} & {books[row] for row in sides["test"]}
    assert len(sides["test"]) == pytest.approx(0.2 * 37270, rel=0.02)


def test_the_authors_lists_give_their_split(real_names):
    lists, names = real_names
    sides, _, warnings = split_of_names(names, train_lists=lists["train"], test_lists=lists["test"])
    assert (len(sides["train"]), len(sides["test"])) == (15370 + 13184, 4227 + 4489)
    assert warnings == []


def test_the_real_images_are_read(real_data, real_names, tmp_path):
    samples = sorted(real_data.glob("yearbook/sample/*.png"))
    files = dict(zip(real_names[1][::6300], (path.read_bytes() for path in samples), strict=True))
    source = pack(tmp_path / "a.tar.gz", files)
    dataset = ingested(source, tmp_path / "out", Yearbook, size=128, color="rgb")
    images = column_of(dataset, PIXELS).values()
    assert len(set(images)) == 6
    assert all(len(each) == 128 * 128 * 3 and each[::3] == each[1::3] for each in images)
