"""The neighbour graph beside scikit-learn's exact one, and its growth, on generated documents.

python benchmarks/neighbour_graph.py [ROWS ...]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from generated_text import TextGenerator
from measure import hardware, print_table
from sklearn.neighbors import kneighbors_graph

from pretextlab.encoders.base import Training, in_batches
from pretextlab.encoders.pretext.pairing.neighbours import Neighbours
from pretextlab.encoders.tfidf import Tfidf
from pretextlab.neighbours.graph import PARTITION_ROWS, neighbour_graph
from pretextlab.sources.classes import class_codes
from pretextlab.sources.dataset import LATENT


def cpu_seconds(function, *arguments, **named):
    start = time.process_time()
    return function(*arguments, **named), time.process_time() - start


def measured(count, folder):
    dataset, tfidf, k = TextGenerator().write(folder, count), Tfidf(), Neighbours().k
    rows = dataset.read("train")
    X = in_batches(tfidf.restore(tfidf.fit(Training(dataset, 0)), []), rows)
    neighbour_graph(X[:100], k, "cosine", 0)  # loads the compiled search
    graph, seconds = cpu_seconds(neighbour_graph, X, k, "cosine", 0)
    topics = np.empty(graph.weights.shape[0], int)
    topics[graph.nodes] = class_codes(rows[LATENT])[0]
    edges = graph.weights.tocoo()
    within = np.average(topics[edges.row] == topics[edges.col], weights=edges.data)
    ratio = ""
    if count <= PARTITION_ROWS:
        ratio = f"{seconds / cpu_seconds(kneighbors_graph, X, k, metric='cosine')[1]:.2f}"
    return f"{count:,}", f"{seconds:.1f}", ratio, f"{within:.1%}"


def main():
    found = []
    for count in map(int, sys.argv[1:] or [25_000, 100_000, 400_000]):
        with tempfile.TemporaryDirectory() as folder:
            found.append(measured(count, Path(folder)))
    print(hardware())
    print_table(["Rows", "CPU seconds", "Of scikit-learn's", "Edges within a topic"], found)


if __name__ == "__main__":
    main()
