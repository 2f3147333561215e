import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from lab import lab  # noqa: F401

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which are not ours to commit."""
    folder = os.environ.get("PRETEXTLAB_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set PRETEXTLAB_TEST_DATA (see data/README.md)")
    return Path(folder).resolve()
