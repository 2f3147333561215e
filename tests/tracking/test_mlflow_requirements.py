import json
import shutil
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pytest
from own_package import write_package
from packaging.requirements import Requirement

from pretextlab.parts.registry import resolve
from pretextlab.tracking.mlflow_model import log_model

HUB = {"transformers", "sentence-transformers", "huggingface-hub"}
SENTENCES = {"kind": "sentence", "target": {"kind": "sentence_encoder"}}


def logged(folder, settings):
    """Each required package's versions, by its name."""
    (folder / "model").mkdir()
    entry = {"settings": {"kind": "svd"}, "inputs": [{"settings": settings, "inputs": []}]}
    index = {"default": "psi", "methods": {"psi": {"encoder": entry}}}
    (folder / "model/model.json").write_text(json.dumps(index))
    client = SimpleNamespace(
        log_artifacts=lambda _, given, to: shutil.copytree(
            given, folder / "run" / to, dirs_exist_ok=True
        )
    )
    log_model(client, "run", folder / "model")
    lines = Path(folder, "run/model/requirements.txt").read_text().splitlines()
    needed = [Requirement(line) for line in lines if not line.startswith("#")]
    assert not any(one.marker and "extra" in str(one.marker) for one in needed)
    return {one.name: str(one.specifier) for one in needed}


@pytest.mark.parametrize(
    ("encoder", "expected"),
    [
        ({"kind": "tfidf"}, set()),
        ({"kind": "joint_embedding"}, set()),
        ({"kind": "pretrained", "model": "any"}, HUB),
        ({"kind": "joint_embedding", "model": "any"}, HUB),
        ({"kind": "view", "views": SENTENCES}, HUB),
    ],
)
def test_a_model_from_the_hub_brings_its_libraries(tmp_path, encoder, expected):
    needed = logged(tmp_path, resolve("encoder", encoder).model_dump(mode="json"))
    assert HUB & set(needed) == expected
    assert "numpy" in needed and "pretextlab" not in needed


@pytest.mark.parametrize("key", ["kind", "backbone"])
def test_own_code_brings_what_it_imports_and_is_not_run(tmp_path, monkeypatch, key):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "needy_part.py").write_text("import os, needy_helper, pretextlab\nraise SystemExit")
    (tmp_path / "needy_helper.py").write_text("from hypothesis import given")
    own = {"kind": "needy_part:Mine"}
    needed = logged(tmp_path, own if key == "kind" else {key: own})
    assert needed["hypothesis"] == f"=={version('hypothesis')}" and "pretextlab" not in needed


@pytest.mark.parametrize("from_source", [False, True])
def test_a_plugin_is_required_unless_no_index_has_it(tmp_path, monkeypatch, from_source):
    workspace = write_package(tmp_path / "site")
    (workspace / "little-1.0.dist-info/top_level.txt").write_text("little")
    if from_source:
        (workspace / "little-1.0.dist-info/direct_url.json").write_text("{}")
    monkeypatch.syspath_prepend(workspace)
    assert ("little" in logged(tmp_path, {"kind": "components"})) is not from_source
