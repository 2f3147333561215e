import subprocess
import sys

import pytest
from lab import environment

SCRIPT = """
import sys
from pretextlab.tracking.recorder_process import import_mlflow
import_mlflow({})
from mlflow import MlflowClient
print("pandas" in sys.modules, MlflowClient("http://127.0.0.1:1").tracking_uri)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("hidden", "has_pandas"), [("", False), ('["pandas", "yaml"]', True)])
def test_the_recorder_spares_pandas_unless_mlflow_lacks_a_library(hidden, has_pandas, tmp_path):
    command = [sys.executable, "-c", SCRIPT.format(hidden)]
    printed = subprocess.check_output(command, env=environment(tmp_path), text=True)
    assert printed.split() == [str(has_pandas), "http://127.0.0.1:1"]
