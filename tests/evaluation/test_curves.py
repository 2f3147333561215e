from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pretextlab.evaluation.conclusion import conclude
from pretextlab.evaluation.curves import curve_points, learning_curves, probe_predictor, score
from pretextlab.evaluation.efficiency import label_efficiency, paired_differences
from pretextlab.evaluation.labels import Labels, draw
from pretextlab.spec.evaluation import RidgeProbe


def labels_of(train, test, classes):
    train, test = np.asarray(train), np.asarray(test)
    return Labels(np.arange(len(train)), train, np.arange(len(test)), test, classes)


@given(st.lists(st.integers(2, 40), min_size=2, max_size=5), st.integers(0, 99), st.floats(0, 1))
def test_draws_are_nested_and_keep_the_classes_in_proportion(sizes, seed, share):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    labels, budget = labels_of(codes, [0], list("abcde")[: len(sizes)]), int(share * len(codes))
    small, large = draw(labels, budget // 2, 0, seed), draw(labels, budget, 0, seed)
    assert set(small) <= set(large) and len(set(large)) == budget
    expected = budget * np.array(sizes) / len(codes)
    assert abs(np.bincount(codes[large], minlength=len(sizes)) - expected).max() < len(sizes)


def test_a_probe_sees_only_its_budget_and_nothing_of_the_test_rows():
    random = np.random.default_rng(0)
    x, codes = random.normal(size=(90, 6)), random.integers(3, size=90)
    labels = labels_of(codes[:60], codes[60:], list("abc"))
    inside = draw(labels, 15, 0, 0)
    expected = probe_predictor(x[:60], x[60:], labels, RidgeProbe())(inside)

    outside = np.setdiff1d(np.arange(90), [*inside, 60])
    x[outside], codes[outside] = 1e3, 0
    changed = replace(labels, train=codes[:60], test=np.zeros(30, int))
    found = probe_predictor(x[:60], x[60:], changed, RidgeProbe())(inside)
    np.testing.assert_array_equal(found[0], expected[0])


def test_every_method_gets_the_same_distinct_draws_and_threads_keep_their_order():
    labels = labels_of(np.arange(50.0), [0.0], None)

    def curves(threads):
        def predict(positions):
            return np.array([[float(positions @ positions)]])

        return learning_curves(predict, labels, [5, 50], 4, 1, threads=threads)["mae"]

    assert curves(True) == curves(False)
    assert [len(set(scores)) for scores in curves(True).values()] == [4, 1]


def test_scores_worked_out_by_hand():
    two = score(labels_of([0], [0, 1], ["no", "yes"]), np.array([[0.5], [1.0]]))
    three = score(labels_of([0], [2], list("abc")), np.array([[0.0, 0.5, 0.75]]))
    numbers = score(labels_of([0.0], [1.0, 5.0], None), np.array([[2.0], [2.0]]))
    assert two == {"accuracy": 0.5, "mse": 1.125}
    assert three == {"accuracy": 1.0, "mse": 0.3125}
    assert numbers == {"mae": 2.0, "mse": 5.0}


SCORES = {
    "raw": {"accuracy": {"10": [0.50, 0.52, 0.48], "1000": [0.80, 0.81, 0.79]}},
    "psi": {"accuracy": {"10": [0.70, 0.73, 0.67], "1000": [0.90, 0.90, 0.90]}},
}


def test_paired_intervals_are_those_of_a_paired_t_test():
    first = paired_differences(SCORES)[0]
    reference = stats.ttest_rel(SCORES["psi"]["accuracy"]["10"], SCORES["raw"]["accuracy"]["10"])
    assert (first["features"], first["against"]) == ("psi", "raw")
    assert first["interval"] == pytest.approx(list(reference.confidence_interval()))


def test_labels_needed_are_interpolated_on_a_log_axis():
    def needs(target):
        rows = label_efficiency(SCORES, target)
        return [(row["labels_needed"], row["at_most"], row["labels_saved"]) for row in rows]

    assert needs(None) == [(1000, False, 0), (100, False, 900)]
    assert needs(0.65) == [(100, False, 0), (10, True, 90)]
    assert needs(0.85) == [(None, False, None), (316, False, None)]


def conclusion(scores, uses_labels):
    points = [
        curve_points(name, uses_labels and name == "psi", own) for name, own in scores.items()
    ]
    return conclude([*points[0], *points[1]], paired_differences(scores), "raw")


def test_the_conclusion_follows_the_numbers_and_owns_up_to_labels():
    assert "without labels, has accuracy 70.0% against 50.0% for raw" in conclusion(SCORES, False)
    assert "does not show that 10 labels suffice" in conclusion(SCORES, True)
    assert conclusion({"raw": SCORES["psi"], "psi": SCORES["raw"]}, False).startswith("No psi")
