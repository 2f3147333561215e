"""CI-enforcing pairs across partitions.

The driver sees only how many rows of each class each part has. From that table a worker can draw
any row's partner, uniformly from its whole class, as a part and a place within it. X1 is then sent
to the partner's part, since a sparse X1 is far smaller than the dense X2 that would come back.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dask.delayed import delayed
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.pretext.pairing.within_class import (
    UNLABELLED,
    other_member,
    require_pairable,
    spread_evenly,
)
from pretextlab.ridge.distributed.cluster import Cluster, Opaque
from pretextlab.ridge.distributed.corpus.parquet import read_column
from pretextlab.ridge.distributed.corpus.reader import Reader, hold_out_keys
from pretextlab.ridge.distributed.partitions import Source
from pretextlab.ridge.problem import Problem, from_keyed_pairs
from pretextlab.seeds import generator

# The shuffle has a task for each two buckets of parts, so their number is bounded.
MAX_BUCKETS = 32


@dataclass(frozen=True)
class Plan:
    urls: list[str]
    column: str
    classes: list[Any]
    counts: Array
    """(parts, classes)"""
    pairs: Array
    """(parts,): how many pairs take their X1 from each part."""
    seed: int

    def bucket_of(self, part: Any) -> Any:
        return part % MAX_BUCKETS

    def members(self, part: int) -> Array:
        """The part's labelled rows, class by class."""
        labels = read_column(self.urls[part], self.column)
        codes = pc.index_in(labels, value_set=pa.array(self.classes, labels.type))
        codes = codes.fill_null(UNLABELLED).to_numpy()
        return np.asarray(np.argsort(codes, kind="stable")[np.sum(codes == UNLABELLED) :])

    def draw(self, part: int) -> tuple[Array, Array, Array]:
        """Per pair from `part`: its place in `members`, and its partner's part and place."""
        random, own = generator(self.seed, "pairs", part), self.counts[part]
        left = spread_evenly(own.sum(), self.pairs[part], random)
        kinds = np.repeat(np.arange(len(own)), own)[left]
        within_parts = np.cumsum(self.counts, axis=1) - self.counts
        ranks = self.counts[:part].sum(axis=0)[kinds] + left - within_parts[part, kinds]
        sizes = self.counts.sum(axis=0)
        # Positions in a line-up of all labelled rows, by class and then by part.
        drawn = (np.cumsum(sizes) - sizes)[kinds] + other_member(ranks, sizes[kinds], random)
        cell_sizes = self.counts.T.ravel()
        cell_ends = np.cumsum(cell_sizes)
        cells = np.searchsorted(cell_ends, drawn, side="right")
        parts = cells % len(self.urls)
        return left, parts, within_parts[parts, kinds] + drawn - (cell_ends - cell_sizes)[cells]


class _Shipment(NamedTuple):
    X1: Matrix
    keys: Array
    left: Array
    """For each pair, its row of X1; then its partner's part and place."""
    parts: Array
    places: Array


def plan_pairs(cluster: Cluster, urls: list[str], column: str, count: int, seed: int) -> Plan:
    client = cluster.client
    with cluster.explaining_failures():
        tallies = client.gather(client.map(_tally, urls, column=column, pure=False))
    classes = sorted(set().union(*tallies))
    counts = np.array([[tally.get(name, 0) for name in classes] for tally in tallies], np.int64)
    require_pairable(counts.sum(axis=0), count, classes)
    labelled = counts.sum(axis=1)
    rounds, rest = divmod(count, int(labelled.sum()))
    extra = generator(seed, "pairs by part").multivariate_hypergeometric(labelled, rest)
    return Plan(urls, column, classes, counts, rounds * labelled + extra, seed)


def paired_sources(plan: Plan, reader: Reader) -> list[Any]:
    """For each part, a delayed `Source` of the pairs that take their X2 from it."""
    job = delayed(Opaque((plan, reader)), traverse=False)
    buckets = range(min(len(plan.urls), MAX_BUCKETS))
    outgoing = [delayed(_ship)(job, bucket) for bucket in buckets]
    incoming = [delayed(_receive)(*(sent[bucket] for sent in outgoing)) for bucket in buckets]
    parts = range(len(plan.urls))
    return [delayed(_source)(job, part, incoming[plan.bucket_of(part)]) for part in parts]


def _tally(url: str, column: str) -> dict[Any, int]:
    names, counts = pc.value_counts(read_column(url, column).drop_null()).flatten()
    return dict(zip(names.to_pylist(), counts.to_pylist(), strict=True))


def _ship(job: Opaque, bucket: int) -> list[list[_Shipment]]:
    plan, reader = job.value
    outgoing: list[list[_Shipment]] = [[] for _ in range(MAX_BUCKETS)]
    for part in range(bucket, len(plan.urls), MAX_BUCKETS):
        if not plan.pairs[part]:
            continue
        left, parts, places = plan.draw(part)
        for pairs, rows, position in _rows_of(reader, plan.urls[part], plan.members(part)[left]):
            X1, _ = reader.views(rows, plan.urls[part])
            keys, destinations = hold_out_keys(rows, X1), plan.bucket_of(parts[pairs])
            for destination in np.unique(destinations):
                going = destinations == destination
                sent, row = np.unique(position[going], return_inverse=True)
                partners = parts[pairs[going]], places[pairs[going]]
                outgoing[destination].append(_Shipment(X1[sent], keys[sent], row, *partners))
    return outgoing


def _receive(*arrivals: list[_Shipment]) -> _Shipment | None:
    shipments = [shipment for arrival in arrivals for shipment in arrival]
    if not shipments:
        return None
    X1s, keys, lefts, parts, places = zip(*shipments, strict=True)
    starts = np.cumsum([0, *map(len, keys[:-1])])
    left = np.concatenate([rows + start for rows, start in zip(lefts, starts, strict=True)])
    X1 = sparse.vstack(X1s, "csr") if sparse.issparse(X1s[0]) else np.concatenate(X1s)
    return _Shipment(X1, np.concatenate(keys), left, np.concatenate(parts), np.concatenate(places))


def _source(job: Opaque, part: int, arrived: _Shipment | None) -> Source:
    plan, reader = job.value
    return partial(_meet_partners, plan, reader, part, arrived)


def _meet_partners(
    plan: Plan, reader: Reader, part: int, arrived: _Shipment | None
) -> Iterator[Problem]:
    if arrived is None:
        return
    here, url = arrived.parts == part, plan.urls[part]
    left, partners = arrived.left[here], plan.members(part)[arrived.places[here]]
    for pairs, rows, right in _rows_of(reader, url, partners):
        _, X2 = reader.views(rows, url)
        # The collapsed targets are dense, so only a batch of them is made at a time.
        batch = np.unique(left[pairs], return_inverse=True)[1] // reader.batch_size
        for some in (batch == number for number in range(batch.max() + 1)):
            yield from_keyed_pairs(arrived.X1, X2, left[pairs][some], right[some], arrived.keys)


def _rows_of(reader: Reader, url: str, wanted: Array) -> Iterator[tuple[Array, pa.Table, Array]]:
    """By batch: the entries of `wanted` in it, those rows once each, and each entry's row."""
    for start, rows in reader.batches(url):
        entries = np.flatnonzero((wanted >= start) & (wanted < start + len(rows)))
        if len(entries):
            distinct, position = np.unique(wanted[entries] - start, return_inverse=True)
            yield entries, rows.take(distinct), position
