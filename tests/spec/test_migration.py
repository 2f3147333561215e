"""The keys of spec format 1 give the same specs as today's, wherever they are written."""

import pytest
import yaml

from pretextlab.errors import InputError
from pretextlab.spec.benchmark import load_benchmark
from pretextlab.spec.loading import load_spec, spec_yaml
from pretextlab.spec.sweep import load_sweep

OLD = {
    "format": 1,
    "probe": {"kind": "pcr"},
    "methods": {
        "raw": {"probe": {"kind": "logistic"}},
        "tuned": {"use": "network", "network": {"kind": "finetune", "draws": 3}},
        "scratch": {"use": "network", "probe": {"kind": "ridge"}, "network": {"kind": "resnet18"}},
    },
}
NEW = {
    "head": {"kind": "pcr"},
    "methods": {
        "raw": {"head": {"kind": "logistic"}},
        "tuned": {"head": {"kind": "finetune", "draws": 3}},
        "scratch": {"use": "x1", "head": {"kind": "resnet18"}},
    },
}
BASE = {"name": "mine", "extends": "yearbook-small"}


def written(folder, document):
    (path := folder / "mine.yaml").write_text(yaml.safe_dump(document, sort_keys=False))
    return str(path)


def test_in_a_file_a_dict_and_settings(tmp_path):
    expected = load_spec(BASE | NEW)
    assert load_spec(BASE | OLD) == load_spec(written(tmp_path, BASE | OLD)) == expected
    assert load_spec(BASE, overrides=[f"{key}={value}" for key, value in OLD.items()]) == expected


def test_settings_with_the_old_keys_change_a_spec_of_today(tmp_path):
    saved = written(tmp_path, yaml.safe_load(spec_yaml(load_spec("yearbook-small"))))
    for spec in ("yearbook-small", saved):
        settings = ["methods.raw.probe.kind=pcr", "methods.resnet18.network.epochs=1"]
        methods = load_spec(spec, overrides=settings).methods
        assert (methods["raw"].head.kind, methods["resnet18"].head.epochs) == ("pcr", 1)


def test_the_kind_of_a_network_decides_its_features_whichever_setting_names_it():
    settings = ["methods.resnet18.network.kind=finetune"]
    settings += ["methods.psi_finetuned.network.kind=resnet18"]
    settings += ["methods.psi.use=network", "methods.psi.head.kind=resnet18"]
    methods = load_spec("yearbook-small", overrides=settings).methods
    uses = [methods[name].use for name in ("resnet18", "psi_finetuned", "psi")]
    assert uses == ["psi", "x1", "x1"]


def test_in_a_sweep(tmp_path):
    sweep = {"spec": "digits", "set": {"probe.kind": "logistic"}, "grid": {"probe.C": [2, 3]}}
    _, points = load_sweep(written(tmp_path, sweep))
    assert [(point.spec.head.kind, point.spec.head.C) for point in points] == [
        ("logistic", 2),
        ("logistic", 3),
    ]


def test_in_a_benchmark():
    setting = "methods.all={mine: {encoder: {kind: columns}, probe: {kind: pcr}}}"
    benchmark = load_benchmark("example", overrides=[setting])
    spec = benchmark.experiment("iris", "table", 0, task="classes", rows=100, metric="accuracy")
    assert spec.methods["mine"].head.kind == "pcr"


def test_use_network_without_a_network_is_explained():
    with pytest.raises(InputError, match="digits: `use: network` and a `network` go together"):
        load_spec("digits", overrides=["methods.raw.use=network"])
