"""Labels that are mistyped, joined, or all different."""

import random

import numpy as np
import pytest
from PIL import Image
from table_files import by_row, ingested, saved

import pretextlab
from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.images.source import Images
from pretextlab.sources.tables.slips import find_slips

LABELS = ["billing", "login"] * 10 + ["biling"]
TEXTS = [f"The text of row {n}" for n in range(len(LABELS))]


def table(folder, labels):
    return saved(folder, [["text", "label"], *zip(TEXTS, labels, strict=False)])


def test_a_slip_is_a_question_that_names_its_line(tmp_path):
    with pytest.raises(InputError, match=r"data.csv, line 22 .*'biling'.*Did you mean 'billing'"):
        ingested(table(tmp_path, LABELS))
    assert by_row(ingested(table(tmp_path, LABELS), check_spelling=False), LABEL)[20] == "biling"
    with pytest.raises(InputError, match=r"line 22 has the label 'biling'"):
        ingested(table(tmp_path, [*LABELS[:-1], "login; biling"]), task="tags")
    more = saved(tmp_path, [["text", "label"], [TEXTS[20], "Biling"]], "more.csv")
    with pytest.raises(InputError, match=r"more.csv, line 2 has the label 'Biling'"):
        ingested(table(tmp_path, [*LABELS[:-1], ""]), labels=str(more))


def test_a_slip_among_the_labels_of_images_or_arrays(tmp_path):
    names = [f"{n}.png" for n in range(len(LABELS))]
    for name in names:
        Image.new("RGB", (4, 4)).save(tmp_path / name)
    saved(tmp_path, [["file", "label"], *zip(names, LABELS, strict=True)], "labels.csv")
    with pytest.raises(InputError, match=r"labels.csv, line 22 .*Did you mean 'billing'"):
        Images(path=tmp_path).write(tmp_path / "_dataset", 0)
    np.savez(tmp_path / "views.npz", x1=np.eye(21), x2=np.eye(21), y=LABELS)
    with pytest.raises(InputError, match=r"array 'y' .*Did you mean 'billing'"):
        ingested(tmp_path / "views.npz")


def test_a_slip_in_y():
    for call in (
        lambda: pretextlab.FewLabelClassifier().fit(TEXTS, LABELS),
        lambda: pretextlab.FewLabelTagger().fit(TEXTS, [[it] for it in LABELS]),
        lambda: pretextlab.suggest([*TEXTS, "One more"], 1, [*LABELS, None]),
    ):
        with pytest.raises(InputError, match=r"Row 20 of y .*'billing'.*check_spelling=False"):
            call()


def test_any_one_keystroke_within_a_long_word_is_a_slip():
    draw = random.Random(0)
    for _ in range(200):
        word = draw.choice(["billing", "Delivery", "überweisung", "доставка"])
        at, letter = draw.randrange(1, len(word) - 1), draw.choice("aeknst")
        start, own, end = word[:at], word[at], word[at + 1 :]
        typed = start + draw.choice([end, letter + end, letter + own + end, end[0] + own + end[1:]])
        around = draw.choice(["{}", "late_{}", "{} 2"]).format
        expected = {around(typed): around(word)} if typed != word else {}
        assert find_slips({around(typed): 1, around(word): 9, "other": 9}) == expected
    assert find_slips({"log in": 1, "login": 9, "yse": 1, "yes": 9}).keys() == {"log in", "yse"}


@pytest.mark.parametrize(
    "names",
    [
        "class_1,class_2,class_12,classA,classB,type a,type b,A,B,B+,B-,AA,AAA,B-PER,I-PER",
        "male,female,typical,atypical,cat,car,horse,house,Gambia,Zambia,stage II,stage III",
        "1000,1001,100,C,C++,C#,国际财经新闻,国内财经新闻",
    ],
)
def test_rare_classes_that_only_look_alike_are_no_slips(names):
    for frequent in names.split(","):
        assert find_slips(dict.fromkeys(names.split(","), 1) | {frequent: 100}) == {}


def test_a_slip_needs_many_rows_of_the_other_spelling():
    for rare, frequent in ((1, 1), (1, 5), (3, 10), (20, 200)):
        assert find_slips({"biling": rare, "billing": frequent}) == {}


@pytest.mark.parametrize("mark", ["#", "|", ";", "; ", ", "])
def test_cells_that_join_labels_are_tags_unasked(tmp_path, mark):
    tags = [["a"], ["b"], ["a", "b"], ["c"], ["b", "c"]]
    assert by_row(ingested(table(tmp_path, map(mark.join, tags))), LABEL) == dict(enumerate(tags))


@pytest.mark.parametrize(
    "names", [["a", "a|x", "a|y", "b"], ["a|x", "a|y", "b|x", "b|y"], ["C", "C#", "x, y", "x", "y"]]
)
def test_paths_and_names_with_such_marks_are_classes(tmp_path, names):
    assert by_row(ingested(table(tmp_path, names)), LABEL) == dict(enumerate(names))


def test_labels_that_all_differ_are_refused_for_that(tmp_path):
    with pytest.raises(InputError, match=r"\(21 in 21 rows; `source.task: classes` allows that\)"):
        ingested(table(tmp_path, [f"name {n}" for n in range(21)]))
