"""`init` on a tall and a wide CSV file of generated numbers, beside pyarrow.csv.read_csv.

    python benchmarks/reading_speed.py [--folder KEEP_FILES_HERE]

Each is timed in a process of its own, after its imports. The targets are 2 and 4 times pyarrow's
time, in under 2 GB.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from measure import hardware, measure_command, print_table
from pyarrow import csv

SHAPES = {(1_000_000, 50): 2, (2000, 20_000): 4}
LABELLED = 1000


def write(path, rows, columns):
    random = np.random.default_rng(0)
    table = {f"f{n}": random.normal(size=rows).round(2) for n in range(columns)}
    table["label"] = [f"k{n % 5}" if n < LABELLED else None for n in range(rows)]
    csv.write_csv(pa.table(table), path)


def timed(reader, path):
    if reader == "init":
        import pandas  # noqa: F401  (pyarrow imports it on first use)

        from pretextlab.pipeline.advice.run import starter_spec
        from pretextlab.pipeline.user_source import source_for

    wall, cpu = time.perf_counter(), time.process_time()
    if reader == "init":
        starter_spec(source_for(path, "label"), seed=0)
    else:
        csv.read_csv(path)
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))


def compare(folder):
    for (rows, columns), target in SHAPES.items():
        path = folder / f"{rows}x{columns}.csv"
        if not path.exists():
            write(path, rows, columns)
        runs = [
            measure_command([sys.executable, __file__, "--time", reader, str(path)])
            for reader in ("pyarrow", "init")
        ]
        (peer_wall, peer_cpu), (wall, cpu) = (json.loads(run.result) for run in runs)
        yield [
            f"{rows:,} x {columns:,}",
            f"{peer_wall:.1f} ({peer_cpu:.1f})",
            f"{wall:.1f} ({cpu:.1f})",
            f"{wall / peer_wall:.2f} ({cpu / peer_cpu:.2f})",
            target,
            f"{runs[1].peak_gb:.2f}",
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--time", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.time:
        return timed(*arguments.time)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PRETEXTLAB_HOME"] = scratch
        print(hardware())
        header = ["Cells", "pyarrow, s (CPU s)", "init, s (CPU s)", "Ratio", "Target", "Peak GB"]
        print_table(header, list(compare(arguments.folder or Path(scratch))))


if __name__ == "__main__":
    main()
