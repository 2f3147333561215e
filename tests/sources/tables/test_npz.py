import numpy as np
import pytest
from table_files import all_rows, ingested, read_new_rows

from pretextlab.errors import InputError
from pretextlab.sources.tables import npz
from pretextlab.sources.tables.objects import table_rows

X1 = np.arange(120).reshape(20, 3, 2)
X2 = np.asfortranarray(np.arange(80.0).reshape(20, 4) / 8)
Y = np.array([0, 1, np.nan, 1] * 5)


def archive(tmp_path, **changes):
    np.savez_compressed(tmp_path / "views.npz", **{"x1": X1, "x2": X2, "y": Y} | changes)
    return tmp_path / "views.npz"


def test_rows_stay_together_across_batches_and_memory_orders(tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "BATCH_VALUES", 70)
    rows = sorted(all_rows(ingested(archive(tmp_path))), key=lambda row: row["x1"])
    assert [row["x1"] for row in rows] == X1.reshape(20, 6).tolist()
    assert [row["x2"] for row in rows] == X2.tolist()
    assert [row["@label"] for row in rows] == ["0", "1", None, "1"] * 5


def test_arrays_may_have_other_names_and_give_the_split(tmp_path):
    path = archive(tmp_path, kind=np.array(["a", "b"] * 10), part=["train"] * 15 + ["test"] * 5)
    dataset = ingested(path, x1="x2", x2="x1", label="kind", split="part")
    assert dataset.read("test")["x1"].to_pylist() == X2[15:].tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": Y.astype(object)}, "pickled objects are never loaded"),
        ({"y": Y[:-1]}, "differ in rows"),
        ({"y": np.eye(20)}, "one-hot"),
        ({"x2": np.where(X2 == 1, np.nan, X2)}, "array 'x2', row 2 holds NaN"),
        ({"x2": X2.astype(str)}, "must hold numbers"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        ingested(archive(tmp_path, **changes))


def test_new_rows_from_a_file_by_name_or_side_by_side(tmp_path):
    info = ingested(archive(tmp_path)).info
    (rows,) = read_new_rows(archive(tmp_path), info)
    assert rows["@name"][3].as_py() == "views.npz:3"
    for data in ({"x1": X1, "x2": X2}, np.hstack([X1.reshape(20, 6), X2])):
        assert table_rows(data, info).equals(rows.select(["x1", "x2"]))
    with pytest.raises(InputError, match="x2 has 3 values a row, and the run's has 4"):
        list(read_new_rows(archive(tmp_path, x2=X2[:, :3]), info))
