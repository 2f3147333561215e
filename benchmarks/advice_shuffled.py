"""How often does the advice see help where there is none? The digits, with shuffled labels.

python benchmarks/advice_shuffled.py --shuffles 20
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from pretextlab.advice.candidates import menu_for
from pretextlab.advice.ranking import advise
from pretextlab.seeds import generator
from pretextlab.sources.dataset import LABEL, Dataset, write_part
from pretextlab.sources.digits import ingest_digits


def verdict(seed):
    with TemporaryDirectory() as name:
        folder = Path(name)
        ingest_digits(folder, seed)
        dataset = Dataset(folder)
        rows = dataset.read("train")
        labels = rows[LABEL].take(generator(seed, "shuffle").permutation(len(rows)))
        write_part(folder, "train", 0, rows.drop_columns(LABEL).append_column(LABEL, labels))
        return advise(dataset, menu_for(dataset.info), max_labels=200, seed=seed).verdict


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=20)
    print(dict(Counter(map(verdict, range(parser.parse_args().shuffles)))))
