"""The time of the labelling loop's commands, as whole processes, and of fits with new labels.

python benchmarks/labelling_speed.py commands SUITE/text/SET.parquet [--repeats N]
python benchmarks/labelling_speed.py tables SUITE --release PYTHON
python benchmarks/labelling_speed.py growth

`commands` runs beside `plain_script.py`, on 6,000 texts. `tables` runs beside the release that
the interpreter PYTHON imports. `growth` takes generated data to many classes and rows.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import hardware, print_table

HERE = Path(__file__).resolve().parent
PRETEXTLAB = [sys.executable, "-m", "pretextlab.cli.main"]
PLAIN = [sys.executable, HERE / "plain_script.py"]
TEXTS, NEW_TEXTS, FIRST_LABELS = 6000, 100, 120
REFITS = """
import sys, time, warnings, numpy as np, pandas as pd, pretextlab
warnings.simplefilter("ignore")
rows = pd.read_parquet(sys.argv[1])
rows = rows[rows.pop("split") == "train"]
labels, seconds = rows.pop("label").astype(object), []
for draw in range(6):
    y = labels.groupby(labels).sample(20, random_state=draw).reindex(rows.index)
    started = time.perf_counter(), time.process_time()
    pretextlab.FewLabelClassifier().fit(rows, y)
    seconds.append([time.perf_counter() - started[0], time.process_time() - started[1]])
print(*np.median(seconds[1:], axis=0))
"""


def run_in(folder, command):
    """Run it with a home in `folder`. Returns the CPU and wall seconds, and what it printed."""

    def seconds():
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([used.ru_utime + used.ru_stime, time.perf_counter()])

    before, home = seconds(), {"PRETEXTLAB_HOME": f"{folder}/home"}
    done = subprocess.run(
        command, cwd=folder, env=os.environ | home, capture_output=True, text=True, check=True
    )
    return seconds() - before, done.stdout


def one_loop(rows):
    """(steps, 2) CPU seconds of pretextlab and of the script, from an empty home."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        rows[TEXTS:][["text"]][:NEW_TEXTS].to_csv(f"{folder}/new.csv", index=False)
        for count in (FIRST_LABELS, 2 * FIRST_LABELS):
            some = rows[:TEXTS].assign(label=rows["label"][:count].astype(str))
            some[["text", "label"]].to_csv(f"{folder}/texts.csv", index=False)
            both = [*PRETEXTLAB, "fit", "texts.csv"], [*PLAIN, "fit", "texts.csv", "model"]
            found.append([run_in(folder, command)[0][0] for command in both])
        ours = [*PRETEXTLAB, "predict", "texts", "new.csv", "--out", "ours.csv"]
        plain = [*PLAIN, "predict", "new.csv", "model", "plain.csv"]
        return [*found, [run_in(folder, command)[0][0] for command in (ours, plain)]]


def commands(given):
    rows = pd.read_parquet(given.data).sample(frac=1, random_state=0).reset_index(drop=True)
    one_loop(rows)  # Compiles the kernels, which happens once for an installation.
    seconds = np.median([one_loop(rows) for _ in range(given.repeats)], axis=0)
    steps = "first fit", "fit with more labels", f"predict {NEW_TEXTS} rows"
    print_table(
        ["CPU seconds", "pretextlab", "plain script", "ratio"],
        [
            [step, f"{ours:.2f}", f"{plain:.2f}", f"{ours / plain:.2f}"]
            for step, (ours, plain) in zip(steps, seconds, strict=True)
        ],
    )


def tables(given):
    def refit_seconds(python, path):
        with tempfile.TemporaryDirectory() as folder:
            return list(
                map(float, run_in(folder, [python, "-c", REFITS, path.resolve()])[1].split())
            )

    found = {
        path.stem: np.array([refit_seconds(it, path) for it in (sys.executable, given.release)])
        for path in sorted(given.suite.glob("table/*.parquet"))
    }
    found["all"] = sum(found.values())
    print_table(
        ["set", "seconds", "release", "ratio", "CPU seconds", "release", "ratio"],
        [
            [name, *(f"{it:.2f}" for ours, other in both.T for it in (ours, other, ours / other))]
            for name, both in found.items()
        ],
    )


def generated(kind, count, classes, per_class):
    """Rows around a centre for each class: 20 numbers, or 13 words of which 5 are the class's."""
    random, codes = np.random.default_rng(0), np.arange(count) % classes
    if kind == "table":
        values = random.normal(size=(classes, 20))[codes] + 0.6 * random.normal(size=(count, 20))
        rows = pd.DataFrame(values.round(3)).add_prefix("x")
    else:
        words = np.array(["".join(one) for one in random.choice(list("abcdefghijkl"), (6000, 7))])
        topics = random.integers(len(words), size=(classes, 12))
        own = topics[codes[:, None], random.integers(12, size=(count, 5))]
        drawn = words[np.hstack([own, random.integers(600, size=(count, 8))])]
        rows = pd.DataFrame({"text": list(map(" ".join, drawn))})
    return rows.assign(label=pd.Series(codes[: classes * per_class]).map("class_{}".format))


def growth(given):
    lines = []
    for kind in ("text", "table"):
        for sizes in [(10_000, 500, 2), (10_000, 500, 5), *((n, 8, 15) for n in given.rows)]:
            with tempfile.TemporaryDirectory() as folder:
                generated(kind, *sizes).to_csv(f"{folder}/rows.csv", index=False)
                seconds, _ = run_in(folder, [*PRETEXTLAB, "fit", "rows.csv"])
            lines.append([kind, *sizes, *(f"{one:.1f}" for one in seconds)])
    print_table(["first fit", "rows", "classes", "labels a class", "CPU seconds", "seconds"], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = parser.add_subparsers(required=True)
    each = {part: parts.add_parser(part.__name__) for part in (commands, tables, growth)}
    for part, own in each.items():
        own.set_defaults(part=part)
    each[commands].add_argument("data", type=Path)
    each[commands].add_argument("--repeats", type=int, default=5)
    each[tables].add_argument("suite", type=Path)
    each[tables].add_argument("--release", required=True, help="an interpreter with release 0.2")
    each[growth].add_argument("--rows", type=int, nargs="+", default=[6000, 60_000])
    given = parser.parse_args()
    print(hardware())
    given.part(given)


if __name__ == "__main__":
    main()
