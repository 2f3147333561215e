import os
import subprocess
import sys

import pytest

from pretextlab.endpoints.library_defaults import quiet_defaults


@pytest.fixture
def variables(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"PRETEXTLAB_HOME": str(tmp_path)})
    return os.environ


def test_telemetry_is_off_and_prefect_lives_in_our_home(variables, tmp_path):
    quiet_defaults()
    assert variables["DO_NOT_TRACK"] == variables["MLFLOW_DISABLE_TELEMETRY"] == "true"
    assert variables["PREFECT_HOME"] == str(tmp_path / "prefect")
    assert "no_proxy" not in variables


def test_the_users_settings_win(variables):
    variables.update(DO_NOT_TRACK="false", PREFECT_HOME="/theirs")
    quiet_defaults()
    assert (variables["DO_NOT_TRACK"], variables["PREFECT_HOME"]) == ("false", "/theirs")


def test_loopback_is_added_once_to_the_hosts_that_skip_a_proxy(variables):
    variables.update(HTTP_PROXY="http://proxy.invalid", NO_PROXY="intranet")
    quiet_defaults()
    quiet_defaults()
    assert variables["no_proxy"] == variables["NO_PROXY"] == "intranet,127.0.0.1"


def test_the_way_to_a_run_imports_nothing_heavy():
    script = (
        "import sys, pretextlab.services.session, pretextlab.endpoints.addresses,"
        "pretextlab.services.control;"
        "print(*{'prefect', 'mlflow', 'dask', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
