from functools import partial

import numpy as np
import pytest
from image_sets import image_dataset, shaded_images

from pretextlab import progress
from pretextlab.encoders.pretext.learners.base import PretextTask
from pretextlab.encoders.pretext.learners.context_encoder import (
    ContextEncoder,
)
from pretextlab.encoders.pretext.views.image import Center, fit_image_view
from pretextlab.errors import InputError
from pretextlab.heads.base import RowExamples
from pretextlab.heads.finetune import FineTune
from pretextlab.heads.resnet18 import ResNet18
from pretextlab.spec.loading import load_spec

IMAGES, SHADES = shaded_images(130)
ROWS, TEST = np.arange(0, 100, 2), slice(100, None)
TUNING = FineTune(epochs=10, batch_size=10, learning_rates=[0.01], device="cpu")


def fitter(folder, images=IMAGES):
    dataset = image_dataset(folder, images, test=30)
    view = fit_image_view(Center(), dataset, 0)
    spec = ContextEncoder(bottleneck=16, epochs=0)
    network = spec.restore_network(spec.fit(PretextTask(dataset, view, 0, folder)), view)

    def fit(head, targets, n_classes=None):
        start = network if isinstance(head, FineTune) else view
        return head.fit_and_predict(
            RowExamples(dataset, start, ROWS, targets, n_classes, 0, folder)
        )

    return fit


@pytest.mark.slow
def test_resnet_learns_a_number_in_its_own_units(tmp_path):
    spec = ResNet18(epochs=10, batch_size=25, learning_rates=[0.003], device="cpu")
    predicted = fitter(tmp_path)(spec, targets=1800 + SHADES[ROWS])
    assert np.abs(predicted - 1800 - SHADES[TEST]).mean() < 0.5 * SHADES.std()


def test_fine_tuning_gives_class_probabilities_even_for_a_class_not_seen(tmp_path):
    classes = 2 * (SHADES > 128)
    predicted = fitter(tmp_path)(TUNING, targets=classes[ROWS], n_classes=3)
    np.testing.assert_allclose(predicted.sum(axis=1), np.ones(30), rtol=1e-5)
    assert (predicted.argmax(axis=1) == classes[TEST]).mean() > 0.85


def test_the_grid_is_searched_inside_the_budget(tmp_path):
    fit, events = partial(fitter(tmp_path), targets=SHADES[ROWS]), []
    with progress.listening(events.append):
        searched = fit(TUNING.model_copy(update={"learning_rates": [1e-7, 1e30, 0.01]}))
    np.testing.assert_array_equal(searched, fit(TUNING))
    assert {event.label for event in events if isinstance(event, progress.Advance)} == {
        f"Training finetune on {n} labels" for n in (40, 50)
    }


def test_only_x1_of_the_budgets_rows_is_seen(tmp_path):
    changed = IMAGES.copy()
    changed[:, 4:12, 4:12] = 0
    changed[1:100:2] = 0
    spec = TUNING.model_copy(update={"epochs": 1, "augment": True})
    first = fitter(tmp_path / "first")(spec, targets=SHADES[ROWS])
    second = fitter(tmp_path / "second", changed)(spec, targets=SHADES[ROWS])
    np.testing.assert_array_equal(first, second)


def test_fine_tuning_needs_a_network():
    with pytest.raises(InputError, match="fine-tuning needs"):
        load_spec("digits", overrides=["methods.psi_rbf.head={kind: finetune}"])
