import logging
import os
import sys
from pathlib import Path

import dask
import pytest
import torch
from hypothesis import HealthCheck, settings
from lab import lab  # noqa: F401
from remote_files import s3, s3_variables, url  # noqa: F401

# For the clusters that tests start themselves: the profiler can freeze Python 3.11.
dask.config.set({"distributed.worker.profile.enabled": False})
os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Seed before any fixture, so that no test's weights depend on the tests that ran earlier."""
    torch.default_generator.manual_seed(0)


@pytest.fixture(scope="session", autouse=True)
def no_real_home(tmp_path_factory):
    """For the tests that set none of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRETEXTLAB_HOME", str(tmp_path_factory.mktemp("default-home")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which are not ours to commit."""
    folder = os.environ.get("PRETEXTLAB_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set PRETEXTLAB_TEST_DATA (see data/README.md)")
    return Path(folder).resolve()


@pytest.fixture
def profiler_on(monkeypatch):
    """Dask's own default, which a user has."""
    if sys.version_info >= (3, 12):
        pytest.skip("Dask's profiler is safe on this Python")
    monkeypatch.delenv("DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED")
    with dask.config.set({"distributed.worker.profile.enabled": True}):
        yield


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes longer than a small run does."""
    from pretextlab.reporting import figures, panels

    for module in (figures, panels):
        monkeypatch.setattr(module, "save", lambda figure, path: path.write_bytes(b""))


@pytest.fixture(autouse=True)
def plain_library_log():
    """A test that quiets the log, or turns it into events, must not do so for the next one."""
    library = logging.getLogger("pretextlab")
    handlers, level = [*library.handlers], library.level
    yield
    library.handlers[:] = handlers
    library.setLevel(level)
    logging.getLogger("pretextlab.ridge").setLevel(logging.NOTSET)
