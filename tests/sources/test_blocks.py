import os
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.sources.blocks import Block, blocks_by_class, rows_of_block
from pretextlab.sources.dataset import ROW_GROUP, Dataset, DatasetInfo, write_part


@given(st.integers(2, 40), st.integers(600, 30_000), st.integers(0, 9))
def test_blocks_share_out_all_rows_evenly_and_each_spans_the_file(count, size, seed):
    blocks = [rows_of_block(count * size, count, number, seed) for number in range(count)]
    assert np.array_equal(np.sort(np.concatenate(blocks)), np.arange(count * size))
    for rows in blocks:
        assert (np.diff(rows) > 0).all()
        assert abs(len(rows) - size) < 0.15 * size
        assert np.ptp(rows) > count * size / 4


def test_a_block_reads_its_own_rows_across_row_groups_and_parts(tmp_path):
    for number, part in enumerate(np.split(np.arange(7000.0), [2500, 2501])):
        write_part(tmp_path, "train", number, pa.table({"x": part}))
    DatasetInfo("table", {"x": "number"}, "counting").save(tmp_path)
    positions = np.array([0, 1023, 1024, 2499, 2500, 2501, 5000, 6999])
    block = Block(Dataset(tmp_path), positions)
    assert block.read("train")["x"].to_pylist() == positions.tolist()
    assert block.take("train", np.array([2, 7]))["x"].to_pylist() == [1024, 6999]
    assert (block.count("train"), len(block.read("test"))) == (8, 0)


def test_blocks_of_a_finished_set_list_its_parts_once_until_it_is_made_again(tmp_path, monkeypatch):
    for number, part in enumerate(np.split(np.arange(9.0), [0, 4, 4, 7])):
        write_part(tmp_path, "train", number, pa.table({"x": part}))
    DatasetInfo("table", {"x": "number"}, "counting").save(tmp_path)
    monkeypatch.setattr(pq, "read_metadata", footers := Mock(wraps=pq.read_metadata))
    for row in range(9):
        block = Block(Dataset(tmp_path, finished=True), np.array([row]))
        assert block.read("train")["x"].to_pylist() == [row]
    assert footers.call_count == 5
    write_part(tmp_path, "train", 5, pa.table({"x": [9.0]}))
    assert Dataset(tmp_path).count("train") == 10
    os.utime(tmp_path / "train", (0, 0))  # The clock may not have ticked.
    assert Dataset(tmp_path, finished=True).count("train") == 10


@given(
    st.lists(st.integers(2, 300), min_size=1, max_size=30),
    st.integers(0, 5000),
    st.integers(4, 400),
    st.booleans(),
)
def test_blocks_by_class_hold_each_labelled_row_once_and_with_a_partner(
    sizes, unlabelled, size, shuffled
):
    classes = np.repeat(np.arange(-1, len(sizes)), [unlabelled, *sizes])
    classes = np.random.default_rng(0).permutation(classes) if shuffled else classes
    blocks = blocks_by_class(classes, size, 0)
    assert np.array_equal(np.sort(np.concatenate(blocks)), np.flatnonzero(classes >= 0))
    for rows in blocks:
        present, counts = np.unique(classes[rows], return_counts=True)
        assert (np.diff(rows) > 0).all() and len(rows) <= 2 * size
        assert (counts >= np.minimum(np.array(sizes)[present], max(size // 4, 2))).all()


def test_common_classes_are_read_from_few_row_groups_and_rare_ones_stay_whole():
    random = np.random.default_rng(0)
    classes = random.integers(5, size=600_000)
    classes[random.choice(600_000, 300, replace=False)] = 5 + np.arange(300) // 3
    blocks = blocks_by_class(classes, 10_000, 0)
    rows_read = sum(len(np.unique(rows // ROW_GROUP)) * ROW_GROUP for rows in blocks)
    assert rows_read < 10 * 600_000
    for rows in blocks:
        assert set(np.bincount(classes[rows])[5:]) <= {0, 3}
