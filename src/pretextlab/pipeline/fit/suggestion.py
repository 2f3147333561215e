"""The rows of a data set to label next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.encoders.base import in_batches
from pretextlab.errors import InputError
from pretextlab.pipeline.fit.choosing import rarity_of, typical_rows, uncertain_rows, uncertainty_of
from pretextlab.pipeline.fit.fitting import Candidate, fit_model
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.labelled_rows import select_labelled_rows
from pretextlab.pipeline.steps.results import Data
from pretextlab.seeds import generator
from pretextlab.sources.dataset import ROW, Dataset
from pretextlab.sources.repeats import input_keys

MAX_CONSIDERED = 20_000


@dataclass(frozen=True)
class Suggestion:
    """The rows to label next, and how they were chosen."""

    rows: Array
    """Positions among the source's rows, the most useful first."""
    how: Literal["typical", "uncertain", "random"]


def suggest_rows(
    run: Executor,
    data: Data,
    candidates: Mapping[str, Candidate],
    count: int,
    seed: int,
    *,
    at_random: bool = False,
) -> Suggestion:
    """Choose `count` rows without a label: typical ones at first, and uncertain ones later.

    Which rows are alike is judged in the features of the first candidate's encoder.
    """
    whole = run.workspace.dataset(data)
    labels = run.workspace.labels(run(select_labelled_rows, data))
    dataset, with_label = run.workspace.dataset(data, labels=False), whole.labelled_rows("train")
    open_rows = np.setdiff1d(np.arange(data.train), with_label)
    if not 1 <= count <= len(open_rows):
        remedy = f"Ask for 1 to {len(open_rows):,}." if len(open_rows) else "There is none to add."
        raise InputError(
            f"{count:,} rows were asked for, and {data.title} has {len(open_rows):,} without a "
            f"label. {remedy}"
        )
    # Seeded by the labels so far too, so that each round gets a sample of its own.
    random = generator(seed, "random rows", len(with_label))
    considered = _distinct(whole, open_rows, labels.train_rows, count, random)
    if at_random:
        chosen = random.choice(considered, count, False)
        return Suggestion(dataset.read("train", [ROW])[ROW].to_numpy()[chosen], "random")

    rows = dataset.take("train", considered)
    encoder = fit_with_inputs(run, data, next(iter(candidates.values())).method.features, seed)
    transform = run.workspace.restore(encoder)
    features, positions = in_batches(transform, rows), rows[ROW].to_numpy()
    if not labels.is_varied:
        known = dataset.take("train", labels.train_rows)
        covered = in_batches(transform, known) if len(known) else None
        return Suggestion(positions[typical_rows(features, count, seed, covered)], "typical")

    fit = fit_model(run, data, candidates, seed)
    # Through the store's encoders, which have a costly one's features of these rows already.
    predictor, transforms = fit.predictor, [run.workspace.restore(one) for one in fit.encoders]

    def judged(batch: pa.Table) -> Array:
        """Return (n, 1 + outputs): each row's uncertainty, and then its outputs."""
        each = predictor.each_output(batch, transforms)
        outputs = predictor.blend(each)
        return np.column_stack([uncertainty_of(outputs, each, predictor.decision), outputs])

    found = in_batches(judged, rows)
    chosen = uncertain_rows(features, found[:, 0], count, seed, rarity_of(found[:, 1:]))
    return Suggestion(positions[chosen], "uncertain")


def _distinct(
    dataset: Dataset, open_rows: Array, labelled: Array, count: int, random: np.random.Generator
) -> Array:
    """Return a sorted sample of `open_rows`, in which no row repeats another or a `labelled` one.

    Copies are included only as far as they are needed to make up `count` rows.
    """
    rows = np.sort(random.choice(open_rows, min(max(MAX_CONSIDERED, count), len(open_rows)), False))
    keys = input_keys(dataset, "train", rows)
    is_new = np.zeros(len(rows), bool)
    is_new[np.unique(keys, return_index=True)[1]] = True
    is_new &= ~np.isin(keys, input_keys(dataset, "train", labelled))
    return np.sort(rows[np.argsort(~is_new, kind="stable")[: max(count, int(is_new.sum()))]])
