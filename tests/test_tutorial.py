"""Runs the tutorial's code as it stands on the page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from lab import PATIENCE, SCRIPTS

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


@pytest.mark.slow
def test_the_tutorial_goes_from_no_labels_to_predictions(lab, tmp_path):
    env = lab.env | {"PATH": f"{SCRIPTS}{os.pathsep}{lab.env['PATH']}"}
    printed = []
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        command = [*RUNNERS[language], code]
        done = subprocess.run(
            command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        printed.append(" ".join(done.stdout.split()))

    assert "30 typical rows" in printed[1] and "10 rows that the model is unsure of" in printed[3]
    assert "1,497 rows, 40 labelled" in printed[5]
    predicted = pd.read_csv(tmp_path / "predictions.csv")
    assert predicted["name"].tolist() == pd.read_csv(tmp_path / "new.csv")["id"].tolist()
    assert float(printed[-1]) > 0.85
