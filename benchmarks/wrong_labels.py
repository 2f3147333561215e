"""How many wrong labels lead `suspects_`, beside cleanlab's ranking of the same probabilities.

python benchmarks/wrong_labels.py SUITE [PATTERN ...] [--draws N]

Of 15 labels a class, one in 15 is changed to another class at random. The first suspects, one and
a half times as many as were changed, are looked at.
"""

import argparse
import os
import tempfile
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from measure import print_table
from suite_sets import suite_sets

from pretextlab import FewLabelClassifier
from pretextlab.pipeline.fit import fitting

PER_CLASS = 15
CLEANLAB_SCORES = ("self_confidence", "normalized_margin")


def with_wrong_labels(data, number):
    """The partial labels of one draw, and the rows whose label was changed."""
    chosen, random = data.draw(PER_CLASS, number), np.random.default_rng(number)
    labels, wrong = data.labelled(chosen), random.choice(chosen, len(data.classes), False)
    for row in wrong:
        labels[row] = random.choice(data.classes[data.classes != labels[row]]).item()
    return labels, wrong


def found_in_draw(data, number):
    labels, wrong = with_wrong_labels(data, number)
    with patch.object(fitting, "find_suspects", wraps=fitting.find_suspects) as spy:
        suspects = FewLabelClassifier().fit(data.inputs(train=True), labels).suspects_
    held_out, results, source_rows = spy.call_args.args
    given, rows = (held_out.train, results.outputs), source_rows(held_out.train_rows)
    issues = find_label_issues(*given, return_indices_ranked_by="self_confidence", n_jobs=1)
    rankings = [
        suspects["row"].to_numpy(),
        rows[issues],
        *(rows[get_label_quality_scores(*given, method=one).argsort()] for one in CLEANLAB_SCORES),
    ]
    return [len(suspects), *(np.isin(it[: 3 * len(wrong) // 2], wrong).sum() for it in rankings)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path)
    parser.add_argument("only", nargs="*", default=["text/search_snippets"])
    parser.add_argument("--draws", type=int, default=10)
    given, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for data in suite_sets(given.suite, given.only):
        with tempfile.TemporaryDirectory() as home:
            os.environ["PRETEXTLAB_HOME"] = home
            found = np.mean([found_in_draw(data, number) for number in range(given.draws)], axis=0)
        rows.append([data.name, len(data.classes), *(f"{one:.1f}" for one in found)])
    header = ["set", "wrong", "suspects", "pretextlab", "find_label_issues", *CLEANLAB_SCORES]
    print_table(header, rows)


if __name__ == "__main__":
    main()
