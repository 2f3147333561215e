"""Runs the tutorial's code as it stands on the page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lab import PATIENCE, SCRIPTS

from pretextlab.spec.loading import load_spec

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


@pytest.mark.slow
@pytest.mark.xdist_group("lab")
def test_the_tutorial_goes_from_a_csv_to_embeddings(lab, tmp_path):
    env = lab.env | {"PATH": f"{SCRIPTS}{os.pathsep}{lab.env['PATH']}"}
    printed = []
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        command = [*RUNNERS[language], code]
        done = subprocess.run(
            command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        printed.append(" ".join(done.stdout.split()))

    assert "Run combined" in printed[1]
    assert "300 of the 300 training labels and no test label" in printed[1]
    assert load_spec(str(tmp_path / "mine.yaml")).exportable == ["psi"]
    embedded = pd.read_parquet(tmp_path / "embeddings.parquet")
    assert embedded["name"].tolist() == pd.read_csv(tmp_path / "new.csv", dtype=str)["id"].tolist()
    assert np.stack(embedded["embedding"]).std(axis=0).max() > 0
    assert float(printed[-1]) > 0.7
