"""The rows of a data set to label next."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.encoders.base import in_batches
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.pipeline.fit.choosing import (
    novel_rows,
    rarity_of,
    typical_rows,
    uncertain_rows,
    uncertainty_of,
)
from pretextlab.pipeline.fit.fitting import Candidate, Fit, fit_model
from pretextlab.pipeline.fit.novelty import landmarks_in, map_rows
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.labelled_rows import select_labelled_rows
from pretextlab.pipeline.steps.results import Data
from pretextlab.seeds import generator, sample_rows
from pretextlab.sources.dataset import ROW, Dataset
from pretextlab.sources.repeats import input_keys

MAX_CONSIDERED = 20_000
# At most this share of the rows comes from groups that resemble no known class.
NOVEL_SHARE = 0.5


@dataclass(frozen=True)
class Suggestion:
    """The rows to label next, and how they were chosen."""

    rows: Array
    """Positions among the source's rows, the most useful first."""
    how: Literal["typical", "uncertain", "random"]
    task: Task
    """What the labels so far are."""
    novel: int = 0
    """So many of the first rows each stand for a group that resembles no known class."""
    classes: Sequence[str] = ()
    """The classes or tags among the labels so far."""
    predictions: Callable[[], pa.Table] | None = None
    """Gives the model's for these rows, if a model chose them."""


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

    With classes, rows of groups that resemble none of them come before the uncertain ones. Which
    rows are alike is judged in the features of the first encoder.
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
    found = partial(Suggestion, task=labels.task, classes=labels.classes or ())
    if at_random:
        chosen = random.choice(considered, count, False)
        positions = dataset.read("train", [ROW])[ROW].to_numpy()
        return found(positions[chosen], "random")

    some = labels.train_rows[sample_rows(len(labels.train), MAX_CONSIDERED, seed, "known rows")]
    rows, known = dataset.take("train", considered), dataset.take("train", some)
    positions = rows[ROW].to_numpy()
    if labels.is_varied:
        fit = fit_model(run, data, candidates, seed)
        novel, unsure = _chosen_by(fit, run, data, rows, known, count)
        chosen = np.append(novel, unsure)
        predictions = partial(fit.predictor.predictions, rows.take(chosen))
        return found(positions[chosen], "uncertain", novel=len(novel), predictions=predictions)
    encoder = fit_with_inputs(run, data, next(iter(candidates.values())).method.features, seed)
    transform = run.workspace.restore(encoder)
    covered = in_batches(transform, known) if len(known) else None
    chosen = typical_rows(in_batches(transform, rows), count, seed, covered)
    return found(positions[chosen], "typical")


def _chosen_by(
    fit: Fit, run: Executor, data: Data, rows: pa.Table, known: pa.Table, count: int
) -> tuple[Array, Array]:
    """Return `count` positions in `rows`: those of novel groups, and those that are uncertain."""
    # Through the store's encoders, which have a costly one's features of these rows already.
    predictor, transforms = fit.predictor, [run.workspace.restore(one) for one in fit.encoders]
    features, novel, seed = in_batches(transforms[0], rows), np.zeros(0, np.int64), predictor.seed
    if predictor.novelty:
        landmarks = landmarks_in(run.workspace, run(map_rows, data, fit.encoders[0], seed))
        labelled, most = in_batches(transforms[0], known), math.ceil(NOVEL_SHARE * count)
        novel = novel_rows(landmarks, features, predictor.novelty(features), labelled, most)
    if len(novel) == count:
        return novel, novel[:0]

    def judged(batch: pa.Table) -> Array:
        """Return (n, 1 + outputs): each row's uncertainty, and then its outputs."""
        each = predictor.each_output(batch, transforms)
        outputs = predictor.blend(each)
        return np.column_stack([uncertainty_of(outputs, each, predictor.decision), outputs])

    others = np.delete(np.arange(len(rows)), novel)
    found = in_batches(judged, rows)[others]
    rarity = rarity_of(found[:, 1:]) if predictor.task == "classes" else None
    unsure = uncertain_rows(features[others], found[:, 0], count - len(novel), seed, rarity)
    return novel, others[unsure]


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
