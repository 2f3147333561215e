"""How a network's parts are named, completed by defaults, and changed by overlays."""

import pickle
import sys

import numpy as np
import pytest
import yaml
from encoding import fit, image_rows, images_of
from image_sets import noise_images
from torch import nn

import pretextlab
from pretextlab.encoders.networks.objectives.simclr import SimClr
from pretextlab.parts.registry import resolve
from pretextlab.spec.loading import load_spec, spec_yaml


class Demanding(SimClr):
    defaults = {  # noqa: RUF012
        "optimizer": {"kind": "sgd", "learning_rate": 0.5},
        "backbone": "mlp",
        "crop": 0.9,
        "epochs": 7,
    }


def spec_of(*overrides, **settings):
    methods = {"net": {"encoder": {"kind": "joint_embedding", **settings}}}
    overrides = [f"methods.net.encoder.{one}" for one in overrides]
    return load_spec({"source": {"kind": "digits"}, "methods": methods}, overrides=overrides)


def encoder(*overrides, **settings):
    return spec_of(*overrides, **settings).methods["net"].encoder


def test_a_name_a_mapping_a_class_and_an_instance_are_the_same_part():
    forms = "simclr", {"kind": "simclr"}, {}, SimClr(), None
    assert all(encoder(objective=form).recipe() == encoder().recipe() for form in forms)
    assert encoder(objective=SimClr).objective.temperature == 0.2


def test_an_objective_brings_its_defaults_and_a_spec_wins():
    def chosen(**settings):
        part = encoder(objective=Demanding, **settings)
        optimizer = part.optimizer.kind, part.optimizer.learning_rate
        return *optimizer, part.backbone.kind, part.augmentation.crop, part.epochs

    assert chosen() == ("sgd", 0.5, "mlp", 0.9, 7)
    assert chosen(optimizer="sgd", backbone="auto") == chosen()
    assert chosen(learning_rate=0.1, backbone="convnet", epochs=1) == (
        "sgd",
        0.1,
        "convnet",
        0.9,
        1,
    )
    # The rate of one optimizer means nothing for another.
    assert chosen(optimizer="adamw", augmentation={"crop": 0.5})[:4] == ("adamw", 0.004, "mlp", 0.5)


def test_a_setting_within_a_part_keeps_the_kind_that_was_only_named():
    objective = encoder("objective.variance=3", objective="vicreg").objective
    assert (objective.kind, objective.variance) == ("vicreg", 3)


def test_the_later_of_a_short_key_and_its_long_form_counts():
    assert encoder("augmentation.crop=0.6", crop=0.5).augmentation.crop == 0.6
    assert encoder("crop=0.6", augmentation={"crop": 0.5}).augmentation.crop == 0.6


def test_short_keys_outlast_a_change_of_objective_and_reach_into_a_chain():
    part = encoder(
        "objective=vicreg",
        projector=[8, 4],
        temperature=0.5,
        flip=False,
        augmentation=["standard", "blur"],
    )
    assert part.objective.projector == (8, 4)
    assert not part.augmentation.mirrors


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": f"{__name__}:Demanding"},
        {"augmentation": ["standard", {"kind": "blur", "chance": 1}], "optimizer": "lars"},
        {"backbone": {"kind": "torch.nn:Flatten", "start_dim": 1}},
    ],
)
def test_a_spec_is_the_same_when_stored_or_sent_to_a_worker(settings):
    spec = spec_of(**settings)
    part = spec.methods["net"].encoder
    stored = load_spec(yaml.safe_load(spec_yaml(spec))).methods["net"].encoder
    assert stored.recipe() == pickle.loads(pickle.dumps(part)).recipe() == part.recipe()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"objective": "simclear"}, "`objective`: unknown kind 'simclear'. Use one of 'simclr'"),
        ({"objective": {"temperatur": 1}}, "objective: unknown key 'temperatur'. Did you mean"),
        ({"objective": "torch.nn:Linear"}, "Derive it from pretextlab.Objective"),
        ({"objective": pretextlab.Objective}, "lacks build and loss"),
        ({"objective": 3}, "3 is no objective"),
        ({"temperature": 0}, "greater than 0"),
        ({"augmentation": []}, "at least 1 item"),
        ({"augmentation": ["standard", "no_such_module:Noise"]}, "cannot be imported"),
        ({"optimizer": {"accumulate": 0}}, "at methods.net.encoder.optimizer.accumulate"),
        ({"optimizer": {"schedule": "cyclic"}}, "'cosine', 'linear'"),
        ({"backbone": "resnet18", "widths": [4]}, "unknown key 'widths'"),
        ({"backbone": {"kind": "torch.nn:Flatten", "depth": 1}}, "unexpected keyword .* 'depth'"),
        ({"backbone": nn.Flatten()}, "Give its class, or a function that makes it"),
        ({"backbone": "math:pi"}, "is no backbone. Name a class or function"),
        ({"objective": "mae", "of": {"kind": "pixels"}}, "of the objective mae takes images"),
        ({"backbone": "mlp", "model": "name"}, "Remove `of` and `backbone`"),
    ],
)
def test_bad_settings_are_refused_when_the_spec_is_read(settings, message):
    with pytest.raises(pretextlab.InputError, match=message):
        spec_of(**settings)


def by_keywords(width=2, *, bias=True):
    return nn.Sequential(nn.Flatten(), nn.LazyLinear(width, bias=bias))


def by_shape(dimensions, /, width=2):
    return nn.Sequential(nn.Flatten(), nn.Linear(int(np.prod(dimensions)), width))


@pytest.mark.parametrize(
    "make", [by_keywords, by_shape, lambda width, shape: by_shape(shape, width)]
)
def test_any_callable_is_a_backbone_and_its_keywords_are_settings(make, tmp_path):
    settings = {"backbone": {"kind": make, "width": 5}, "epochs": 1, "projector": [4]}
    part, images = resolve("encoder", {"kind": "joint_embedding", **settings}), noise_images(8)
    assert fit(part, images_of(tmp_path, images))[0](image_rows(images)).shape == (8, 5)


@pytest.mark.slow
def test_a_model_of_transformers_needs_no_wrapper(tmp_path):
    hf, torch = pytest.importorskip("transformers"), sys.modules["torch"]
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = hf.ViTModel(hf.ViTConfig(image_size=16, patch_size=8, intermediate_size=8, **sizes))
    model.save_pretrained(tmp_path / "vit")
    backbone = {
        "kind": "transformers:AutoModel.from_pretrained",
        "pretrained_model_name_or_path": str(tmp_path / "vit"),
    }
    images, found = noise_images(8, (16, 16, 3)), []
    for epochs in (0, 1):
        part = encoder(backbone=backbone, epochs=epochs, flip=False, precision="float32")
        found.append(fit(part, images_of(tmp_path, images))[0](image_rows(images)))
    states = model.eval()(torch.tensor(images).permute(0, 3, 1, 2) / 127.5 - 1).last_hidden_state
    np.testing.assert_allclose(found[0], states[:, 0].detach(), atol=1e-5)
    assert not np.allclose(*found, atol=1e-3)


def test_an_installed_package_names_parts_through_entry_points(tmp_path, monkeypatch):
    (tmp_path / "net_plugin.py").write_text(
        "import pretextlab, torch\n"
        "def flat(): return torch.nn.Flatten()\n"
        "class Same(pretextlab.Augmentation):\n"
        "    def augment(self, rows, draws): return rows\n"
    )
    (info := tmp_path / "net_plugin-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: net-plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[pretextlab.backbones]\nflat = net_plugin:flat\n"
        "[pretextlab.augmentations]\nsame = net_plugin:Same\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    part = pickle.loads(pickle.dumps(encoder(backbone="flat", augmentation="same")))
    assert (part.backbone.kind, part.backbone.build((2, 3)).width) == ("flat", 6)
    assert (part.augmentation.kind, type(part.augmentation).__name__) == ("same", "Same")
