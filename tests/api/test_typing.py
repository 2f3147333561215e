"""What a user's type checker sees of the exports."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import pretextlab

ROOT = Path(__file__).parents[2]
REVEALED = {
    "result": r"pretextlab\.api\.run\.RunResult",
    "result.curves": r"pandas\.DataFrame",
    "result.summary": r"TypedDict\(.?pretextlab\.api\.run\.RunSummary.*",
    'result.summary["answer"]': r"(builtins\.)?str",
    'pretextlab.load(result.summary["id"])': r"(?=.*PsiTransformer)(?=.*FewLabelClassifier).*",
    "classifier.fit(X, y)": r"pretextlab\.[\w.]+\.FewLabelClassifier",
    "classifier.predict(X)": r"numpy\.ndarray\[.*",
    "classifier.predict_proba(X)": r"numpy\.ndarray\[.*",
    "regressor.fit(X, y)": r"pretextlab\.[\w.]+\.FewLabelRegressor",
    "regressor.predict(X)": r"numpy\.ndarray\[.*",
} | {f"pretextlab.{name}": r"(def |Overload|type\[).*" for name in pretextlab.__all__}
PROGRAM = """
import numpy as np
import pretextlab

X, y = np.zeros((4, 2)), np.zeros(4)
result = pretextlab.run("digits", seed=1, overrides=["evaluation.draws=2"])
classifier, regressor = pretextlab.FewLabelClassifier(), pretextlab.FewLabelRegressor()
pretextlab.FewLabelClasifier
pretextlab.run("digits", seed="one")
result.summary["anwser"]
"""
# The large libraries would take a minute to check, and are not the subject.
CONFIG = """
[mypy]
[mypy-dask.*,distributed.*,matplotlib.*,mlflow.*,prefect.*,torch.*,transformers.*,rich.*,PIL.*]
follow_imports = skip
follow_imports_for_stubs = true
[mypy-huggingface_hub.*,sentence_transformers.*,cryptography.*,httpx.*,numba.*,pyarrow.*]
follow_imports = skip
follow_imports_for_stubs = true
"""


def test_every_export_resolves():
    assert all(getattr(pretextlab, name).__name__ == name for name in pretextlab.__all__)
    assert "FewLabelClassifier" in dir(pretextlab)


@pytest.mark.slow
def test_mypy_sees_the_real_types_of_a_wheel_and_refuses_a_misspelt_name(tmp_path):
    sources, packages, project = (tmp_path / name for name in ("sources", "packages", "project"))
    for name in ("src", "flows", "tasks"):
        litter = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(ROOT / name, sources / name, ignore=litter)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, sources)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, sources]
    subprocess.run(build, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(packages)
    # A user who wants the types of pandas has its stubs.
    (packages / "pandas-stubs").mkdir()
    (packages / "pandas-stubs/__init__.pyi").write_text("class DataFrame: ...")

    project.mkdir()
    (project / "mypy.ini").write_text(CONFIG)
    (project / "user.py").write_text(PROGRAM + "".join(f"reveal_type({one})\n" for one in REVEALED))
    # On the interpreter's path, a package counts as installed, and so needs its py.typed.
    printed = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--cache-dir=/dev/null", "user.py"],
        cwd=project,
        env={"PYTHONPATH": str(packages)},
        capture_output=True,
        text=True,
    ).stdout

    errors = re.findall(r"error: .*\[([\w-]+)\]$", printed, re.M)
    assert errors == ["attr-defined", "arg-type", "typeddict-item"], printed
    revealed = re.findall(r'Revealed type is "(.*)"$', printed, re.M)
    for (expression, pattern), found in zip(REVEALED.items(), revealed, strict=True):
        assert re.fullmatch(pattern, found), f"{expression} is {found}"
