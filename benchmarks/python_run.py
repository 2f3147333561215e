"""`pretextlab.run` beside `pretextlab demo`, and SST beside an earlier release.

python benchmarks/python_run.py [--sst SST_PATH --earlier PYTHON]

PYTHON is the interpreter of an environment that has the earlier release installed. Every run
starts on a new home, after one that is not timed, which compiles the kernels.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from statistics import median

from measure import hardware, measure_command, print_table

COMMAND = ["-m", "pretextlab.cli.main"]
# The three curves that release 0.1 has.
PAPER_ONLY = ["--set", "methods.psi_neighbours=null"]
RIDGE_FIT = """
import time, numpy as np, pretextlab
from scipy import sparse
random = np.random.default_rng(0)
words = random.zipf(1.2, (6920, 19)) % 13848
places = np.arange(words.size) // 19, words.ravel()
x1 = sparse.csr_array((np.ones(words.size, "f4"), places), (6920, 13848))
x2 = x1 @ random.standard_normal((13848, 300), "f4") + random.standard_normal((6920, 300), "f4")
seconds = []
for _ in range(8):
    started = time.perf_counter()
    pretextlab.PretextRidge([0.001, 0.1, 10, 1000]).fit(x1, x2)
    seconds.append(time.perf_counter() - started)
print(np.median(seconds[1:]))
"""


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


def row(what, own, other, target):
    return what, f"{own:.2f}", f"{other:.2f}", f"{own / other:.2f}", target


def seconds(runs):
    return median(run.seconds for run in runs)


def largest_difference(run, earlier):
    def means(one):
        curves = json.loads(one.result)["curves"]
        return {(row["features"], row["metric"], row["n_labels"]): row["mean"] for row in curves}

    return max(abs(means(run)[point] - mean) for point, mean in means(earlier).items())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sst")
    parser.add_argument("--earlier")
    parser.add_argument("--repeats", type=int, default=3)
    given, python = parser.parse_args(), sys.executable
    called = [python, "-c", "import pretextlab; pretextlab.run('digits')"]
    runs = in_turn(called, [python, *COMMAND, "demo"], given.repeats)
    rows = [row('`pretextlab.run("digits")`, `pretextlab demo`', *map(seconds, runs), 0.5)]
    if given.sst and given.earlier:
        sst = [*COMMAND, "run", "sst", "--data", given.sst, "--json"]
        now, then = in_turn([python, *sst, *PAPER_ONLY], [given.earlier, *sst], given.repeats)
        print(f"SST's curves differ by at most {largest_difference(now[0], then[0]):.1g}.")
        whole = [on_new_home(python, *sst) for _ in range(2)][1:]
        fits = (float(on_new_home(one, "-c", RIDGE_FIT).result) for one in (python, given.earlier))
        rows += [
            row("`run sst`, the paper's curves", seconds(now), seconds(then), 1),
            row("`run sst`, with its label-free curve too", seconds(whole), seconds(then), ""),
            row("`PretextRidge` on generated counts, 13848 -> 300", *fits, 1),
        ]
    print(hardware())
    print_table(["What", "Seconds", "Beside", "Ratio", "Target: at most"], rows)


if __name__ == "__main__":
    main()
