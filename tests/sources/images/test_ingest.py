import tracemalloc

import pytest
from image_files import column_of, ingested, pack, png

from pretextlab.errors import InputError
from pretextlab.execution.threads import at_most
from pretextlab.sources.dataset import GROUP, LABEL, NAME, PIXELS, ROW
from pretextlab.sources.images import decode
from pretextlab.sources.images.ingest import input_files, is_image_source
from pretextlab.sources.images.new_images import read_new_images
from pretextlab.sources.images.source import Images

PETS = {f"pets/{'cat' if n % 2 else 'dog'}/{n}.png": png(n) for n in range(20)}
LITTER = {"pets/.DS_Store": b"\0", "__MACOSX/pets/cat/1.png": b"\0", "pets/cat/._1.png": b"\0"}
FLAT = {f"set/img/{n}.png": png(n) for n in range(10)}
FORMS = ["folder", "a.zip", "a.tar", "a.tar.gz"]


@pytest.fixture
def read(tmp_path):
    return lambda files, form="a.zip", **options: ingested(
        pack(tmp_path / form, files), tmp_path / "out", **options
    )


def with_table(header, row, name="set/labels.csv"):
    rows = (row.format(n=n, parity="ab"[n % 2], half=n // 2) for n in range(10))
    return FLAT | {name: "\n".join(filter(None, [header, *rows]))}


@pytest.mark.parametrize("form", FORMS)
def test_class_folders_are_read_from_any_container(read, tmp_path, form):
    dataset = read(PETS | LITTER, form)
    assert column_of(dataset, LABEL) == {name: name.split("/")[1] for name in PETS}
    assert column_of(dataset, PIXELS) == {name: bytes([n] * 16) for n, name in enumerate(PETS)}
    assert (dataset.count("train"), dataset.count("test")) == (16, 4)
    assert dataset.info.warnings == []
    assert is_image_source(tmp_path / form)


def test_the_split_and_order_follow_from_the_names_and_the_seed(tmp_path):
    def rows(form, files, seed):
        return ingested(pack(tmp_path / form, files), tmp_path / f"{form}-out", seed=seed).read(
            "train"
        )

    assert rows("a", PETS, 0).equals(rows("b.tar", dict(reversed(PETS.items())), 0))
    assert not rows("a", PETS, 0).equals(rows("c", PETS, 1))


def test_train_and_test_folders_give_the_split(read):
    files = {
        f"{s}/{c}/{n}.png": png() for s in ("train", "val", "test") for c in "ab" for n in "12"
    }
    dataset = read(files | {"unlabelled/1.png": png()})
    assert column_of(dataset, LABEL, ["test"]) == {n: n[5] for n in files if n.startswith("test")}
    assert column_of(dataset, LABEL, ["train"])["unlabelled/1.png"] is None
    assert column_of(dataset, LABEL, ["validation"]) == {n: n[4] for n in files if n[0] == "v"}


def test_test_images_are_not_drawn_from_a_validation_folder(read):
    dataset = read(
        {f"{s}/{c}/{n}.png": png() for s in ("train", "dev") for c in "ab" for n in "12"}
    )
    assert {name[:3] for name in column_of(dataset, LABEL, ["validation"])} == {"dev"}
    assert dataset.count("validation") == dataset.count("train") + dataset.count("test") == 4


@pytest.mark.parametrize(("files", "options"), [(FLAT, {}), (PETS, {"task": "none"})])
def test_images_without_labels_all_train(read, files, options):
    dataset = read(files, **options)
    assert dataset.schema.names == [NAME, PIXELS, ROW]
    assert (dataset.count("train"), dataset.count("test")) == (len(files), 0)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("file,kind", "img/{n}.png,{parity}"),
        ("file;kind", "img\\{n}.PNG;{parity}"),
        ("id,label,other", "{n},{parity},x"),
        (",file,label", "{half},{n}.png,{parity}"),
        ("file,kind", "C:\\old\\set\\img\\{n}.png,{parity}"),
        ("", "./set/img/{n}.png\t{parity}"),
    ],
)
def test_a_table_may_name_its_images_in_many_ways(read, header, row):
    dataset = read(with_table(header, row))
    assert column_of(dataset, LABEL) == {name: "ab"[n % 2] for n, name in enumerate(FLAT)}


def test_a_table_as_the_path_takes_only_its_own_images(tmp_path):
    folder = pack(
        tmp_path / "in", with_table("file,age", "img/{n}.png,{n}.5") | {"set/logo.png": png()}
    )
    table = folder / "set/labels.csv"
    labels = column_of(ingested(table, tmp_path / "out"), LABEL)
    assert labels == {f"img/{n}.png": n + 0.5 for n in range(10)}
    assert {table, folder / "set/img/3.png"} < set(input_files(Images(path=table)))
    assert is_image_source(table)
    assert not is_image_source(pack(folder, {"other.csv": "a,b\n1,x.png\n"}) / "other.csv")


def test_unlabelled_images_train_and_rows_without_an_image_are_reported(read):
    table = "file,label\n0.png,a\n1.png,b\n2.png,a\n3.png,NA\ngone.png,b\n"
    dataset = read(FLAT | {"labels.csv": table})
    assert (dataset.count("train"), dataset.read("test")[LABEL].null_count) == (9, 0)
    assert dataset.read("train")[LABEL].null_count == 7
    assert "'gone.png'" in dataset.info.warnings[0]


def test_a_group_stays_on_one_side(read):
    dataset = read(with_table("file,label,person", "{n}.png,{parity},p{half}"), group="person")
    train, test = (set(dataset.read(side)[GROUP].to_pylist()) for side in ("train", "test"))
    assert (len(train), len(test), train & test) == (4, 1, set())


def test_a_seed_draws_the_test_images_that_it_drew_in_release_0_2(read):
    table = with_table("file,label,person", "{n}.png,{parity},p{half}")
    dataset = read(table, seed=3, group="person", test_fraction=0.4)
    assert dataset.read("test")[ROW].to_pylist() == [5, 6, 4, 7]


def test_the_split_does_not_depend_on_the_order_of_a_table(tmp_path):
    def tested(order, name):
        table = "file,label\n" + "".join(f"img/{n}.png,{'ab'[n % 2]}\n" for n in order)
        path = pack(tmp_path / name, FLAT | {"set/labels.csv": table}) / "set/labels.csv"
        return ingested(path, tmp_path / f"{name}-out").read("test")[NAME].to_pylist()

    assert tested(range(10), "a") == tested(reversed(range(10)), "b")


def test_a_word_among_numbers_is_refused_with_its_table_and_image(read):
    table = "file,age\n" + "".join(f"{n}.png,{'old' if n == 4 else n + 0.5}\n" for n in range(10))
    with pytest.raises(InputError, match=r"labels\.csv, image set/img/4\.png: .* holds 'old'"):
        read(FLAT | {"labels.csv": table}, task="numbers")


def test_a_split_column_is_followed(read):
    rows = [f"{n}.png,{'ab'[n % 2]},{'test' if n < 5 else 'train'}" for n in range(10)]
    dataset = read(FLAT | {"labels.csv": "\n".join(["file,kind,split", *rows])})
    assert set(column_of(dataset, LABEL, ["test"])) == set(list(FLAT)[:5])


def test_unreadable_images_are_reported_by_name(read, tmp_path, caplog):
    dataset = read(PETS | {"pets/cat/empty.png": b"", "pets/dog/cut.png": png()[:45]})
    assert set(column_of(dataset, LABEL)) == set(PETS)
    assert "'pets/cat/empty.png' (empty), 'pets/dog/cut.png'" in dataset.info.warnings[0]

    (rows,) = read_new_images(tmp_path / "a.zip", dataset.info)
    expected = column_of(dataset, PIXELS) | {"pets/cat/empty.png": None, "pets/dog/cut.png": None}
    assert {row[NAME]: row[PIXELS] for row in rows.to_pylist()} == expected
    assert "pets/dog/cut.png" in caplog.text


@pytest.mark.parametrize("form", FORMS[1:])
@pytest.mark.parametrize("name", ["../out.png", "/out.png", "a\\..\\..\\out.png", "C:\\out.png"])
def test_a_path_that_leaves_the_archive_is_refused(read, form, name):
    with pytest.raises(InputError, match="points outside the archive"):
        read(PETS | {name: png()}, form)


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"notes.txt": "hello"}, {}, "holds no images"),
        ({"a.png": b"", "b.png": b""}, {}, "Unreadable: 'a.png'"),
        (PETS, {"max_pixels": 60}, r"pets/\w+/\d+\.png: the limit is 60 pixels"),
        (PETS, {"group": "person"}, "holds no labels table"),
        (PETS, {"label": "pet", "group": "person"}, "holds no labels table"),
        (PETS, {"labels": "nowhere.csv"}, "nowhere.csv does not exist"),
        (PETS, {"test_lists": ["nowhere.txt"]}, "nowhere.txt does not exist"),
        (FLAT | {"a.csv": "x", "b.csv": "x"}, {}, "several tables"),
        (with_table("file,a,b", "{n}.png,{parity},x"), {}, "source.label=COLUMN"),
        (with_table("file,a", "{n}.png,{parity}"), {"label": "b"}, "has no column 'b'"),
        (with_table("file;year", "{n}.png;1.90{n}"), {}, "Set `source.decimal`"),
        (with_table("file,a", "x{n}.png,{parity}"), {}, r"No column of .*a\.zip/set/labels\.csv"),
        (with_table("file,a", "{half}.png,{parity}"), {}, "line 3 gives 'set/img/0.png'"),
        (
            with_table("file,a", "{n}.png,{parity}") | {"x/0.png": png()},
            {},
            "line 2: '0.png' could",
        ),
    ],
)
def test_bad_input_gets_one_clear_message(read, files, options, message):
    with pytest.raises(InputError, match=message):
        read(files, **options)


@pytest.mark.parametrize("form", ["a.zip", "a.tar.gz"])
def test_an_archive_that_was_cut_short_is_refused(tmp_path, form):
    path = pack(tmp_path / form, PETS)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="not a whole zip or tar"):
        ingested(path, tmp_path / "out")


def test_a_link_back_up_is_not_followed(tmp_path):
    folder = pack(tmp_path / "in", PETS)
    (folder / "pets/cat/loop").symlink_to(folder)
    assert set(column_of(ingested(folder, tmp_path / "out"), LABEL)) == set(PETS)


def test_memory_stays_flat_when_the_images_grow_tenfold(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "PART_BYTES", 2**19)

    @at_most(1)
    def peak(count):
        path = pack(tmp_path / f"{count}.tar.gz", {f"{n}.png": png() for n in range(count)})
        tracemalloc.start()
        dataset = ingested(path, tmp_path / str(count), size=256)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert dataset.count("train") == count
        return most

    # Twice, as imports or Python's own table of strings may grow in any one run.
    # The images grow by 45 parts, and up to three may be decoded ahead of the one being written.
    assert min(peak(400), peak(401)) < min(peak(40), peak(41)) + 4 * decode.PART_BYTES
