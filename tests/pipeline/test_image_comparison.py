import numpy as np
import pytest
from image_sets import shaded_images
from joint_jobs import OBJECTIVES
from PIL import Image

import pretextlab
from pretextlab.errors import InputError
from pretextlab.spec.loading import load_spec

CONTROLS = ("untrained", "untrained_vit", "untrained_context_encoder")


@pytest.mark.slow
def test_the_comparison_runs_on_a_folder_and_exports_what_it_learned(tmp_path):
    images, shades = shaded_images(60, (16, 16, 3))
    for number, (image, shade) in enumerate(zip(images, shades, strict=True)):
        folder = tmp_path / "photos" / ("light" if shade > 128 else "dark")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}.png")
    short = [f"methods.{name}.encoder.epochs=1" for name in OBJECTIVES]
    short += ["methods.context_encoder.learner.epochs=1", "methods.patches.encoder.entries=8"]
    short += [f"methods.neighbours.encoder.of.{key}" for key in ("0.epochs=1", "1.entries=8")]
    short += ["source.size=16", "evaluation.budgets=[20]", "evaluation.draws=2"]
    summary = pretextlab.run("images-small", tmp_path / "photos", overrides=short).summary
    roles = {row["features"]: row["role"] for row in summary["curves"]}
    assert {roles[name] for name in CONTROLS} == {"control"}
    assert {roles[name] for name in (*OBJECTIVES, "neighbours")} == {"learned"}
    features = pretextlab.load(summary["id"], "vicreg").transform(images[:3])
    assert features.shape == (3, 512)
    assert np.isfinite(features).all()


@pytest.mark.parametrize("name", ["images-small", "images-gpu"])
def test_each_objective_is_a_method_whose_short_keys_win(name):
    keys = ("epochs=3", "projector=[24, 12]", "learning_rate=0.0123", "crop=0.45")
    overrides = [f"methods.{kind}.encoder.{key}" for kind in OBJECTIVES for key in keys]
    methods = load_spec(name, data="photos", overrides=overrides).methods
    for kind in OBJECTIVES:
        network = methods[kind].encoder
        standard = getattr(network.augmentation, "of", [network.augmentation])[0]
        assert (network.objective.kind, network.epochs, standard.crop) == (kind, 3, 0.45)
        assert network.optimizer.learning_rate == 0.0123
        assert kind == "mae" or network.objective.projector == (24, 12)
        control = "untrained_vit" if network.backbone.kind == "vit" else "untrained"
        assert network.backbone == methods[control].encoder.backbone


def test_a_number_in_a_key_changes_one_item_of_a_list():
    key = "methods.neighbours.encoder.of"
    spec = load_spec("images-small", data="photos", overrides=[f"{key}.0.epochs=7"])
    network, *others = spec.methods["neighbours"].encoder.of
    assert (network.epochs, network.objective.kind) == (7, "vicreg")
    assert [other.kind for other in others] == ["patches", "hog"]
    with pytest.raises(InputError, match=f"at {key}"):
        load_spec("images-small", data="photos", overrides=[f"{key}.3.epochs=7"])
