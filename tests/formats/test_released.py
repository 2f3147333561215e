"""Files as earlier releases wrote them, from generated data. They are never edited."""

import json
from pathlib import Path

import numpy as np
import pytest

import pretextlab
from pretextlab.runs import read_summary
from pretextlab.sources.dataset import Dataset
from pretextlab.spec.loading import load_spec
from pretextlab.store.manifest import read_whole_manifest

HERE = Path(__file__).parent
RUNS = sorted(path.parent for path in HERE.glob("v*/*/summary.json"))


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")
def test_a_run_opens_and_its_models_give_the_same_embeddings(run):
    expected = json.loads((run / "expected.json").read_text())
    inputs = expected["inputs"]
    if run.name == "images":
        inputs = list(np.uint8(inputs))
    assert read_summary(run)["curves"]
    assert load_spec(str(run / "spec.yaml")).exportable == list(expected["embeddings"])
    for method, embeddings in expected["embeddings"].items():
        found = pretextlab.load(run, method).transform(inputs)
        np.testing.assert_allclose(found, embeddings, atol=1e-4)


def test_store_entries_are_whole():
    dataset, psi = sorted(HERE.glob("v1/store/*/*"))
    assert read_whole_manifest(psi)["facts"]["alpha"] == 1
    assert len(Dataset(dataset).read("train")) == read_whole_manifest(dataset)["facts"]["train"]
