import pickle

import cloudpickle
import numpy as np
import pyarrow as pa
import pytest
from encoding import fit, images_of, number_rows, table_of, texts_of
from image_sets import noise_images

from pretextlab.encoders.base import Training
from pretextlab.encoders.joint_embedding import shards
from pretextlab.encoders.joint_embedding.inputs import NetworkInputs
from pretextlab.encoders.pretext.pairing.within_class import UNLABELLED, ClassPairs
from pretextlab.nn import batches, staging
from pretextlab.parts.registry import resolve

RANDOM = np.random.default_rng(0)
# Sorted by length, so that the staged files differ in theirs.
TEXTS = [" ".join(RANDOM.choice(list("abcdefgh"), n // 8 + 1) + "word") for n in range(40)]
SETS = {
    "images": (images_of, noise_images(40, (8, 8, 3)), {}),
    "dense": (table_of, number_rows(RANDOM.normal(size=(40, 5))), {"of": {"kind": "columns"}}),
    "sparse": (texts_of, pa.table({"text": TEXTS}), {"of": {"kind": "tfidf"}}),
}


@pytest.mark.parametrize("form", SETS)
def test_a_staged_set_trains_to_the_weights_of_one_that_is_held(form, tmp_path, monkeypatch):
    store, rows, settings = SETS[form]
    small = {"epochs": 2, "batch_size": 20, "projector": [8, 4], "widths": [4, 4], "device": "cpu"}
    part = resolve("encoder", {"kind": "joint_embedding", **small, **settings})
    held = fit(part, store(tmp_path, rows))[1].arrays
    as_records, files = staging._as_records, []
    monkeypatch.setattr(staging, "_as_records", lambda *all: files.append(1) or as_records(*all))
    monkeypatch.setattr(batches, "WINDOW_BYTES", 200)
    monkeypatch.setattr(shards, "BATCH_ROWS", 16)
    staged = fit(part, store(tmp_path, rows))[1].arrays
    assert len(files) > 1
    for name, expected in held.items():
        np.testing.assert_array_equal(staged[name], expected)


def test_large_features_are_made_where_they_are_wanted_and_do_not_travel(tmp_path, monkeypatch):
    def encode(rows):
        return np.tile(rows["c0"].to_numpy()[:, None], 1000)

    monkeypatch.setattr(batches, "WINDOW_BYTES", 200)
    training = Training(
        table_of(tmp_path, number_rows(np.arange(5000)[:, None])), 0, [encode, None]
    )
    inputs = NetworkInputs("dense", [1000])
    data, _ = shards.training_data(training, inputs, inputs.reader(training.inputs))
    assert len(sent := cloudpickle.dumps(data)) < 10**5 and sum(data.sizes) == 5000
    assert pickle.loads(sent).load(2)[0][:, 0].tolist() == list(range(4096, 5000))


def test_rows_beyond_the_number_of_pairs_get_a_partner_too():
    classes = np.array([UNLABELLED, *RANDOM.integers(3, size=99)])
    partners = shards._partners(ClassPairs(classes, 10, 0), 100, 0).draw(RANDOM)
    assert np.array_equal(classes[partners], classes)
    assert np.flatnonzero(partners == np.arange(100)).tolist() == [0]
