"""Tags that are given in Python, and the matrix that they become."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

from pretextlab.errors import InputError
from pretextlab.parts.registry import resolve
from pretextlab.sources.classes import label_values
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.given_labels import given_tags
from pretextlab.sources.in_memory import stored_source
from pretextlab.sources.repeats import without_copies

NAN = float("nan")
TEXTS = [f"the text of row number {row}" for row in range(6)]


def stored_tags(folder, data, labels=None, task=None, **settings):
    given = stored_source(data, labels, task, folder) | {"test_fraction": 0} | settings
    resolve("source", given).write(folder / "dataset", 0)
    return Dataset(folder / "dataset").read("train")[LABEL]


@pytest.mark.parametrize("container", [list, pd.Series, lambda rows: pd.DataFrame({"y": rows})])
def test_any_collection_holds_a_rows_tags(container):
    rows = [["b", "a", "b"], ("a",), {"c", "a"}, np.array(["c"]), [], None, NAN, pd.NA, ""]
    found = given_tags(container(rows))
    assert found.tolist() == [["b", "a"], ["a"], ["a", "c"], ["c"], [], None, None, None, None]


@pytest.mark.parametrize("y", [[[1, 2], [2, 3]], np.array([[1, 2], [2, 3]]), [[1.0, 2], (2, 3)]])
def test_lists_of_one_length_stay_lists_of_whole_numbers(y):
    found = given_tags(y)
    assert found.shape == (2,)
    assert found.tolist() == [[1, 2], [2, 3]]
    assert {type(tag) for row in found for tag in row} == {int}


def test_the_tags_0_and_1_are_not_taken_for_a_matrix():
    assert given_tags([[0], [1], [0]]).tolist() == [[0], [1], [0]]
    assert given_tags([[0, 1], [1], None]).tolist() == [[0, 1], [1], None]


def test_a_matrix_of_ticks_gives_its_columns():
    ticks = np.array([[1, 0, 1], [0, 0, 0], [NAN] * 3, [-1] * 3])
    assert given_tags(ticks).tolist() == [[0, 2], [], None, None]
    assert given_tags(ticks.tolist()).tolist() == [[0, 2], [], None, None]
    assert given_tags(sparse.csr_matrix(ticks[:2])).tolist() == [[0, 2], []]
    frame = pd.DataFrame(ticks[:3], columns=list("abc"))
    for given in (frame, frame.astype("boolean")):
        assert given_tags(given).tolist() == [["a", "c"], [], None]


@pytest.mark.parametrize(
    ("y", "said"),
    [
        (["ab", None], r"Row 0 of y is 'ab', and no list of tags.*split"),
        ([["a"], -1], "Row 1 of y is -1"),
        ([[["a"]], None], "Row 0 of y"),
        ([{"a": 1}], "Row 0 of y"),
        ("abc", "y is one str"),
        (np.array([[1, 0], [1, NAN]]), "its row 1 is"),
        (pd.DataFrame({"a": [1, 2], "b": [0, 1]}), "its row 1 is"),
    ],
)
def test_what_is_no_list_of_tags_is_refused(y, said):
    with pytest.raises(InputError, match=said):
        given_tags(y)


def test_given_tags_are_stored_as_they_are(tmp_path):
    labels = [["b", " a", "b"], [], None, ("x; y", "none", "NA"), NAN, np.array(["A", 'q"\\'])]
    column = stored_tags(tmp_path, TEXTS, labels, "tags")
    assert column.type == pa.list_(pa.string())
    expected = [["a", "b"], [], None, ["NA", "none", "x; y"], None, ["A", 'q"\\']]
    assert column.to_pylist() == expected


def test_a_frames_column_of_lists_is_tags_unasked(tmp_path):
    labels = [["b", "a"], [], None, ("c",), {"c", "a"}, np.array(["b"])]
    column = stored_tags(tmp_path, pd.DataFrame({"text": TEXTS, "label": labels}))
    assert column.to_pylist() == [["a", "b"], [], None, ["c"], ["a", "c"], ["b"]]


def test_the_matrix_is_that_of_scikit_learn():
    rows = [["b", "c"], [], None, ["a"], ["a", "c"], ["d"]]
    whole = pa.array(rows, pa.list_(pa.string()))
    matrix, names = label_values(pa.chunked_array([whole[:2], whole[2:5]]))
    reference = MultiLabelBinarizer()
    assert matrix.dtype == bool
    assert np.array_equal(matrix, reference.fit_transform([row or [] for row in rows[:5]]))
    assert names == list(reference.classes_)
    assert label_values(pa.chunked_array([], whole.type))[0].shape == (0, 0)


def test_copies_count_once_unless_any_tag_differs():
    tags = np.array([[1, 0], [1, 0], [1, 0], [1, 1], [0, 0]], bool)
    kept, groups = without_copies(np.array([7, 7, 8, 8, 9]), tags, None)
    assert kept.tolist() == [0, 2, 3, 4]
    assert groups.tolist() == [0, 2, 2, 4]
