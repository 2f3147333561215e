import json
import os

import pytest

from pretextlab.endpoints import addresses
from pretextlab.endpoints.process_tokens import process_token
from pretextlab.endpoints.started_services import StartedServices, services_folder
from pretextlab.errors import InputError


@pytest.fixture(autouse=True)
def variables(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"PRETEXTLAB_HOME": str(tmp_path)})
    services_folder().mkdir()
    return os.environ


def save_record(supervisor):
    StartedServices(
        supervisor, "http://p.invalid/api", "http://m.invalid", "tcp://d", ready=True
    ).save()


def everything():
    names = ("tracking_uri", "mlflow_ui_url", "dask_address")
    return [getattr(addresses, name)() for name in names]


def test_living_services_are_used():
    save_record(process_token())
    assert everything() == ["http://m.invalid", "http://m.invalid", "tcp://d"]


def test_a_cluster_that_imported_other_code_is_not_used(monkeypatch, tmp_path, caplog):
    module = tmp_path / "__init__.py"
    module.touch()
    monkeypatch.setattr("pretextlab.endpoints.started_services.PACKAGE", tmp_path)
    save_record(process_token())
    assert addresses.dask_address() == "tcp://d"
    os.utime(module, (0, 0))
    assert addresses.dask_address() is None
    assert "pretextlab down" in caplog.text


def test_the_record_of_dead_services_is_ignored(tmp_path):
    save_record(process_token() + "0")
    assert everything() == [f"sqlite:///{tmp_path}/mlflow/mlflow.db", None, None]


def test_the_users_servers_come_first_and_links_hold_no_password(variables):
    save_record(process_token())
    variables.update(
        MLFLOW_TRACKING_URI="https://me:secret@mine.invalid/",
        DASK_SCHEDULER_ADDRESS="tcp://mine",
    )
    assert everything() == [
        "https://me:secret@mine.invalid/",
        "https://mine.invalid",
        "tcp://mine",
    ]


def test_a_record_from_a_newer_version_is_refused():
    (services_folder() / "services.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        addresses.dask_address()
