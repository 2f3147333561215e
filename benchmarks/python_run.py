"""`pretextlab.run("digits")`, which starts no server, beside `pretextlab demo`.

python benchmarks/python_run.py

Every run starts on a new home, after one that is not timed, which compiles the kernels.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from statistics import median

from measure import hardware, measure_command, print_table


def on_new_home(*command):
    foreign = ("PREFECT_", "MLFLOW_", "PRETEXTLAB_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(foreign)}
    with tempfile.TemporaryDirectory() as home:
        env["PRETEXTLAB_HOME"] = home
        return measure_command(command, env=env, stderr=subprocess.DEVNULL)


def in_turn(first, second, repeats):
    """The runs of each command. They alternate, so that the machine's drift meets both."""
    return zip(
        *[(on_new_home(*first), on_new_home(*second)) for _ in range(1 + repeats)][1:], strict=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    called = [sys.executable, "-c", "import pretextlab; pretextlab.run('digits')"]
    demo = [sys.executable, "-m", "pretextlab.cli.main", "demo"]
    both = in_turn(called, demo, parser.parse_args().repeats)
    own, other = (median(run.seconds for run in runs) for runs in both)
    print(hardware())
    row = [f"{figure:.2f}" for figure in (own, other, own / other)]
    print_table(["`pretextlab.run`, s", "`pretextlab demo`, s", "Ratio"], [row])


if __name__ == "__main__":
    main()
