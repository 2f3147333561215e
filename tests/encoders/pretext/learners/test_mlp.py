from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression

from pretextlab.encoders.pretext.learners.base import PretextTask
from pretextlab.encoders.pretext.learners.mlp import Mlp, MlpPsi
from pretextlab.encoders.pretext.pairing.base import ListedPairs
from pretextlab.sources.dataset import Dataset, DatasetInfo, write_part
from pretextlab.store.state import State

SPEC = Mlp(hidden=[32, 32], epochs=25, batch_size=64, learning_rate=0.02, device="cpu")


@dataclass
class Lookup:
    """A view of rows that hold their own number."""

    x1: object
    x2: np.ndarray

    def split(self, rows):
        return self.visible(rows), self.x2[rows["row"].to_numpy()]

    def visible(self, rows):
        return self.x1[rows["row"].to_numpy()]


def pretext_of(folder, x1, x2):
    for number, rows in enumerate(np.array_split(np.arange(len(x2)), 3)):
        write_part(folder, "train", number, pa.table({"row": rows}))
    DatasetInfo("table", {"row": "number"}, "generated").save(folder)
    view = Lookup(x1.astype("f4"), x2.astype("f4"))
    return PretextTask(Dataset(folder), view, 0, folder / "checkpoints")


def test_it_learns_what_no_linear_map_can_whatever_the_units(tmp_path):
    plain = np.random.default_rng(0).normal(size=(800, 2))
    x1 = np.column_stack([1000 + 50 * plain[:, 0], plain[:, 1], np.full(800, 0.1)])
    x2 = 300 + 100 * np.column_stack([plain.prod(axis=1), np.abs(plain[:, 0])])
    learned = SPEC.fit(pretext_of(tmp_path, x1, x2))
    linear = np.square(LinearRegression().fit(x1, x2).predict(x1) - x2).sum(axis=1).mean()
    assert learned.facts["pretext_loss"] < 0.05 * linear
    assert (
        np.square(MlpPsi.from_state(learned).transform(x1) - x2).sum(axis=1).mean() < 0.05 * linear
    )


def test_sparse_pairs_give_the_class_mean_of_x2(tmp_path):
    random = np.random.default_rng(0)
    classes = np.arange(600) % 2
    x1 = np.hstack([np.eye(2)[classes], random.random((600, 20)) < 0.1])
    x2 = 4.0 * classes[:, None] + random.normal(size=(600, 3))
    left = random.integers(0, 600, 30_000)
    pairs = ListedPairs(left, 2 * random.integers(0, 300, 30_000) + classes[left])
    pretext = replace(pretext_of(tmp_path, sparse.csr_array(x1), x2), pairs=pairs)
    learned = SPEC.model_copy(update={"epochs": 10}).fit(pretext)
    psi = SPEC.restore(learned, pretext.view)(pretext.dataset.read("train"))
    assert np.abs(psi - 4.0 * classes[:, None]).mean() < 0.15
    # What is left is the noise of the partner's three columns.
    assert learned.facts["pretext_loss"] == pytest.approx(3, rel=0.15)
    assert np.isfinite(MlpPsi.from_state(learned).transform(sparse.csr_array((2, 22)))).all()


def test_a_stored_psi_embeds_as_before(tmp_path):
    x1 = np.random.default_rng(0).normal(size=(40, 4))
    spec = SPEC.model_copy(update={"epochs": 1, "output": "bottleneck"})
    psi = MlpPsi.from_state(spec.fit(pretext_of(tmp_path, x1, np.ones((40, 2)))))
    psi.state().save(tmp_path / "psi")
    loaded = MlpPsi.from_state(State.load(tmp_path / "psi"))
    assert (psi.transform(x1).shape, psi.transform(x1).dtype) == ((40, 32), np.float32)
    np.testing.assert_array_equal(loaded.transform(x1), psi.transform(x1))
