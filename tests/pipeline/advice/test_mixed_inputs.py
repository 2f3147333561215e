"""Text, vectors and other columns together, from `init`'s spec to its scores."""

import numpy as np
import pandas as pd
import pytest

import pretextlab
from pretextlab.pipeline.advice import reading
from pretextlab.pipeline.advice.run import starter_spec
from pretextlab.pipeline.user_source import source_for
from pretextlab.spec.yaml_text import parse_yaml


@pytest.fixture
def path(tmp_path):
    """Eight classes, of which each kind of column tells one bit."""
    random = np.random.default_rng(0)
    bits = random.integers(2, size=(3, 240))
    words = [["late", "lost", "slow"], ["fine", "quick", "whole"]]
    frame = {
        "body": [
            f"the parcel {n} was {' '.join(random.choice(words[b], 3))}"
            for n, b in enumerate(bits[0])
        ],
        "vector": list(random.normal(size=(240, 8)) + 3 * bits[1][:, None]),
        "weight": random.normal(size=240) + 6 * bits[2],
        "label": [f"c{n}" for n in [4, 2, 1] @ bits],
    }
    pd.DataFrame(frame).to_parquet(tmp_path / "data.parquet")
    return tmp_path / "data.parquet"


def spec_for(path, *settings):
    return parse_yaml(starter_spec(source_for(path, "label", (), settings), 0)[0], "spec")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "low", "high"), [((), 0.85, 1), (("ignore=[body, weight]",), 0.15, 0.4)]
)
def test_each_kind_adds_what_it_knows(path, settings, low, high):
    spec = spec_for(path, *settings) | {"evaluation": {"budgets": [120], "draws": 2}}
    curves = pretextlab.run(spec).curves.query("metric == 'accuracy' and features == 'psi'")
    assert low <= curves["mean"].item() <= high


def test_a_large_table_gets_the_same_spec_without_being_stored(path, monkeypatch):
    stored = spec_for(path)
    assert stored["source"]["mixed"] is True
    monkeypatch.setattr(reading, "LARGE_BYTES", 0)
    monkeypatch.setattr(reading, "read_source", None)
    assert spec_for(path) == stored
