import numpy as np
import torch

from pretextlab.nn.batches import ALONE, InMemory
from pretextlab.nn.partners import PairedBatches, Partners


def test_every_row_meets_its_listed_partners_or_else_itself():
    partners = Partners.of_pairs(np.array([2, 0, 2, 1]), np.array([0, 3, 1, 2]), rows=4)
    batches = PairedBatches(
        InMemory((10 * np.arange(4),)), partners, 2, 0, torch.device("cpu"), ALONE
    )
    met = {
        pair
        for epoch in range(12)
        for left, right in batches.epoch(epoch)
        for pair in zip(left.tolist(), right.tolist(), strict=True)
    }
    assert met == {(0, 30), (10, 20), (20, 0), (20, 10), (30, 30)}
