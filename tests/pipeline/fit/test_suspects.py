"""The labels that a fit finds likely wrong. Generated data."""

import numpy as np
import pandas as pd
import pytest

from pretextlab import FewLabelClassifier, FewLabelRegressor, FewLabelTagger

pytestmark = pytest.mark.slow
RANDOM = np.random.default_rng(0)
CODES = np.arange(90) % 3
X = pd.DataFrame(8 * np.eye(3)[CODES] + RANDOM.normal(size=(90, 3)), 500 - np.arange(90), [*"abc"])


def partly(values):
    """Labels for the last 60 rows, so that positions among the labels are not those in X."""
    return [None] * 30 + list(values[30:])


def test_wrong_classes_lead_with_their_position_and_the_users_own_values():
    y = partly((10 * CODES).tolist())
    y[40], y[77] = 0, 10
    suspects = FewLabelClassifier().fit(X, y).suspects_
    assert list(suspects) == ["row", "label", "suggested", "score"]
    assert sorted(suspects.iloc[:, :3].to_numpy().tolist()) == [[40, 0, 10], [77, 10, 20]]
    assert suspects["score"].is_monotonic_decreasing and suspects["score"].between(0, 1).all()


def test_right_labels_of_a_rare_class_are_no_suspects():
    y = partly(np.where((CODES == 0) & (np.arange(90) > 40), None, CODES == 0))
    suspects = FewLabelClassifier().fit(X, y).suspects_
    assert suspects.empty and list(suspects) == ["row", "label", "suggested", "score"]


def test_a_number_with_a_digit_too_many():
    y = partly(truth := (20 + X["a"] + X["b"]).tolist())
    y[50] *= 10
    first = FewLabelRegressor().fit(X, y).suspects_.iloc[0]
    assert (first["row"], first["label"]) == (50, y[50])
    assert first["suggested"] == pytest.approx(truth[50], abs=5)


def test_a_missing_tag():
    y = partly([[["a"], ["a", "b"], ["c"]][code] for code in CODES])
    y[61] = ["a"]
    first = FewLabelTagger().fit(X, y).suspects_.iloc[0]
    assert first[:3].tolist() == [61, ["a"], ["a", "b"]]
