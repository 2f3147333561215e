"""Columns that were filled in with the label."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from table_files import by_row, ingested

from pretextlab.pipeline.user_source import with_other_labels
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.tables.lacking import _chance
from pretextlab.sources.tables.source import Table

ROWS = 400
RANDOM = np.random.default_rng(0)
CLASSES = RANDOM.integers(2, size=ROWS)
COPIES = {
    "number": CLASSES + 5 + RANDOM.normal(0, 0.1, ROWS).round(3),
    "category": np.array(["k", "d"])[CLASSES],
    "text": [f"Checked as kind {c} by the reviewer in case {n}" for n, c in enumerate(CLASSES)],
}


def inputs(tmp_path, column, labelled, **settings):
    labels = pd.Series(np.array(["keep", "drop"])[CLASSES]).where(np.arange(ROWS) < labelled)
    frame = pd.DataFrame({"a": np.sin(range(ROWS)), "extra": column, "label": labels})
    frame.to_csv(tmp_path / "data.csv", index=False)
    info = ingested(tmp_path / "data.csv", mixed=True, **settings).info
    assert ("`source.keep`" in " ".join(info.warnings)) == ("extra" not in info.inputs)
    return list(info.inputs)


def filled(kind, rows, filler=""):
    return pd.Series(COPIES[kind], dtype=object).where(np.arange(ROWS) < rows, filler)


@pytest.mark.parametrize("labelled", [2, 24, 200, 390])
@pytest.mark.parametrize("filler", ["", "NA", "pending", 0])
@pytest.mark.parametrize("kind", COPIES)
def test_a_column_that_unlabelled_rows_lack_is_left_out(tmp_path, kind, filler, labelled):
    assert inputs(tmp_path, filled(kind, labelled, filler), labelled) == ["a"]


@pytest.mark.parametrize(("having", "labelled"), [(3, 24), (30, 200), (30, 24), (24, 6)])
def test_also_where_it_and_the_label_are_not_filled_in_the_same_rows(tmp_path, having, labelled):
    assert inputs(tmp_path, filled("category", having), labelled) == ["a"]


def test_the_user_may_keep_it(tmp_path):
    assert inputs(tmp_path, filled("number", 24), 24, keep=["extra"]) == ["a", "extra"]


@pytest.mark.parametrize("labelled", [2, 24, 200, 399])
@pytest.mark.parametrize(
    "column",
    [
        *COPIES.values(),
        pd.Series(COPIES["number"]).where(np.arange(ROWS) % 10 == 0),
        1 * (np.arange(ROWS) == 1),
        1 * ((np.arange(ROWS) < 12) | (np.arange(ROWS) % 100 == 50)),
    ],
    ids=[*COPIES, "mostly empty everywhere", "one flag", "a flag by which rows were picked"],
)
def test_a_column_that_all_kinds_of_row_have_stays(tmp_path, column, labelled):
    assert inputs(tmp_path, column, labelled) == ["a", "extra"]


def test_footnotes_under_a_labelled_table_take_no_column_away(tmp_path):
    frame = pd.DataFrame({"site": "north", "a": np.sin(range(ROWS)), "b": 1.5, "label": CLASSES})
    notes = pd.DataFrame({"site": [f"note{n}" for n in range(8)]})
    pd.concat([frame, notes]).to_csv(tmp_path / "data.csv", index=False)
    assert list(ingested(tmp_path / "data.csv").info.inputs) == ["site", "a", "b"]


@pytest.mark.parametrize("counts", [(3, 24, 0, 376), (20, 200, 4, 2000), (1, 5, 3, 7)])
def test_the_chance_is_that_of_fishers_test(counts):
    having, labelled, exceptions, unlabelled = counts
    table = [[having, labelled - having], [exceptions, unlabelled - exceptions]]
    assert _chance(*counts) == pytest.approx(fisher_exact(table, "greater").pvalue, rel=1e-9)


def test_labels_to_check_on_are_read_with_the_fits_inputs_and_task(tmp_path):
    frame = pd.DataFrame({"id": range(ROWS), "a": np.sin(range(ROWS)), "b": filled("number", 40)})
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    labels = pd.DataFrame({"id": range(ROWS), "label": 18 + 7 * np.arange(ROWS) % 60})
    labels[:40].to_csv(tmp_path / "fit.csv", index=False)
    labels[40:45].to_csv(tmp_path / "check.csv", index=False)
    settings = {"labels": str(tmp_path / "fit.csv"), "test_fraction": 0}
    fitted = ingested(path, **settings)
    source = Table(path=str(path), **settings)
    with_other_labels(source, [str(tmp_path / "check.csv")], fitted).write(tmp_path / "out", 0)
    checked = Dataset(tmp_path / "out")
    assert checked.schema == fitted.schema and list(checked.info.inputs) == ["a"]
    assert by_row(checked, LABEL) == labels["label"][40:45].to_dict()
