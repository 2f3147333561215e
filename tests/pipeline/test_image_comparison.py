import numpy as np
import pytest
from image_sets import shaded_images
from PIL import Image

import pretextlab

TRAINED = ("simclr", "vicreg", "spectral", "simsiam")


@pytest.mark.slow
def test_the_comparison_runs_on_a_folder_and_exports_what_it_learned(tmp_path):
    images, shades = shaded_images(60, (16, 16, 3))
    for number, (image, shade) in enumerate(zip(images, shades, strict=True)):
        folder = tmp_path / "photos" / ("light" if shade > 128 else "dark")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}.png")
    short = [f"methods.{name}.encoder.epochs=1" for name in TRAINED]
    short += ["methods.context_encoder.learner.epochs=1", "methods.patches.encoder.entries=8"]
    short += ["source.size=16", "evaluation.budgets=[20]", "evaluation.draws=2"]
    summary = pretextlab.run("images-small", tmp_path / "photos", overrides=short).summary
    roles = {row["features"]: row["role"] for row in summary["curves"]}
    assert [roles[name] for name in ("untrained", *TRAINED)] == ["control"] + 4 * ["learned"]
    features = pretextlab.load(summary["id"], "vicreg").transform(images[:3])
    assert features.shape == (3, 512)
    assert np.isfinite(features).all()
