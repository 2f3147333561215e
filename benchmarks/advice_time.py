"""The time of `advise` on TREC, against that of the run it recommends. Both start with no cache.

python benchmarks/advice_time.py [trec_train.csv]
"""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import hardware, measure_command, print_table

COMMAND = Path(sysconfig.get_path("scripts"), "pretextlab")


def main():
    data = (
        sys.argv[1] if sys.argv[1:] else f"{os.environ['PRETEXTLAB_TEST_DATA']}/trec/trec_train.csv"
    )
    with TemporaryDirectory() as folder:

        def timed(*arguments):
            """With a store of its own, so that nothing is cached for the next command."""
            with TemporaryDirectory() as store:
                env = os.environ | {"PRETEXTLAB_HOME": folder, "PRETEXTLAB_STORE": store}
                return measure_command([COMMAND, *arguments, "--json"], env=env)

        spec = f"{folder}/advised.yaml"
        advice = timed("advise", data, "--label", "0", "--out", spec)
        found = {"advise": advice, "run, with its own servers": timed("run", spec)}
        env = os.environ | {"PRETEXTLAB_HOME": folder}
        ports = ["--prefect-port", "0", "--mlflow-port", "0", "--dask-port", "0"]
        try:
            subprocess.run([COMMAND, "up", *ports], env=env, check=True, capture_output=True)
            found["run, after `up`"] = measure_command([COMMAND, "run", spec, "--json"], env=env)
        finally:
            subprocess.run([COMMAND, "down"], env=env, check=False, capture_output=True)
    print(hardware(), json.loads(advice.result)["conclusion"], sep="\n")
    rows = [[n, f"{m.seconds:.1f}", f"{advice.seconds / m.seconds:.2f}"] for n, m in found.items()]
    print_table(["command", "seconds", "advise / this"], rows)
    for point in json.loads(found["run, after `up`"].result)["curves"]:
        if point["metric"] == "accuracy":
            print(f"{point['features']}, {point['n_labels']} labels: {point['mean']:.1%}")


if __name__ == "__main__":
    main()
