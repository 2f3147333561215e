import sys

import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """A home and a current folder of its own, in which a test may write modules."""
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.chdir(tmp_path)
