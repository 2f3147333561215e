"""Settings that are written down mean the same when they are read again, anywhere."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pretextlab.spec.anchoring import anchored
from pretextlab.spec.loading import parse_setting, setting_option
from pretextlab.spec.sweep import Sweep
from pretextlab.spec.yaml_text import parse_yaml, to_yaml

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False)
TEXTS = st.text("019eo_.-+ ,:#'[=nä\n")


@given(st.recursive(SCALARS | TEXTS, lambda own: st.lists(own) | st.dictionaries(TEXTS, own)))
@example(["1e3", "09", "0o7", "no", "2024-01-01", ",", 1e-5, {"1e3": 1e30}])
def test_a_value_comes_back_from_a_file_and_from_an_option(value):
    assert parse_yaml(to_yaml({"key": value}), "") == {"key": value}
    assert parse_setting(setting_option("key", value)[1]) == ("key", value)


def test_only_a_local_model_and_the_files_of_an_own_part_become_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("bert/config.json", "mean/best.pt"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    unchanged = [
        {"kind": "pretrained", "model": "org/name"},
        {"kind": "table", "label": "mean/best.pt", "types": {"model": "mean"}},
        {"kind": "mine:Part", "pool": "mean", "mark": ".", "out": "new.txt", "odd": "a.\0"},
    ]
    assert anchored(unchanged[:2]) == unchanged[:2] and anchored(unchanged) == unchanged
    assert anchored({"kind": "pretrained", "model": "bert"})["model"] == str(tmp_path / "bert")
    own = anchored({"kind": "mine:Part", "files": ["mean/best.pt"]})
    assert own["files"] == [str(tmp_path / "mean/best.pt")]


@pytest.mark.parametrize(
    ("encoder", "key", "more"),
    [
        ({"kind": "mine:Part"}, "encoder.file", {}),
        ([{"kind": "columns"}, {"kind": "mine:Part"}], "encoder.1.options.file", {}),
        ({"kind": "columns"}, "encoder.file", {"encoder.kind": ["mine:Part", "mine:Other"]}),
    ],
)
def test_the_swept_files_of_an_own_part_become_paths(tmp_path, monkeypatch, encoder, key, more):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.pt").touch()
    values = {key: ["a.pt", "none.pt"], "source.label": ["a.pt"], **more}
    keys = {"name": "x", "spec": {"source": {"kind": "table"}, "encoder": encoder}}
    expected = values | {key: [str(tmp_path / "a.pt"), "none.pt"]}
    assert Sweep(**keys, grid=values).standalone().grid == expected
    assert Sweep(**keys, search={"trials": 2, "space": values}).standalone().listed == expected
