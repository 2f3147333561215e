"""Whole `pretextlab` commands on SST, against one RidgeCV fit of the paper's pretext.

python benchmarks/sst_run.py SST_PATH [--sweep]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import hardware, measure_call, measure_command, print_table

from pretextlab.spec.sweep import load_sweep

REPEATS = 3


class Home:
    """A home whose databases exist, and an empty store for whoever asks."""

    def __init__(self, folder, data):
        self.folder, self.data = folder, str(data)
        foreign = ("PREFECT_", "MLFLOW_", "PRETEXTLAB_")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(foreign)}
        self.env["PRETEXTLAB_HOME"] = str(folder)

    def command(self, *arguments):
        program = [Path(sys.executable).with_name("pretextlab"), *arguments]
        return measure_command(program, env=self.env, stderr=subprocess.DEVNULL)

    def on_data(self, *arguments, empty=True):
        if empty:
            self.command("clean")
        return self.command(*arguments, "--data", self.data, "--json")

    def median(self, *arguments, empty=True):
        runs = [self.on_data("run", "sst", *arguments, empty=empty) for _ in range(REPEATS)]
        return sorted(runs, key=lambda run: run.seconds)[REPEATS // 2]


def time_ridgecv(data, folder):
    from sklearn.linear_model import RidgeCV

    from pretextlab.encoders.pretext.pairing.within_class import draw_pairs
    from pretextlab.encoders.pretext.views.text import Sentences, fit_text_view
    from pretextlab.sources.classes import class_codes
    from pretextlab.sources.dataset import LABEL, Dataset
    from pretextlab.sources.sst import ingest_sst

    ingest_sst(data, folder)
    dataset = Dataset(folder)
    rows = dataset.read("train")
    x1, x2 = fit_text_view(Sentences(), dataset, 0).split(rows)
    left, right = draw_pairs(class_codes(rows[LABEL])[0], len(rows), 0)
    peer = RidgeCV(alphas=[0.001, 0.1, 10, 1000])
    return measure_call(peer.fit, x1[left].astype(float), x2[right].astype(float)).seconds


def sweep_rows(home):
    sweep, points = load_sweep("sst-pairs")
    together = home.on_data("sweep", "sst-pairs")
    apart = 0.0
    for point, swept in zip(points, json.loads(together.result)["points"], strict=True):
        settings = [
            f"{key}={json.dumps(value)}" for key, value in (sweep.set | point.settings).items()
        ]
        alone = home.on_data("run", "sst", *(word for one in settings for word in ("--set", one)))
        apart += alone.seconds
        pairs = zip(json.loads(alone.result)["curves"], swept["summary"]["curves"], strict=True)
        if any(abs(one["mean"] - other["mean"]) > 2e-3 for one, other in pairs):
            sys.exit(f"The sweep and the single run disagree at {point.name}.")
    return [
        ("24 separate runs, services up, empty stores", apart, "", ""),
        (
            "`sweep sst-pairs`, the same 24 points",
            together.seconds,
            f"{together.seconds / apart:.2f} of those",
            "0.25",
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sweep", action="store_true", help="also time the 24-point sweep")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        peer = time_ridgecv(options.data, Path(temporary))
        home = Home(Path(temporary) / "home", options.data)
        first = home.on_data("run", "sst")
        alone = home.on_data("run", "sst")
        home.command("up", "--prefect-port", "0", "--mlflow-port", "0", "--dask-port", "0")
        try:
            served = home.median()
            again = home.median(empty=False)
            bare = home.median("--set", "diagnostics.enabled=false")
            swept = sweep_rows(home) if options.sweep else []
        finally:
            home.command("down")
    rows = [
        ("RidgeCV, one fit at 6,920 pairs", peer, "", ""),
        (
            "`run sst`, new home: no databases yet",
            first.seconds,
            f"{first.seconds / peer:.2f} of RidgeCV",
            "",
        ),
        (
            f"`run sst`, no services, empty store ({alone.peak_gb:.1f} GB at most, all processes)",
            alone.seconds,
            f"{alone.seconds / peer:.2f} of RidgeCV",
            "1.5, 3 GB",
        ),
        (
            "`run sst`, services up, empty store",
            served.seconds,
            f"{served.seconds / peer:.2f} of RidgeCV",
            "0.5",
        ),
        (
            "The same again",
            again.seconds,
            f"{again.seconds / served.seconds:.2f} of that run",
            "0.5",
        ),
        (
            "Empty store, without diagnostics",
            bare.seconds,
            f"diagnostics add {served.seconds / bare.seconds - 1:.2f}",
            "0.25",
        ),
        *swept,
    ]
    print(hardware())
    header = ["What", "Seconds", "Ratio", "Target: at most"]
    print_table(header, [(what, f"{seconds:.1f}", *rest) for what, seconds, *rest in rows])


if __name__ == "__main__":
    main()
