"""Backbones that are taken out of a model, and used without pretextlab."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from tiny_runs import (
    TUNING,
    hub_model,
    image_source,
    network,
    own_backbone,
    reviews,
    run,
    slanted,
    table_source,
)

import pretextlab
from pretextlab import InputError

IMAGES, SLANTS = slanted(40)
NEW = list(IMAGES[:5])
SCALED = torch.tensor(IMAGES[:5]).permute(0, 3, 1, 2) / 127.5 - 1
VIT = {"kind": "vit", "width": 8, "depth": 1, "heads": 2}
METHODS = {
    "convnet": {"encoder": network(flip=False, size=12)},
    "vit": {"encoder": network(flip=False, backbone=VIT)},
    "mlp": {"encoder": network(flip=False, backbone="mlp", widths=[8])},
    "context": {
        "views": {"kind": "center"},
        "learner": {"kind": "context_encoder", "bottleneck": 8, "epochs": 1},
    },
    "tuned": {"encoder": network(flip=False, size=12), "head": TUNING},
    "own": {"encoder": network(backbone={"kind": "tiny_runs:own_backbone", "width": 4})},
    "resnet": {"encoder": network(backbone="resnet18", flip=False, epochs=0), "role": "learned"},
    "nested": {
        "encoder": [{"kind": "svd", "of": network(flip=False, size=12)}, {"kind": "pixels"}]
    },
    "two": {"encoder": [network(flip=False, size=12), network(flip=False, size=12, epochs=0)]},
    "none": {"views": {"kind": "half"}},
}
WITHOUT_PRETEXTLAB = """
import pathlib, sys, torch
sys.modules["pretextlab"] = None
for path in pathlib.Path().glob("*.pt2"):
    inputs, expected = torch.load(path.with_suffix(".pt"))
    outputs = torch.export.load(path).module()(inputs)
    torch.testing.assert_close(outputs, expected, atol=1e-4, rtol=0)
    print(path.stem)
"""
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    source = image_source(tmp_path_factory.mktemp("away") / "images.parquet", IMAGES, SLANTS, 10)
    summary = run(source, METHODS, ["all"])
    return lambda name: pretextlab.load(summary["id"], name, allow_code=name == "own")


def assert_gives(outputs, features):
    np.testing.assert_allclose(outputs.detach(), features, atol=1e-4)


def test_exported_backbones_run_on_any_batch_without_pretextlab(load, tmp_path):
    names = ["context", "convnet", "mlp", "tuned", "vit"]
    for name in names:
        psi, batch = load(name), {0: torch.export.Dim("rows")}
        program = torch.export.export(
            psi.torch_module(), (psi.torch_inputs(NEW[:2]),), dynamic_shapes=[batch]
        )
        torch.export.save(program, tmp_path / f"{name}.pt2")
        torch.save(
            (psi.torch_inputs(NEW), torch.tensor(psi.transform(NEW))), tmp_path / f"{name}.pt"
        )
    printed = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_PRETEXTLAB], cwd=tmp_path, text=True
    )
    assert sorted(printed.split()) == names


def test_an_own_backbone_is_a_copy_of_its_own_module(load):
    psi, fresh = load("own"), own_backbone(width=4).eval()
    module, features = psi.torch_module(), psi.transform(NEW)
    assert type(module) is type(fresh) and not any(one.training for one in module.modules())
    fresh.load_state_dict(module.state_dict())
    assert_gives((fresh(SCALED) + fresh(SCALED.flip(3))) / 2, features)
    torch.nn.init.zeros_(module[0].weight)
    np.testing.assert_array_equal(psi.transform(NEW), features)
    assert psi.torch_module()[0].weight.any()


def test_a_resnet_has_the_usual_names(load):
    psi = load("resnet")
    weights = (module := psi.torch_module()).state_dict()
    assert len(weights) == 120 and weights["conv1.weight"].shape == (64, 3, 3, 3)
    assert {"bn1.running_var", "layer4.1.conv2.weight", "layer2.0.downsample.1.bias"} < set(weights)
    assert all(one.is_contiguous() for one in weights.values())
    assert_gives(module(SCALED), psi.transform(NEW))


def test_a_method_gives_its_one_network(load):
    nested = load("nested")
    assert_gives(nested.torch_module()(nested.torch_inputs(NEW)), load("convnet").transform(NEW))
    for name, message in (("two", "has 2"), ("none", "has none")):
        with pytest.raises(InputError, match=f"`torch_module` of {name} .* {message}"):
            load(name).torch_module()


@pytest.mark.parametrize("backbone", ["mlp", "joint_jobs:WithDropout"])
def test_the_network_on_terms_takes_what_torch_inputs_gives(backbone, tmp_path):
    rows = reviews().drop(columns="label")
    method = {"encoder": network(of={"kind": "tfidf"}, backbone=backbone)}
    summary = run(table_source(tmp_path / "t.csv", rows, text="text"), {"m": method})
    psi = pretextlab.load(summary["id"], allow_code=True)
    assert_gives(psi.torch_module()(psi.torch_inputs(rows)), psi.transform(rows))


def test_a_hub_model_is_the_transformers_model(tmp_path):
    transformers = pytest.importorskip("transformers")
    method = {
        "encoder": network(model=hub_model(tmp_path / "hub", "images"), flip=False),
        "head": TUNING,
    }
    summary = run(image_source(tmp_path / "i.parquet", IMAGES, SLANTS, 10), {"m": method}, ["all"])
    psi = pretextlab.load(summary["id"])
    psi.torch_module().save_pretrained(tmp_path / "tuned")
    model = transformers.AutoModel.from_pretrained(tmp_path / "tuned")
    assert_gives(model(psi.torch_inputs(NEW)).last_hidden_state[:, 0], psi.transform(NEW))
