import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.sources.blocks import Block, rows_of_block
from pretextlab.sources.dataset import Dataset, DatasetInfo, write_part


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
