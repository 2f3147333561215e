"""Near one label a class, does the ridge head keep up with the best fixed penalty?

python benchmarks/ridge_head_tuning.py SUITE/text/stackoverflow.parquet

The fixed penalty is the best of the head's 11 on the test rows, over the same 20 draws.
"""

import sys

import numpy as np
import pandas as pd
from measure import print_table
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from pretextlab.encoders.moments import total_variance
from pretextlab.evaluation.draws import Budget, Draws
from pretextlab.heads.base import Examples
from pretextlab.heads.least_squares import RELATIVE_ALPHAS
from pretextlab.heads.ridge import RidgeHead


def accuracies(features, codes, is_train, n_labels):
    """Of the tuned head, and then of each fixed penalty."""
    train, test, classes = features[is_train], features[~is_train], int(codes.max()) + 1
    found = []
    for (split,) in Draws(codes[is_train], classes, 20, 0).of(Budget(n_labels)):
        examples = Examples(train[split.train], codes[is_train][split.train], classes)
        alphas = [None, *RELATIVE_ALPHAS * total_variance(examples.features)]
        heads = [RidgeHead(alpha=alpha) for alpha in alphas]
        chosen = [head.predict(head.fit(examples), test).argmax(axis=1) for head in heads]
        found.append((chosen == codes[~is_train]).mean(axis=1))
    return 100 * np.mean(found, axis=0)


def main():
    rows = pd.read_parquet(sys.argv[1])
    codes, is_train = pd.factorize(rows["label"])[0], (rows["split"] == "train").to_numpy()
    words = TfidfVectorizer(sublinear_tf=True, min_df=2).fit(rows["text"][is_train])
    tfidf = words.transform(rows["text"])
    svd = normalize(TruncatedSVD(64, random_state=0).fit(tfidf[is_train]).transform(tfidf))
    table = []
    for name, features in {"TF-IDF": tfidf, "SVD 64": svd}.items():
        for n_labels in (10, 20, 25, 40):
            tuned, *fixed = accuracies(features, codes, is_train, n_labels)
            table.append([name, n_labels, f"{tuned:.1f}", f"{max(fixed):.1f}"])
    print_table(["Features", "Labels", "Tuned", "Best fixed"], table)


if __name__ == "__main__":
    main()
