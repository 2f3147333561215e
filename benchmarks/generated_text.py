"""A corpus of made-up documents of any size, for tests and benchmarks of the text pipeline.

Word frequencies follow Zipf's law. Each document has a topic, the latent, which supplies a share
of its words; the label is the topic's parity. A part depends only on the seed and its number.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from pretextlab.seeds import generator
from pretextlab.sources.dataset import LABEL, LATENT, Dataset, DatasetInfo, Split, write_part

_SYLLABLES = [consonant + vowel for consonant in "bdfghjklmnprstvwxyzc" for vowel in "aeiou"]


@dataclass(frozen=True)
class TextGenerator:
    n_words: int = 13848
    n_topics: int = 20
    mean_length: int = 36
    topical_share: float = 0.3
    seed: int = 0

    def part(self, split: Split, number: int, n_rows: int) -> pa.Table:
        random = generator(self.seed, "generated text", split, number)
        lengths = 2 + random.poisson(self.mean_length - 2, n_rows)
        topics = random.integers(self.n_topics, size=n_rows)
        # A log-uniform draw has density 1 / rank.
        uniform = random.random(lengths.sum(), np.float32)
        ranks = np.exp(uniform * np.float32(np.log(self.n_words + 1))).astype(np.int32) - 1
        words = np.minimum(ranks, self.n_words - 1)
        topical = np.flatnonzero(random.random(len(words), np.float32) < self.topical_share)
        # Each topic ranks the vocabulary in an order of its own.
        orders = generator(self.seed, "topics").random((self.n_topics, self.n_words)).argsort()
        words[topical] = orders[np.repeat(topics, lengths)[topical], words[topical]]

        spelled = pa.array(map(_spell, range(self.n_words)), pa.large_string()).take(words)
        _, offsets, letters = spelled.buffers()
        bounds = np.frombuffer(offsets, np.int64)[np.concatenate([[0], np.cumsum(lengths)])]
        texts = pa.LargeStringArray.from_buffers(n_rows, pa.py_buffer(bounds), letters)
        return pa.table(
            {
                "text": texts,
                LABEL: pa.array(["even", "odd"]).take(topics % 2),
                LATENT: pa.array(f"topic {topic}" for topic in range(self.n_topics)).take(topics),
            }
        )

    def write(
        self, folder: Path, train: int, test: int = 0, rows_per_part: int = 100_000
    ) -> Dataset:
        sizes: dict[Split, int] = {"train": train, "test": test}
        for split, size in sizes.items():
            for number, start in enumerate(range(0, size, rows_per_part)):
                rows = self.part(split, number, min(rows_per_part, size - start))
                write_part(folder, split, number, rows)
        names = {LABEL: "parity", LATENT: "topic"}
        DatasetInfo("text", {"text": "text"}, "generated documents", names).save(folder)
        return Dataset(folder)


def _spell(rank: int) -> str:
    """With its trailing space. As in a language, frequent words are short."""
    rest, last = divmod(rank, len(_SYLLABLES))
    return _SYLLABLES[last] + (_spell(rest) if rest else " ")
