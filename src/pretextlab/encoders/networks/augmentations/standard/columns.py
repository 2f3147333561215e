"""SCARF's corruption (Bahri et al. 2022): some of a row's cells come from other rows."""

import numpy as np
import torch
from torch import Tensor, nn

from pretextlab.arrays import Array
from pretextlab.nn.trainable import RandomNumbers


class ColumnCorruption(nn.Module):
    """Replaces each column of rows (n, d), with chance `rate`, by that of a random donor row."""

    donors: Tensor
    column_of: Tensor

    def __init__(self, donors: Array, rate: float) -> None:
        super().__init__()
        column_of = source_columns(donors)
        self.rate, self.columns = rate, int(column_of[-1]) + 1
        self.register_buffer("donors", torch.tensor(donors), persistent=False)
        self.register_buffer("column_of", torch.tensor(column_of), persistent=False)

    def forward(self, rows: Tensor, draws: RandomNumbers) -> Tensor:
        chance, donor = draws.uniform(len(rows), 2, self.columns)[:, :, self.column_of].unbind(1)
        others = self.donors.gather(0, (donor * len(self.donors)).long())
        return torch.where(chance < self.rate, others, rows)


def source_columns(features: Array) -> Array:
    """(d,): the number of the table's column that each of the features (n, d) came from.

    Adjacent 0/1 features that are never set together are taken for one one-hot column.
    """
    starts = np.ones(features.shape[1], bool)
    taken = np.ones(len(features), bool)
    for position, values in enumerate(features.T):
        is_flag = np.isin(values, (0, 1)).all()
        if is_flag and not taken[values == 1].any() and position:
            starts[position] = False
            taken |= values == 1
        else:
            taken = (values == 1) | (not is_flag)
    return np.asarray(np.cumsum(starts) - 1)
