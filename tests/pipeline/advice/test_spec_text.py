from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pretextlab.errors import InputError
from pretextlab.evaluation.metrics import METRICS
from pretextlab.pipeline.advice.candidates import method_of, pilot_methods
from pretextlab.pipeline.advice.run import save_spec
from pretextlab.pipeline.advice.spec_text import spec_text
from pretextlab.pipeline.user_source import source_for
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.tables.source import Table
from pretextlab.spec.loading import validate_spec
from pretextlab.spec.yaml_text import parse_yaml

INFOS = {
    "text": DatasetInfo("text", {"a": "text"}, ""),
    "two texts": DatasetInfo("text", {"a": "text", "b": "text"}, ""),
    "narrow table": DatasetInfo("table", dict.fromkeys("ab", "number"), ""),
    "table": DatasetInfo("table", dict.fromkeys("abcdefgh", "number"), ""),
    "arrays": DatasetInfo("arrays", {"x1": "vector", "x2": "vector"}, ""),
    "images": DatasetInfo("image", {"pixels": "image"}, "", image_shape=[8, 8, 3]),
}


def loaded(text, folder):
    return validate_spec(parse_yaml(text.encode(), "spec"), "spec", folder)


@pytest.mark.parametrize("data", INFOS)
@pytest.mark.parametrize("metric", ["balanced_accuracy", "mae"])
def test_every_candidate_s_spec_means_that_candidate(tmp_path, data, metric):
    methods, source = pilot_methods(INFOS[data], METRICS[metric]), Table(path="/data.csv")
    for candidate in [*methods.recipes, *methods.mask_candidates()]:
        learned = [candidate, *methods.usual()]
        spec = loaded(spec_text(source, methods.baselines, learned, 3, []), tmp_path)
        wanted = [*methods.baselines.values(), *(one.keys for one in learned)]
        for method, keys in zip(spec.methods.values(), wanted, strict=True):
            assert method.features == method_of(keys).features and not method.uses_labels
            assert method.head == method_of(keys).head
            assert method.head.takes_numbers or metric != "mae"
        assert spec.exportable[0] == "psi" and spec.seed == 3
        assert all(spec.methods[name].effective_role == "baseline" for name in methods.baselines)


@given(st.text(min_size=1))
@example("no")
@example("¼")
@example("null")
@example("1e3")
@example('a: "b" # c\nseed: 9\u2028\x85{x}')
def test_users_text_stays_text(tmp_path, typed):
    source = Table(
        path=f"/my data/x{typed.replace('/', '')}.csv", label=typed, types={typed: "number"}
    )
    methods = pilot_methods(DatasetInfo("table", {typed: "number", "other": "number"}, ""))
    text = spec_text(source, methods.baselines, methods.mask_candidates()[:1], 0, [typed])
    spec = loaded(text, tmp_path)
    assert (spec.source, spec.seed) == (source, 0)
    assert spec.methods["psi"].views[0].hide == (typed,)


def test_settings_reach_the_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = ["source.label_before=:", "decimal=,", "test=held.csv", "source.ignore=[a, 2]"]
    source = source_for("data.csv", "0", ["body"], settings)
    assert (source.label_before, source.decimal, source.ignore) == (":", ",", ("a", 2))
    assert (source.text, source.test) == ("body", str(tmp_path / "held.csv"))
    assert source_for("views.npz", None).kind == "arrays"
    with pytest.raises(InputError, match="grop"):
        source_for("data.csv", "0", [], ["source.grop=a"])


def test_an_edited_spec_is_not_overwritten(tmp_path):
    source = Table(path="/reviews.csv.gz")
    names = [Path(save_spec(text, source, tmp_path, None)).name for text in ("a", "a", "b")]
    assert names == ["reviews-advised.yaml", "reviews-advised.yaml", "reviews-advised-2.yaml"]
