"""Short generated texts whose words lean towards a topic."""

import numpy as np
import pyarrow as pa
from encoding import texts_of


def rare_word_texts(count, seed=0, topics=3):
    """Two texts of a topic seldom share a word, so a few labelled ones say little."""
    random = np.random.default_rng(seed)
    labels = random.integers(topics, size=count)
    texts = [
        " ".join([*(f"{n}{'abcdefgh'[y]}" for n in random.integers(100, size=5)), f"z{noise}"])
        for y, noise in zip(labels, random.integers(100, size=count), strict=True)
    ]
    return texts, [f"topic{y}" for y in labels]


def text_dataset(folder, **columns):
    return texts_of(folder, pa.table({k: pa.array(v, pa.string()) for k, v in columns.items()}))
