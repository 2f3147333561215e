"""Many files are read in pieces, and it shows neither where pieces end nor who reads them."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from servers import worker_processes
from table_files import all_rows, by_row, ingested, people, saved

from pretextlab.execution.cluster import DaskBackend
from pretextlab.seeds import generator
from pretextlab.sources.dataset import LABEL, ROW, Dataset
from pretextlab.sources.sheets import chosen_rows
from pretextlab.sources.tables import files, split
from pretextlab.sources.tables.ingest import ingest_table
from pretextlab.sources.tables.source import Table

ROWS = people(120)[1:]


def parts(folder):
    """Four files, each with an empty row, a repeat of the others' rows, a gap and a stray byte."""
    for number in range(4):
        rows = [[*row, f"u{n % 17}", row[4]] for n, row in enumerate(ROWS)][30 * number :][:30]
        rows[3][1], rows[4:12] = "NA", [[r[0], "1", "2", "Lyon", *r[4:]] for r in rows[4:12]]
        lines = [[*people()[0], "user", "copy"], *rows[:9], [""] * 7, *rows[9:]]
        path = saved(folder, lines, f"parts/{number}.csv")
        path.write_bytes(path.read_bytes().replace(b"New", b"N\xffw", 1))
    return folder / "parts"


def content(dataset):
    return dataset.info, dataset.read("train").to_pydict(), dataset.read("test").to_pydict()


def labels_by_key(folder):
    return [["id", "label"], *([row[0], "maybe"] for row in ROWS[::7]), ["nobody", "no"]]


def labels_row_by_row(folder):
    return [["label"], *([f"k{n % 7}"] for n in range(120))]


def suggested_labels(folder):
    sheet = chosen_rows(Table(path=str(folder), encoding="utf-8"), [2, 40, 77, 123])
    return [["source_row_id", "label"], *([name, "maybe"] for name in sheet.rows[0].to_pylist())]


@pytest.mark.parametrize("labels", [None, labels_by_key, labels_row_by_row, suggested_labels])
@pytest.mark.parametrize("group", [None, "user"])
def test_pieces_give_what_one_pass_gives(tmp_path, monkeypatch, labels, group):
    folder, settings = parts(tmp_path), {"encoding": "utf-8", "group": group}
    if labels:
        settings["labels"] = str(saved(tmp_path, labels(folder), "labels.csv"))
    whole = ingested(folder, **settings)
    monkeypatch.setattr(files, "PIECE_BYTES", 1)
    assert content(ingested(folder, **settings)) == content(whole)
    assert max(by_row(whole, ROW)) > 120
    assert any(
        warning.startswith("Bytes that") and "4." in warning for warning in whole.info.warnings
    )


def test_the_test_rows_are_those_with_the_lowest_keys_of_one_stream(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PIECE_BYTES", 1)
    monkeypatch.setattr(split, "MAX_TEST_ROWS", 10)
    for number in range(4):
        saved(tmp_path, [people()[0], *ROWS[30 * number :][:30]], f"parts/{number}.csv")
    keys = generator(3, "split").random(120) + np.array([not row[4] for row in ROWS])
    tested = ingested(tmp_path / "parts", seed=3).read("test")[ROW].to_pylist()
    assert tested == sorted(np.argsort(keys)[:10])


@pytest.mark.parametrize("settings", [{}, {"missing": [-999]}, {"types": {"n": "category"}}])
def test_numbers_in_parquet_are_read_as_their_text_would_be(tmp_path, settings):
    columns = {
        "id": [2**60 + n for n in range(30)],
        "n": [None if n == 4 else n * n % 7 for n in range(30)],
        "gaps": [[0.1 * n, None, np.nan, -999.0, np.inf][n % 5] for n in range(30)],
        "x": [n / 7 for n in range(30)],
        "label": [[1, 0, None][n % 3] for n in range(30)],
    }
    (tmp_path / "text").mkdir()
    pq.write_table(pa.table(columns), typed := tmp_path / "data.parquet")
    spelt = {name: pa.array(cells).cast("string") for name, cells in columns.items()}
    pq.write_table(pa.table(spelt), text := tmp_path / "text" / "data.parquet")
    dataset = ingested(typed, **settings)
    assert content(dataset) == content(ingested(text, **settings))
    assert {(row["x"], row[LABEL]) for row in all_rows(dataset)} > {(3 / 7, "1"), (2 / 7, None)}


@pytest.mark.slow
def test_workers_write_the_dataset_that_this_process_writes(tmp_path):
    folder = parts(tmp_path)
    for path in folder.iterdir():  # Blanks after the last cells make each file a piece.
        path.write_bytes(path.read_bytes().replace(b"\n", b" " * 70_000 + b"\n"))
    source = Table(path=str(folder), encoding="utf-8")
    with worker_processes(2) as client:
        DaskBackend(lambda: client).run(partial(ingest_table, source, tmp_path / "spread", 0))
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    here = ingested(folder, encoding="utf-8")
    assert content(Dataset(tmp_path / "spread")) == content(here)
    assert min(done.values()) > 2
