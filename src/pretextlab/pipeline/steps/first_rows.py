"""The step that keeps only the first training rows of a dataset, as some protocols ask."""

import shutil
from dataclasses import replace

import pyarrow.parquet as pq
from pydantic import JsonValue

from pretextlab.pipeline.steps.data import facts_of
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.dataset import Dataset, part_number, part_path, write_part
from pretextlab.store.store import Draft


def keep_first_rows(workspace: Workspace, data: Data, count: int) -> Data:
    """`data` with its first `count` training rows, and all its other rows."""

    def build(draft: Draft) -> dict[str, JsonValue]:
        dataset, left = workspace.dataset(data), count
        note = f"Only the first {count:,} of {data.train:,} training rows are used."
        replace(dataset.info, notes=[*dataset.info.notes, note]).save(draft.folder)
        for split in ("validation", "test"):
            for part in dataset.parts(split):
                shutil.copyfile(part, part_path(draft.folder, split, part_number(part)))
        for part in dataset.parts("train"):
            if left:
                rows = pq.ParquetFile(part).read()[:left]
                write_part(draft.folder, "train", part_number(part), rows)
                left -= len(rows)
        return facts_of(Dataset(draft.folder))

    ref = workspace.store.make("dataset", {"version": 1, "first": [data.digest, count]}, build)
    return Data(ref, **ref.facts)
