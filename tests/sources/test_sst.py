import zipfile

import pytest
from stepping import write_treebank

from pretextlab.encoders.pretext.views.text import Sentences, fit_text_view
from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL, LATENT, NAME, ROW, Dataset
from pretextlab.sources.sst import ingest_sst


def read(path, folder):
    folder.mkdir()
    ingest_sst(path, folder)
    return Dataset(folder)


def test_the_three_forms_of_the_real_treebank_give_one_dataset(real_data, tmp_path):
    archive = real_data / "sst" / "trainDevTestTrees_PTB.zip"
    zipfile.ZipFile(archive).extractall(tmp_path / "unpacked")
    forms = [archive, tmp_path / "unpacked", real_data / "sst" / "stsa"]
    first, *others = (read(path, tmp_path / str(n)) for n, path in enumerate(forms))
    for split, count in {"train": 6920, "validation": 872, "test": 1821}.items():
        assert first.count(split) == count
        columns = ["text", LABEL, LATENT]
        assert all(other.read(split, columns) == first.read(split, columns) for other in others)
    x1, x2 = fit_text_view(Sentences(), first, 0).split(first.read("train"))
    assert (x1.shape, x2.shape) == ((6920, 13848), (6920, 300))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_trees_give_the_root_rating_and_the_words(tmp_path, encoding):
    text = "(4 (2 A) (3 (2 2\xa01\\/2) (1 Film)))\r\n\r\n(2 (2 so) (2 so))\r\n(0 bad)\r\n"
    for split in ("train", "test"):
        (tmp_path / f"{split}.txt").write_bytes(text.encode(encoding))
    rows = read(tmp_path, tmp_path / "out").read("train").sort_by("text").to_pylist()
    assert [(row.pop(NAME), row.pop(ROW)) for row in rows] == [
        ("train.txt:1", 0),
        ("train.txt:4", 2),
    ]
    assert rows == [
        {"text": "a 2 1\\/2 film", LABEL: "positive", LATENT: "very positive"},
        {"text": "bad", LABEL: "negative", LATENT: "very negative"},
    ]


@pytest.mark.parametrize(
    "tree", ["(3 (2 a) (2 b)", "(3 (2 a)))", "(7 (2 a))", "(3 (2 a)) (2 b)", "(3 )", "3 plain"]
)
def test_a_malformed_tree_is_named_by_file_and_line(tmp_path, tree):
    folder = write_treebank(tmp_path / "trees", train=5)
    with (folder / "train.txt").open("a") as file:
        file.write(tree)
    with pytest.raises(InputError, match=r"train\.txt, line 6: malformed tree"):
        read(folder, tmp_path / "out")


def test_a_truncated_archive_and_an_empty_folder_are_explained(tmp_path):
    with pytest.raises(InputError, match="holds no SST files"):
        read(tmp_path, tmp_path / "none")
    archive = tmp_path / "sst.zip"
    with zipfile.ZipFile(archive, "w") as file:
        file.write(write_treebank(tmp_path / "t") / "train.txt", "trees/train.txt")
    archive.write_bytes(archive.read_bytes()[:-50])
    with pytest.raises(InputError, match=r"sst\.zip is truncated.*Download it again"):
        read(archive, tmp_path / "out")
