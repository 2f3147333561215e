import numpy as np
import pytest
from PIL import Image
from stepping import Stepper, mean_of
from table_files import numeric_table, saved

import pretextlab
from pretextlab.encoders.joint_embedding.encoder import JointEmbedding
from pretextlab.parts.registry import resolve
from pretextlab.spec.loading import load_spec

KIND = {"kind": "dense_neighbour_psi"}


class Half(pretextlab.Encoder):
    first: int

    def fit(self, training):
        return pretextlab.State()

    def restore(self, state, inputs):
        names = [f"c{number}" for number in range(self.first, self.first + 30)]
        return lambda rows: np.column_stack([rows[name] for name in names]).astype(np.float32)


@pytest.mark.slow
def test_two_encoders_find_better_neighbours_together_and_save_labels(tmp_path):
    random = np.random.default_rng(0)
    y = np.arange(900) % 6
    X = 0.45 * random.normal(size=(6, 60))[y] + random.normal(size=(900, 60))
    halves = [Half(first=0), Half(first=30)]
    methods = {
        "features": {"encoder": halves},
        "one": {"encoder": KIND | {"of": halves[:1]}},
        "both": {"encoder": KIND | {"of": halves}},
        "weighed": {"encoder": KIND | {"of": halves, "weights": [100, 1]}},
    }
    spec = {
        "source": {"kind": "table", "path": str(saved(tmp_path, numeric_table(X, y)))},
        "methods": methods,
        "evaluation": {"budgets": [12], "draws": 10},
        "diagnostics": {"enabled": False, "pairs": True},
    }
    summary = Stepper(load_spec(spec), tmp_path / "store").summary
    right = {one["features"]: one["same_class"] for one in summary["pairings"]}
    assert right["both"] > right["one"] + 0.05
    assert right["weighed"] == pytest.approx(right["one"], abs=0.02)
    assert mean_of(summary, "both", 12) > mean_of(summary, "features", 12) + 0.1


@pytest.mark.slow
def test_a_network_within_it_is_trained_once_and_exported_on_60_grey_images(tmp_path, monkeypatch):
    trainings, train = [], JointEmbedding.fit
    monkeypatch.setattr(JointEmbedding, "fit", lambda *it: trainings.append(1) or train(*it))
    random, (down, across) = np.random.default_rng(0), np.mgrid[:16, :16]
    images = []
    for number in range(60):
        waves = np.sin((down if number % 2 else across) + random.uniform(0, 7))
        images.append((128 + 60 * waves + random.normal(0, 10, (16, 16))).astype(np.uint8))
        (folder := tmp_path / "images" / f"class{number % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[-1]).save(folder / f"{number}.png")
    network = {"kind": "joint_embedding", "objective": "vicreg", "epochs": 1, "widths": [4, 8]}
    psi = KIND | {"of": [network, {"kind": "patches", "entries": 8}, {"kind": "hog"}]}
    spec = {
        "source": {"kind": "images", "path": str(tmp_path / "images"), "size": 16},
        "methods": {"network": {"encoder": network}, "neighbours": {"encoder": psi}},
        "evaluation": {"budgets": [2], "draws": 3},
    }
    run = Stepper(load_spec(spec), tmp_path / "store")
    assert mean_of(run.summary, "neighbours", 2) > 0.95
    assert len(trainings) == 1
    assert not run.spec.methods["neighbours"].features.keeps_rows
    run.publish(tmp_path / "run")
    features = pretextlab.load(tmp_path / "run", "neighbours").transform(images)
    distances = np.linalg.norm(features[:, None] - run.features("neighbours", "test"), axis=2)
    assert distances.min(axis=0).max() < 1e-3


def test_it_needs_a_weight_for_each_encoder():
    with pytest.raises(ValueError, match=r"2 encoders\. Give as many weights"):
        resolve("encoder", KIND | {"of": [{"kind": "hog"}] * 2, "weights": [1]})
