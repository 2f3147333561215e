"""Generated short texts, each on one topic."""

import numpy as np


def topic_texts(count, topics=3, seed=0, own_words=40):
    """The texts, and their topics. Half of a text's eight words are its topic's own."""
    random = np.random.default_rng(seed)
    labels = random.integers(topics, size=count)
    texts = [
        " ".join(
            [f"t{label}w{n}" for n in random.integers(own_words, size=4)]
            + [f"any{n}" for n in random.integers(200, size=4)]
        )
        for label in labels
    ]
    return texts, labels
