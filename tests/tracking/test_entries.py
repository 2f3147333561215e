"""The lines of a pending record are a stored format."""

import json

import numpy as np
import pytest

from pretextlab.tracking import entries
from pretextlab.tracking.entries import TimedEntry

POINT = {"metric": "accuracy", "n_labels": 20, "mean": 0.5, "stderr": None}
STORED = [
    ("start", entries.StartRun(experiment="sst", run_id="sst-1", settings={"seed": 0}, data={})),
    ("log_tags", entries.LogTags(tags={"provenance.dirty": "true"})),
    ("log_losses", entries.LogLosses(child="psi", step=3, values={"loss": 0.5})),
    ("log_picture", entries.LogPicture(child="psi", name="seen", step=3, pixels=[[[0, 0, 9]]])),
    ("log_facts", entries.LogFacts(child="psi", facts={"device": "cpu"})),
    ("log_child", entries.LogChild(child="a", settings={}, curves=[POINT], numbers={"n": 1.0})),
    ("log_compared", entries.LogCompared(child="a", settings={"k": 1}, curves=[POINT])),
    ("save_view", entries.SaveView(metrics=["accuracy"], columns=["params.`k`"], is_sweep=True)),
    ("log_folder", entries.LogFolder(description="Done.")),
    ("close", entries.CloseRun(status="KILLED")),
]
FIELDS = [
    ["sst", "sst-1", {"seed": 0}, {}],
    [{"provenance.dirty": "true"}],
    ["psi", 3, {"loss": 0.5}],
    ["psi", "seen", 3, [[[0, 0, 9]]]],
    ["psi", {"device": "cpu"}],
    ["a", {}, [POINT], {"n": 1.0}],
    ["a", {"k": 1}, [POINT]],
    [["accuracy"], ["params.`k`"], True],
    ["Done."],
    ["KILLED"],
]


@pytest.mark.parametrize(("stored", "fields"), list(zip(STORED, FIELDS, strict=True)))
def test_a_stored_line_is_read_as_its_entry_and_written_back(stored, fields):
    kind, entry = stored
    for line in (json.dumps([kind, fields, 7]), TimedEntry(entry, 7).to_json()):
        read = TimedEntry.from_json(line)
        assert read == (entry, 7) and type(read.entry) is type(entry)


def test_numpy_numbers_are_written_as_plain_ones():
    line = TimedEntry(entries.LogLosses("psi", np.int64(1), {"loss": np.float32(2)}), 7).to_json()
    assert line == '["log_losses", ["psi", 1, {"loss": 2.0}], 7]'
