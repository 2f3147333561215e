"""Datasets of given rows, and encoders fitted on them and read back from disk."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from pretextlab.encoders.base import Training
from pretextlab.sources.dataset import PIXELS, Dataset, DatasetInfo, write_part
from pretextlab.store.state import State


def _kind(field):
    if pa.types.is_fixed_size_list(field.type):
        return "vector"
    return "category" if pa.types.is_string(field.type) else "number"


def _dataset(folder, rows, info):
    folder = Path(tempfile.mkdtemp(dir=folder))
    for number, part in enumerate(filter(len, [rows[: len(rows) // 2], rows[len(rows) // 2 :]])):
        write_part(folder, "train", number, part)
    info.save(folder)
    return Dataset(folder)


def number_rows(values):
    return pa.table({f"c{n}": column for n, column in enumerate(np.asarray(values, float).T)})


def table_of(folder, rows):
    inputs = {field.name: _kind(field) for field in rows.schema}
    return _dataset(folder, rows, DatasetInfo("table", inputs, "a table"))


def texts_of(folder, rows):
    inputs = dict.fromkeys(rows.column_names, "text")
    return _dataset(folder, rows, DatasetInfo("text", inputs, "some texts"))


def image_rows(images):
    size = int(np.prod(images.shape[1:]))
    return pa.table({PIXELS: pa.array([image.tobytes() for image in images], pa.binary(size))})


def images_of(folder, images):
    info = DatasetInfo("image", {PIXELS: "image"}, "pictures", image_shape=list(images.shape[1:]))
    return _dataset(folder, image_rows(images), info)


def fit(part, dataset, seed=0):
    """The part as it is restored from its stored state, and the state as `fit` returned it."""
    inputs = [fit(one, dataset, seed)[0] for one in (*part.inputs(), *part.fit_inputs())]
    state = part.fit(Training(dataset, seed, inputs, dataset.folder))
    state.save(folder := Path(tempfile.mkdtemp(dir=dataset.folder)))
    return part.restore(State.load(folder), inputs[: len(part.inputs())]), state
