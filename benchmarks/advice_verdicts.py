"""The verdicts of `advise` on sets with few labels, as they are and with the labels shuffled.

python benchmarks/advice_verdicts.py digits --per-class 20 --shuffles 20
python benchmarks/advice_verdicts.py a.parquet b.parquet --per-class 10 --seeds 3

A file needs a column `label`. All its rows are used, but only --per-class labels of each class.
"""

import argparse
import time
from pathlib import Path

import pandas as pd
from measure import print_table
from sklearn.datasets import load_digits

import pretextlab
from pretextlab.seeds import generator


def rows_of(name):
    if name == "digits":
        return load_digits(as_frame=True).frame.rename(columns={"target": "label"})
    return pd.read_parquet(name).drop(columns="split", errors="ignore")


def with_few_labels(rows, per_class, seed, shuffled):
    random = generator(seed, "few labels")
    kept = rows["label"].astype(str).groupby(rows["label"]).sample(per_class, random_state=random)
    if shuffled:
        kept[:] = random.permutation(kept.to_numpy())
    return rows.assign(label="class " + kept)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--per-class", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--shuffles", type=int, default=1)
    options = parser.parse_args()
    trials = [(seed, False) for seed in range(options.seeds)]
    trials += [(seed, True) for seed in range(options.shuffles)]
    print_table(["set", "seed", "labels", "verdict", "best", "against", "gain", "CPU s"], [])
    for name in options.sets:
        rows = rows_of(name)
        for seed, shuffled in trials:
            start = time.process_time()
            few = with_few_labels(rows, options.per_class, seed, shuffled)
            found = pretextlab.advise(few, "label", seed=seed).summary
            best = found["candidates"][0]
            low, high = (100 * edge for edge in best["gain_interval"])
            gain = f"{100 * best['gain']:+.1f} ({low:+.1f} to {high:+.1f}) at {found['budget']}"
            cells = [Path(name).stem, seed, "shuffled" if shuffled else "true", found["verdict"]]
            cells += [best["name"], best["against"], gain, f"{time.process_time() - start:.0f}"]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
