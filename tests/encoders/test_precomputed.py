import numpy as np
import pandas as pd
import pytest
from table_files import ingested, people, saved

import pretextlab
from pretextlab.encoders.base import Training
from pretextlab.encoders.precomputed import Precomputed
from pretextlab.errors import InputError
from pretextlab.sources.dataset import ROW

VALUES = np.random.default_rng(0).standard_normal((24, 3)).astype(np.float32)
IDS = [f"p{n}" for n in range(24)]
WIDE = pd.DataFrame(VALUES.astype(float), columns=list("abc"))
EMBEDDED = pd.DataFrame({"name": IDS, "embedding": list(VALUES)})


def encoded(tmp_path, name, write, rows=None, **settings):
    """Of all rows, in the source's order."""
    dataset = ingested(saved(tmp_path, rows or people()))
    write(tmp_path / name)
    encoder = Precomputed(path=tmp_path / name, **settings)
    transform = encoder.restore(encoder.fit(Training(dataset, 0)), ())
    both = [dataset.read(split) for split in ("train", "test")]
    order = np.concatenate([rows[ROW] for rows in both]).argsort()
    return np.vstack([transform(rows) for rows in both])[order]


@pytest.mark.parametrize(
    ("name", "write", "settings"),
    [
        ("a.npy", lambda path: np.save(path, VALUES), {}),
        ("a.npz", lambda path: np.savez(path, VALUES), {}),
        ("a.npz", lambda path: np.savez(path, y=VALUES[:, 0], x=VALUES), {"columns": ["x"]}),
        ("a.parquet", EMBEDDED[::-1].assign(size=3).to_parquet, {}),
        ("a.parquet", WIDE.set_axis(IDS)[::-1].to_parquet, {}),
        ("a.parquet", WIDE.assign(label=1).to_parquet, {}),
        ("a.csv", WIDE.to_csv, {}),
        ("a.csv", lambda path: np.savetxt(path, VALUES), {}),
        ("a.csv", lambda path: WIDE.set_axis(IDS)[::-1].to_csv(path, sep=";", decimal=","), {}),
        ("a.csv", WIDE.assign(who=IDS)[::-1].to_csv, {"key": "who", "columns": list("abc")}),
        ("a.csv", WIDE.assign(id=IDS)[::-1].reset_index(drop=True).to_csv, {}),
    ],
)
def test_each_row_gets_its_own_features(tmp_path, name, write, settings):
    assert np.array_equal(encoded(tmp_path, name, write, **settings), VALUES)


def test_a_row_that_is_not_stored_keeps_its_position_and_needs_no_features(tmp_path):
    rows, values = people(), VALUES.copy()
    rows[6], values[5] = [""] * 5, np.nan
    found = encoded(tmp_path, "a.npy", lambda path: np.save(path, values), rows)
    assert np.array_equal(found, np.delete(VALUES, 5, axis=0))


def test_a_repeated_identifier_goes_by_position(tmp_path):
    rows, names = people(), ["p1", *IDS[1:]]
    rows[1][0] = "p1"
    write = EMBEDDED.assign(name=names).to_parquet
    assert np.array_equal(encoded(tmp_path, "a.parquet", write, rows), VALUES)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.npy", lambda path: np.save(path, VALUES[:18]), "has 18 rows, and data.csv has 24"),
        ("a.npy", lambda path: np.save(path, np.tile(VALUES, (2, 1))), "has 48 rows"),
        ("a.npy", lambda path: np.save(path, VALUES.astype(object)), "pickled objects"),
        ("a.npy", lambda path: np.save(path, IDS), "Give numbers"),
        ("a.npz", lambda path: np.savez(path, x=VALUES, y=VALUES), "'x', 'y'. Name the features"),
        ("a.csv", WIDE.assign(b=WIDE.b.drop(4)).to_csv, "NaN .* for 1 rows, such as 'p4'"),
        ("a.csv", WIDE.assign(b="high").to_csv, "line 2: column 'b' holds 'high'"),
        ("a.parquet", EMBEDDED.drop(7).to_parquet, "no features for 1 rows, such as 'p7'"),
        ("a.parquet", EMBEDDED.iloc[[3, *range(24)]].to_parquet, "several rows for 'p3'"),
        ("a.parquet", EMBEDDED.assign(embedding=[*VALUES[:23], [1]]).to_parquet, "row 24: .* 1 v"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(tmp_path, name, write, message):
    with pytest.raises(InputError, match=message):
        encoded(tmp_path, name, write)


def test_a_run_scores_the_file_s_present_content_and_exports_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))
    rows = people(200)
    spec = {
        "name": "outside",
        "source": {"kind": "table", "path": str(saved(tmp_path, rows))},
        "methods": {"outside": {"encoder": {"kind": "precomputed", "path": tmp_path / "a.npy"}}},
        "evaluation": {"budgets": [40], "draws": 2},
    }

    def accuracy(values):
        np.save(tmp_path / "a.npy", values)
        curves = pretextlab.run(spec).curves
        return curves[curves["metric"] == "accuracy"]["mean"].item()

    assert accuracy([[row[-1] == "yes"] for row in rows[1:]]) == 1
    assert accuracy(np.random.default_rng(0).random((200, 1))) < 0.9
    with pytest.raises(InputError, match="export"):
        pretextlab.run(spec | {"export": "outside"})
