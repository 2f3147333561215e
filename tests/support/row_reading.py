"""Attempts to read training rows back from the files of a saved model.

They are given the training rows, to tell whether what they read is right.
"""

import json
from dataclasses import replace

import numpy as np
from scipy import sparse, stats
from scipy.spatial.distance import cdist

from pretextlab.arrays import dense
from pretextlab.encoders.base import Encoder
from pretextlab.encoders.outliers import GAP
from pretextlab.heads.trees import sum_of_leaves
from pretextlab.model.parts import SavedPart, restored_together
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.new_data import rows_of_objects
from pretextlab.store.state import State


def what_is_readable(folder, given, raw=None, names=()):
    """The attempts that succeed, by name. `raw` is (n, d), and `names` each belong to one row."""
    rows = rows_of_objects(given, DatasetInfo.load(folder))
    states = {path.parent.name: State.load(path.parent) for path in folder.rglob("state.json")}
    methods = json.loads((folder / "model.json").read_text())["methods"].values()
    encoders = [SavedPart.read(folder, one["encoder"], {}) for one in methods]
    parts = {saved.name + str(saved.part): saved for one in encoders for saved in _within(one)}
    encodings = [] if raw is None else [np.asarray(raw, float)]
    for saved, fitted in zip(parts.values(), restored_together([*parts.values()]), strict=True):
        encodings += [fitted(rows)] if isinstance(saved.part, Encoder) else fitted.split(rows)
    encodings = [np.unique(np.nan_to_num(dense(one)), axis=0) for one in encodings]
    # A text with no known word is all zeros, and so is near any small weight.
    encodings = [one[one.any(axis=1)] for one in encodings]

    found = set()
    text = "".join(path.read_text() for path in folder.rglob("*.json")).lower()
    if any(name.lower() in text for name in names):
        found.add("names")
    for state in states.values():
        for array in state.arrays.values():
            found |= _in_an_array(np.atleast_2d(dense(array)).astype(float), encodings)
        if raw is not None:
            found |= _cells_in(state, np.asarray(raw, float))
    for position, encoder in enumerate(encoders):
        if head := states.get(f"head-{position}"):
            features = restored_together([encoder])[0](rows)
            if "roots" in head.arrays and _smallest_leaf(head, features) < 5:
                found.add("leaves")
            is_linear = "intercept" in head.arrays and "idf" in encoder.state.arrays
            if is_linear and _texts_in(head, encoder.state, features):
                found.add("words of a text")
    return found


def _within(saved):
    return [saved, *(found for one in saved.inputs for found in _within(one))]


def _in_an_array(array, encodings):
    found = set()
    for stored in (array, array.T):
        for rows in encodings:
            if min(rows.shape) < 4 or stored.shape[1] != rows.shape[1]:
                continue
            attempts = {"rows": _are_rows, "mapped rows": _are_mapped_rows, "span": _span_rows}
            found |= {name for name, attempt in attempts.items() if attempt(stored, rows)}
    return found


def _are_rows(stored, rows):
    """Whether a vector is much nearer to one row than to any other, at any length or offset."""
    for metric in ("euclidean", "correlation") if rows.shape[1] > 16 else ("euclidean",):
        distances = np.nan_to_num(cdist(stored, rows, metric), nan=1)
        distances = np.sqrt(distances.clip(0)) if metric == "correlation" else distances
        first, second = np.sort(distances, axis=1)[:, :2].T
        if (first < 0.05 * second).any():
            return True
    return False


def _are_mapped_rows(stored, rows):
    """Whether the vectors are rows after each column was put through a rising map of its own."""
    varies = (np.ptp(stored, axis=0) > 0) & (np.ptp(rows, axis=0) > 0)
    if len(stored) < 20 or varies.sum() < 4:
        return False
    stored, rows = (stats.rankdata(one[:, varies], axis=0) / len(one) for one in (stored, rows))
    matched = stats.rankdata(rows[cdist(stored, rows).argmin(axis=1)], axis=0) / len(stored)
    return np.mean(np.isclose(matched, stored).all(axis=0)) > 0.5


def _span_rows(stored, rows):
    """Whether a few vectors span the rows, from which sparse rows follow by a rotation."""
    rows = rows - rows.mean(axis=0)
    if len(rows) > rows.shape[1] or np.linalg.matrix_rank(rows, 1e-4) < 0.9 * len(rows):
        return False
    _, values, axes = np.linalg.svd(stored, full_matrices=False)
    axes = axes[values > 1e-5 * values[0]]
    if len(axes) > 0.9 * rows.shape[1]:
        return False
    return np.mean(np.square(rows @ axes.T).sum(axis=1) > 0.98 * np.square(rows).sum(axis=1)) > 0.5


def _cells_in(state, raw):
    """Measurements that one row has: as they are, or as the ends from which limits were set."""
    cells = np.unique(raw[np.isfinite(raw) & (raw != np.rint(raw))])
    limits = [one["usual"] for one in state.settings.get("encodings", ())]
    if "low" in state.arrays:
        limits = np.column_stack([state.arrays["low"], state.arrays["high"]])
    low, high = np.reshape([one for one in limits if np.isfinite(one).all()], (-1, 2)).T
    reach = GAP * (high - low) / (2 * GAP + 1)
    stored = [dense(one).ravel() for one in state.arrays.values() if one.dtype == np.float64]
    tried = {"cells": np.concatenate([[], *stored]), "ends": np.append(low + reach, high - reach)}
    return {
        name for name, values in tried.items() if np.isin(values.round(11), cells.round(11)).any()
    }


def _smallest_leaf(head, features):
    """How many distinct rows it holds."""
    is_leaf = head.arrays["children"][:, 0] < 0
    counting = replace(
        head, arrays=head.arrays | {"values": sparse.eye_array(len(is_leaf)).tocsr()}
    )
    return sum_of_leaves(counting, np.unique(dense(features), axis=0)).sum(axis=0)[is_leaf].min()


def _texts_in(head, tfidf, features):
    """Whether terms with the same weight, as it is or over their idf, make up one text."""
    weights, present = head.arrays["weights"][:, 0], dense(features) > 0
    for values in (weights, weights / tfidf.arrays["idf"]):
        order = np.argsort(values)
        breaks = np.flatnonzero(np.diff(values[order]) > 1e-5 * np.abs(values[order][1:])) + 1
        groups = [terms for terms in np.split(order, breaks) if len(terms) >= 12]
        if sum(present[:, terms].all(axis=1).any() for terms in groups if values[terms[0]]) >= 3:
            return True
    return False
