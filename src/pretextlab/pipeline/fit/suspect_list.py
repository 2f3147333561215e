"""The sheet of a fit's suspect labels. It holds the rows' cells, and so stays on this machine."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.pipeline.fit.fitting import Fit
from pretextlab.pipeline.user_source import OwnSource
from pretextlab.sources.dataset import ROW, Dataset
from pretextlab.sources.repeats import input_keys
from pretextlab.sources.sheets import PREVIEW_SIDES, Sheet, chosen_rows, write_sheet
from pretextlab.store.runs import SUSPECTS


def suspect_sheet(fit: Fit, source: OwnSource, copies: dict[int, list[int]]) -> Sheet:
    """A line for each suspect, which also stands for the `copies` of its row."""
    groups = [[one.row, *copies.get(one.row, ())] for one in fit.suspects]
    marks, side = fit.predictor.info.missing_labels or (), PREVIEW_SIDES[".xlsx"]
    sheet = chosen_rows(source, list(chain(*groups)), marks=marks, preview_side=side)
    lines = count()
    sheet = sheet.with_copies_joined([list(islice(lines, len(group))) for group in groups])
    sheet = replace(sheet, task=fit.labels.task, classes=fit.labels.classes or ())
    suggested = pa.array(one.suggested for one in fit.suspects)
    return sheet.with_guesses(suggested, [one.score for one in fit.suspects])


def write_suspects(sheet: Sheet, folder: Path) -> None:
    write_sheet(sheet, folder / f"{SUSPECTS}.csv")
    if sheet.previews:
        write_sheet(sheet, folder / f"{SUSPECTS}.xlsx")


def copies_of(counted: Array, dataset: Dataset) -> dict[int, list[int]]:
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
