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


def tagged_texts(count, names=("billing", "=login", "late, again"), seed=0):
    """The texts, and each one's list of tags. A tag adds two of its five words."""
    random = np.random.default_rng(seed)
    tags = [np.flatnonzero(row) for row in random.random((count, len(names))) < 0.3]
    texts = [
        " ".join(
            [f"t{tag}w{n}" for tag in own for n in random.integers(5, size=2)]
            + [f"any{n}" for n in random.integers(100, size=5)]
        )
        for own in tags
    ]
    return texts, [sorted(names[tag] for tag in own) for own in tags]
