import os
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pretextlab.nn import batches, row_batches
from pretextlab.nn.batches import ALONE, Batches, InMemory, Rank
from pretextlab.nn.partners import Partners
from pretextlab.nn.row_batches import RowBatches
from pretextlab.nn.staging import is_worth_staging, staged, write_files

CPU = torch.device("cpu")


@dataclass
class Ragged:
    """A row's first column repeats its number plus 1, for longer in later shards."""

    sizes: list[int]
    width: int = 1
    growth: int = 1
    row_bytes: int = batches.WINDOW_BYTES // 10
    loads: int = 0

    def load(self, number):
        self.loads += 1
        rows = sum(self.sizes[:number]) + np.arange(self.sizes[number])
        length = self.width + self.growth * number
        return np.tile(rows[:, None, None] + 1, (1, 2, length)).astype("f4"), rows


def seen(found, epoch=0, skip=0):
    return [[column.tolist() for column in batch] for batch in found.epoch(epoch, skip)]


def test_every_row_meets_its_listed_partners_or_else_itself():
    partners = Partners.of_pairs(np.array([2, 0, 2, 1]), np.array([0, 3, 1, 2]), rows=4)
    found = RowBatches(InMemory((10 * np.arange(4),)), partners, 2, 0, CPU, ALONE)
    pairs = (zip(*batch, strict=True) for epoch in range(12) for batch in seen(found, epoch))
    assert set().union(*pairs) == {(0, 30), (10, 20), (20, 0), (20, 10), (30, 30)}


@given(st.lists(st.integers(0, 12), min_size=1, max_size=6).filter(any), st.integers(2, 9))
def test_staged_rows_give_the_batches_of_rows_in_memory(tmp_path_factory, sizes, size):
    data = Ragged(sizes)
    shards = [data.load(number) for number in np.flatnonzero(sizes)]
    longest = shards[-1][0].shape[2]
    padded = [np.pad(x, [(0, 0), (0, 0), (0, longest - x.shape[2])]) for x, _ in shards]
    whole = InMemory((np.concatenate(padded), np.arange(sum(sizes))))
    expected = seen(Batches(whole, size, 0, CPU), 1)
    found = RowBatches(staged(data, tmp_path_factory.mktemp("rows")), None, size, 0, CPU, ALONE)
    assert seen(found, 1) == expected
    assert seen(found, 1, skip=found.per_epoch - 1) == expected[-1:]


def test_each_process_reads_its_own_rows_and_their_partners_and_no_others(tmp_path, monkeypatch):
    rows, pread, read = staged(Ragged([12] * 4, growth=0), tmp_path), os.pread, []
    partners = Partners.of_pairs(np.arange(48), np.arange(48)[::-1], rows=48)
    whole = seen(RowBatches(rows, partners, 12, 0, CPU, ALONE))
    monkeypatch.setattr(os, "pread", lambda *given: read.append(given[1]) or pread(*given))
    for index in range(3):
        own = [[column[4 * index : 4 * index + 4] for column in batch] for batch in whole]
        assert seen(RowBatches(rows, partners, 12, 0, CPU, Rank(index, 3))) == own
        assert sum(read) == (index + 1) * 2 * 16 * rows.row_bytes
    assert all(np.add(batch[1], batch[3]).tolist() == [47] * 12 for batch in whole)
    monkeypatch.setattr(row_batches, "room_for_data", lambda device: 2**40)
    held = RowBatches(rows, partners, 12, 0, CPU, ALONE)
    read.clear()
    assert seen(held) == whole and not read


def test_machines_that_share_a_folder_convert_each_shard_once(tmp_path):
    first, second = Ragged([10] * 6), Ragged([10] * 6)
    write_files(first, tmp_path, Rank(0, 2))
    write_files(second, tmp_path, Rank(1, 2))
    assert staged(first, tmp_path).take(np.array([59, 0, 31]))[1].tolist() == [59, 0, 31]
    assert (first.loads, second.loads) == (3, 3)


def test_only_large_dense_sets_are_staged():
    class Sparse(Ragged):
        def load(self, number):
            return (sparse.eye_array(self.sizes[number], format="csr"),)

    assert is_worth_staging(Ragged([0, 6, 6]))
    assert not is_worth_staging(Ragged([4, 4])) and not is_worth_staging(Sparse([6, 6]))


def test_memory_stays_flat_when_the_rows_grow_tenfold(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "WINDOW_BYTES", 2**20)
    monkeypatch.setattr(row_batches, "READ_BYTES", 2**16)

    def peak(shards):
        count = 64 * shards
        partners = Partners.of_pairs(np.arange(count), np.arange(count)[::-1], rows=count)
        (folder := tmp_path / str(shards)).mkdir()
        tracemalloc.start()
        rows = staged(Ragged([64] * shards, 512, 0, 4096), folder)
        for _ in RowBatches(rows, partners, 16, 0, CPU, ALONE).epoch(0):
            pass
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most / 2**20

    assert peak(80) == pytest.approx(peak(8), abs=0.5)
