import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.nn import batches
from pretextlab.nn.batches import Batches, Rank

CPU = torch.device("cpu")


@dataclass
class Numbered:
    """Each row holds its own number."""

    sizes: list[int]
    row_bytes: int = batches.WINDOW_BYTES // 10
    width: int = 1
    loads: int = 0

    def load(self, number):
        self.loads += 1
        rows = sum(self.sizes[:number]) + np.arange(self.sizes[number])
        return (np.repeat(rows[:, None], self.width, axis=1),)


def seen(found, epoch=0, skip=0):
    return [batch[0][:, 0].tolist() for batch in found.epoch(epoch, skip)]


@given(
    st.lists(st.integers(0, 12), min_size=1, max_size=8).filter(any), st.integers(2, 9), st.data()
)
def test_an_epoch_has_every_row_and_resumes_at_any_step(sizes, size, data):
    found = Batches(Numbered(sizes), size, 0, CPU)
    whole = seen(found)
    assert {row for batch in whole for row in batch} == set(range(sum(sizes)))
    assert [len(batch) for batch in whole] == [found.size] * found.per_epoch
    skip = data.draw(st.integers(0, found.per_epoch - 1))
    assert seen(found, skip=skip) == whole[skip:]


def test_processes_share_each_batch():
    first, second = (seen(Batches(Numbered([9] * 4), 6, 0, CPU, Rank(i, 2))) for i in range(2))
    joined = [left + right for left, right in zip(first, second, strict=True)]
    assert joined == seen(Batches(Numbered([9] * 4), 6, 0, CPU))


def test_data_that_fits_is_read_once_and_gives_the_same_batches(monkeypatch):
    streamed = Batches(Numbered([9] * 4), 4, 0, CPU)
    monkeypatch.setattr(batches, "room_for_data", lambda device: 2**40)
    kept = Batches(Numbered([9] * 4), 4, 0, CPU)
    epochs = [seen(streamed, epoch) for epoch in range(3)]
    assert [seen(kept, epoch) for epoch in range(3)] == epochs
    assert epochs[0] != epochs[1]
    assert (streamed.data.loads, kept.data.loads) == (12, 4)


def test_memory_stays_flat_when_the_rows_grow_tenfold(monkeypatch):
    monkeypatch.setattr(batches, "WINDOW_BYTES", 2**20)

    def peak(shards):
        found = Batches(Numbered([64] * shards, 4096, 512), 64, 0, CPU)
        tracemalloc.start()
        for _ in found.epoch(0):
            pass
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most / 2**20

    # The window in use, the next one, and the shards that it is joined from.
    assert peak(16) < 3.5
    assert peak(160) == pytest.approx(2.5, abs=1)
