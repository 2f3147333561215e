"""Which credentials go to which server, in a shell that has run `eval "$(pretextlab env)"`."""

import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.endpoints import addresses
from pretextlab.endpoints.certificate import write_certificate
from pretextlab.endpoints.credentials import export_lines
from pretextlab.endpoints.process_tokens import process_token
from pretextlab.endpoints.started_services import StartedServices, forget_exports, services_folder
from pretextlab.services import control

ALL = ("prefect", "mlflow", "dask")


@pytest.fixture
def variables(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"PRETEXTLAB_HOME": str(tmp_path)})
    services_folder().mkdir()
    return os.environ


def up(password, port=1, services=ALL):
    """The record of an `up`. Nothing is sent to its addresses."""
    where = f"127.0.0.1:{port}"
    last = StartedServices.last()
    StartedServices(
        *(process_token(), f"http://{where}1/api", f"http://{where}2", f"tls://{where}3"),
        dict.fromkeys(services, ""),
        ready=True,
        password=password,
        earlier_logins=last.all_logins() if last else [],
    ).save()


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_a_shell_reads_any_value_back(value):
    script = f'{export_lines({"VALUE": value})[0]}\nprintf %s "$VALUE"'
    assert subprocess.check_output(["/bin/sh", "-c", script]).decode() == value


def test_what_an_earlier_up_exported_is_not_taken_for_the_users_servers(variables):
    up("first")
    variables.update(control.shell_variables())
    up("second", port=2)
    up("third", port=3)
    assert addresses.tracking_uri() == "http://127.0.0.1:32"
    assert addresses.dask_address() == "tls://127.0.0.1:33"
    forget_exports()
    assert variables.keys().isdisjoint(control.shell_variables())


def test_the_users_servers_get_the_users_credentials_or_none(variables):
    up("ours")
    theirs = {
        "PREFECT_API_URL": "https://prefect.invalid/api",
        "MLFLOW_TRACKING_URI": "https://mlflow.invalid",
        "MLFLOW_TRACKING_USERNAME": "me",
        "MLFLOW_TRACKING_PASSWORD": "mine",
        "DASK_SCHEDULER_ADDRESS": "tls://dask.invalid",
    }
    expected = variables | theirs
    variables.update(control.shell_variables() | theirs)
    forget_exports()
    assert variables == expected


@pytest.mark.parametrize(
    ("uri", "password"),
    [
        ("http://127.0.0.1:12", "ours"),
        ("http://localhost:12/", "ours"),
        ("http://127.0.0.1:123", None),
        ("http://127.0.0.1:12@mlflow.invalid", None),
        ("http://mlflow.invalid:12", None),
    ],
)
def test_only_our_mlflow_gets_our_password(variables, uri, password):
    up("ours")
    variables.update(control.shell_variables(), MLFLOW_TRACKING_URI=uri)
    used = addresses.sign_in_to_mlflow(addresses.tracking_uri())
    assert variables.get("MLFLOW_TRACKING_PASSWORD") == password
    assert used == ("http://127.0.0.1:12" if password else uri)


def test_env_leaves_the_users_own_settings_and_keeps_a_proxy_out(variables):
    up("ours", services=ALL[1:])
    variables.update(
        MLFLOW_TRACKING_URI="sqlite:///mine.db",
        DASK_SCHEDULER_ADDRESS="tls://dask.invalid",
        http_proxy="http://proxy.invalid",
    )
    assert control.shell_variables() == {
        "PREFECT_API_URL": "http://127.0.0.1:11/api",
        "MLFLOW_TRACKING_USERNAME": "pretextlab",
        "MLFLOW_TRACKING_PASSWORD": "ours",
        "no_proxy": "127.0.0.1",
        "NO_PROXY": "127.0.0.1",
    }


def test_a_certificate_is_private_and_valid_on_any_clock(tmp_path):
    write_certificate(path := tmp_path / "dask.pem")
    certificate, now = x509.load_pem_x509_certificate(path.read_bytes()), datetime.now(UTC)
    assert path.stat().st_mode & 0o777 == 0o600
    assert certificate.not_valid_before_utc < now - timedelta(days=1)
    assert certificate.not_valid_after_utc > now + timedelta(days=36500)
