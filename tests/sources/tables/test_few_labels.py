"""Data with no labels, or with too few to score."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_files import all_rows, by_row, csv_text, ingested, people, reviews, saved

from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL, NAME, ROW
from pretextlab.sources.tables.source import Table


def relabelled(rows, labels):
    header, *body = rows
    return [header, *([*row[:-1], labels.get(n, "")] for n, row in enumerate(body))]


@pytest.mark.parametrize("table", [people, reviews])
@pytest.mark.parametrize("case", ["absent", "empty", "named and empty", "not asked for"])
def test_data_without_labels_all_trains(tmp_path, table, case):
    rows, options = {
        "absent": ([row[:-1] for row in table()], {}),
        "empty": (relabelled(table(), {}), {}),
        "named and empty": (relabelled(table(), {}), {"label": "label"}),
        "not asked for": (table(), {"label": None}),
    }[case]
    dataset = ingested(saved(tmp_path, rows), **options)
    assert (dataset.count("train"), dataset.count("test")) == (24, 0)
    assert dataset.schema.names == [*ingested(saved(tmp_path, table())).info.inputs, NAME, ROW]
    assert dataset.info.label_names == {}
    assert bool(dataset.info.warnings) == (case == "named and empty")


def test_a_label_column_must_exist_once_it_is_named(tmp_path):
    path = saved(tmp_path, [row[:-1] for row in people()])
    with pytest.raises(InputError, match="has no column 'label'"):
        ingested(path, label="label")
    for source in (Table(path="a"), Table(path="a", label="label"), Table(path="a", label=None)):
        assert Table(**source.model_dump(mode="json")).names_label == source.names_label


@pytest.mark.parametrize(
    "header", ["", "question\n", "Our question\n", 'Lab report\n""\ntext\n', "# Exported\ntext\n"]
)
def test_unlabelled_texts_keep_their_first_words_and_commas(tmp_path, header):
    texts = [f"What is the {n}th longest river{', please' * (n % 3 == 0)}" for n in range(30)]
    path = saved(tmp_path, header + "\n".join(texts), "new.csv" if header else "new.txt")
    dataset = ingested(path) if header else ingested(path, label=None)
    assert dataset.read("train")[0].to_pylist() == texts


def test_arrays_without_labels(tmp_path):
    np.savez(tmp_path / "views.npz", x1=np.eye(5), x2=np.eye(5))
    assert by_row(ingested(tmp_path / "views.npz"), NAME) == {n: f"views.npz:{n}" for n in range(5)}


@pytest.mark.parametrize(
    "labels", [{3: "a"}, {3: "a", 4: "a"}, {n: f"class {n % 25}" for n in range(30)}]
)
@pytest.mark.parametrize("fraction", [0, 0.25])
def test_a_handful_of_labels_is_kept(tmp_path, labels, fraction):
    dataset = ingested(saved(tmp_path, relabelled(reviews(200), labels)), test_fraction=fraction)
    assert by_row(dataset, LABEL) == labels
    assert bool(dataset.count("test")) == (fraction > 0 and len(labels) > 1)


@settings(max_examples=15)
@given(st.dictionaries(st.integers(0, 23), st.sampled_from(["a", "b", "7"])), st.booleans())
def test_without_test_rows_the_inputs_do_not_depend_on_the_labels(tmp_path, labels, is_text):
    rows = (reviews if is_text else people)()
    rows[6] = [""] * len(rows[6])
    bare = ingested(saved(tmp_path, [row[:-1] for row in rows]))
    labelled = ingested(saved(tmp_path, relabelled(rows, labels)), test_fraction=0)
    assert labelled.read("train", bare.schema.names).equals(bare.read("train"))


def test_a_given_split_holds_with_no_fraction(tmp_path):
    rows = [[*row, "test" if n > 20 else "train"] for n, row in enumerate(reviews())]
    dataset = ingested(saved(tmp_path, rows), split=2, test_fraction=0)
    assert (dataset.count("train"), dataset.count("test")) == (20, 4)
    assert not dataset.info.drawn_split
    assert ingested(saved(tmp_path, rows)).info.drawn_split


def test_a_table_of_one_column(tmp_path):
    dataset = ingested(saved(tmp_path, csv_text([["size"], [1.5], [2.25], [7]])))
    assert all_rows(dataset) == [{"size": 1.5}, {"size": 2.25}, {"size": 7}]
