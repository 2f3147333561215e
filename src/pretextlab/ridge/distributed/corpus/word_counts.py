"""A text view whose vocabulary is counted over the whole corpus, on the workers."""

from collections.abc import Sequence

import pyarrow as pa
from dask.delayed import delayed
from distributed import Client

from pretextlab.encoders.pretext.views.text import TextPretext, TextView, text_view_from_tally
from pretextlab.ridge.distributed.cluster import Cluster, tree_reduce
from pretextlab.ridge.distributed.corpus.parquet import read_batches
from pretextlab.sources.dataset import Dataset
from pretextlab.words.vocabulary import count_words, merge_counts, most_frequent


def fit_text_view_on_cluster(
    client: Client, spec: TextPretext, dataset: Dataset, seed: int
) -> TextView:
    """The view that `fit_text_view` gives. Words are pruned only once all counts are in.

    dask-ml's CountVectorizer prunes each partition alone, and so loses thinly spread words.
    """

    def tally(columns: list[str]) -> pa.Table:
        cluster = Cluster(client)
        counts = [delayed(_count_part)(url, columns) for url in dataset.part_urls("train")]
        top = delayed(most_frequent)(tree_reduce(_merge, counts), spec.max_words)
        result, _ = cluster.compute(top, [delayed(len)(part) for part in counts], "Counting words")
        with cluster.explaining_failures():
            return result.result()

    return text_view_from_tally(spec, dataset, seed, tally)


def _count_part(url: str, columns: Sequence[str]) -> pa.Table:
    return merge_counts(count_words(rows, columns) for rows in read_batches(url, columns))


def _merge(*tallies: pa.Table) -> pa.Table:
    return merge_counts(tallies)
