"""The sheet of a fit's suspect labels. It holds the rows' cells, and is never uploaded."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.execution.backend import Backend
from pretextlab.pipeline.fit.fitting import Fit
from pretextlab.pipeline.steps.data import look_at
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.pipeline.user_source import OwnSource
from pretextlab.sources.dataset import ROW, Dataset
from pretextlab.sources.repeats import input_keys
from pretextlab.sources.sheets import PREVIEW_SIDES, Sheet, chosen_rows, write_sheet
from pretextlab.store.copies import Copies
from pretextlab.store.runs import SUSPECTS
from pretextlab.urls import is_url


def suspect_sheet(workspace: Workspace, source: OwnSource, data: Data, fit: Fit) -> Sheet:
    """A line for each suspect, which also stands for the copies of its row."""
    finding = partial(_copies_of, fit.labels.train_rows)
    copies = look_at(workspace, data, finding) if fit.labels.copies else {}
    groups = [[one.row, *copies.get(one.row, ())] for one in fit.suspects]
    store, rows, marks = workspace.store, [*chain(*groups)], fit.predictor.info.missing_labels or ()

    def read(_: Backend) -> Sheet:
        with Copies(store) as downloads:
            local = source.on_this_machine(downloads)
            return chosen_rows(local, rows, marks=marks, preview_side=PREVIEW_SIDES[".xlsx"])

    # A worker reads data at URLs, which a cluster's driver would have to download.
    backend = workspace.backend
    is_remote = backend.is_cluster and all(map(is_url, source.places()))
    sheet = backend.run(read, name="suspects") if is_remote else read(backend)
    lines = count()
    sheet = sheet.with_copies_joined([list(islice(lines, len(group))) for group in groups])
    sheet = replace(sheet, task=fit.labels.task, classes=fit.labels.classes or ())
    suggested = pa.array(one.suggested for one in fit.suspects)
    return sheet.with_guesses(suggested, [one.score for one in fit.suspects])


def write_suspects(sheet: Sheet, folder: Path) -> None:
    write_sheet(sheet, folder / f"{SUSPECTS}.csv")
    if sheet.previews:
        write_sheet(sheet, folder / f"{SUSPECTS}.xlsx")


def _copies_of(counted: Array, dataset: Dataset) -> dict[int, list[int]]:
    """For each `counted` training row, the labelled rows that were left out as its copies.

    All rows of the result are positions in the source.
    """
    labelled = dataset.labelled_rows("train")
    keys = input_keys(dataset, "train", labelled).tolist()
    rows = dataset.take("train", labelled, [ROW])[ROW].to_pylist()
    first, copies = dict[int, int](), defaultdict[int, list[int]](list)
    for key, row, is_counted in zip(keys, rows, np.isin(labelled, counted), strict=True):
        if first.setdefault(key, row) != row and not is_counted:
            copies[first[key]].append(row)
    return copies
