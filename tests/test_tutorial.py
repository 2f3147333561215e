"""Runs the tutorials' code as it stands on their pages."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from lab import PATIENCE, SCRIPTS

pytestmark = pytest.mark.slow
PAGES = Path(__file__).parents[1] / "docs" / "tutorials"
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def followed(page, lab, folder):
    """What each block of code prints. A block of YAML is saved under the name before it."""
    env = lab.env | {"PATH": f"{SCRIPTS}{os.pathsep}{lab.env['PATH']}"}
    blocks = r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```"
    for name, language, code in re.findall(blocks, (PAGES / page).read_text(), re.DOTALL):
        if language == "yaml":
            (folder / name).write_text(code)
            continue
        command = [*RUNNERS[language], code]
        done = subprocess.run(
            command, env=env, cwd=folder, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        yield done.stdout


def test_the_tutorial_goes_from_no_labels_to_predictions(lab, tmp_path):
    printed = [" ".join(text.split()) for text in followed("predictions.md", lab, tmp_path)]
    assert "40 typical rows" in printed[1] and "1,497 rows, 40 labelled" in printed[3]
    wrong = pd.read_csv(tmp_path / "round1.csv")["id"][0]
    assert wrong in pd.read_csv(tmp_path / "corrected.csv")["id"].tolist()
    assert "20 rows that the model is unsure of" in printed[5]
    assert "1,497 rows, 60 labelled" in printed[7] and "1 label was changed" in printed[7]
    predicted = pd.read_csv(tmp_path / "predictions.csv")
    assert predicted["name"].tolist() == pd.read_csv(tmp_path / "new.csv")["id"].tolist()
    assert float(printed[-1]) > 0.85


def test_the_first_experiment_finds_what_its_page_says(lab, tmp_path):
    answer, table = followed("experiment.md", lab, tmp_path)
    assert "report.html" in answer
    accuracy = pd.read_csv(io.StringIO(table), index_col="n_labels")
    gain = accuracy["psi"] - accuracy["pixels"]
    assert gain[20] > 0.05 and gain.iloc[-1] < 0.01
    assert (accuracy["psi_half"] < accuracy["pixels"]).all()
