import numpy as np
import pytest

from pretextlab.evaluation.comparison import CONSTANT, MethodComparison, ScoredMethod
from pretextlab.evaluation.conclusion import conclude
from pretextlab.evaluation.curves import Scorer, learning_curve
from pretextlab.evaluation.draws import Budget, Draws
from pretextlab.evaluation.efficiency import label_efficiency
from pretextlab.evaluation.gains import gains
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS


def contest(methods, rows=1000, rare=0.5, uses_labels=()):
    """`methods` maps a name to its role, and its exact accuracy at each budget."""
    truth = 1 * (np.arange(rows) < rare * rows)
    train = 1 * (np.arange(1000) < rare * 1000)
    labels = Labels(np.arange(1000), train, np.arange(rows), truth, ["no", "yes"])
    scorer, draws = Scorer(labels, METRICS["accuracy"], 0), Draws(train, 2, 2, 0)
    entrants = {}
    for number, (name, (role, accuracies)) in enumerate(methods.items()):
        order = np.random.default_rng(number).permutation(rows)

        def predict(split, order=order, accuracies=accuracies):
            right = order < round(accuracies[len(split.train)] * rows)
            return np.eye(2)[np.where(right, truth, 1 - truth)], None

        curve = learning_curve(predict, scorer, draws, list(map(Budget, accuracies)))
        entrants[name] = ScoredMethod(role, name in uses_labels, curve)
    return MethodComparison(scorer, entrants)


def said(found):
    return conclude(found, gains(found))


CROSSING = {
    "psi_named": ("baseline", {10: 0.62, 100: 0.70, 1000: 0.75}),
    "forest": ("baseline", {10: 0.55, 100: 0.80, 1000: 0.95}),
    "oracle": ("control", {10: 0.99, 100: 0.99, 1000: 0.99}),
    "raw": ("learned", {10: 0.76, 100: 0.84, 1000: 0.85}),
}


def test_gains_are_against_the_strongest_baseline_of_each_budget_whatever_the_names():
    found = [(g.features, g.against, g.difference, g.verdict) for g in gains(contest(CROSSING))]
    assert found == [
        ("raw", "psi_named", pytest.approx(0.14), "ahead"),
        ("raw", "forest", pytest.approx(0.04), found[1][3]),
        ("raw", "forest", pytest.approx(-0.10), "behind"),
    ]


def test_the_details_start_with_all_the_labels_although_fewer_look_better():
    answer, fewer = said(contest(CROSSING))
    assert answer.startswith("With all 1000 labels, raw, learned without labels, has accuracy")
    assert "85.0% against 95.0% for forest, the strongest baseline: clearly worse (-10.0" in answer
    assert "with 10 labels it has 76.0% against 62.0% for psi_named" in fewer


def test_the_same_scores_on_50_test_rows_are_not_clear():
    assert {gain.verdict for gain in gains(contest(CROSSING, rows=50))} == {"unclear"}


def test_a_pretext_built_from_labels_says_so():
    (answer,) = said(contest(CROSSING, uses_labels=["raw"]))
    assert "built with labels" in answer and "does not show that 10 labels suffice" in answer


def test_a_network_is_a_baseline_where_it_was_scored():
    found = contest(CROSSING | {"resnet": ("baseline", {100: 0.93})})
    assert [gain.against for gain in gains(found)] == ["psi_named", "resnet", "forest"]
    assert said(found)[-1] == (
        "resnet was scored up to 100 labels, where it has accuracy 93.0% against 84.0% for raw."
    )


def test_labels_needed_are_interpolated_and_saved_against_the_baseline_that_needs_fewest():
    def needs(target):
        rows = label_efficiency(contest(CROSSING), target)[:4]
        return [(row.labels_needed, row.at_most, row.labels_saved) for row in rows]

    assert needs(None) == [(None, False, None), (100, False, 0), (10, True, 90), (32, False, 68)]
    assert needs(0.9)[1::2] == [(464, False, 0), (None, False, None)]


def test_no_label_is_saved_on_the_way_to_the_constant_guess():
    methods = {
        "plain": ("baseline", {10: 0.80, 100: 0.895, 1000: 0.90}),
        "psi": ("learned", {10: 0.90, 100: 0.90, 1000: 0.90}),
    }
    found = contest(methods, rare=0.1)
    assert (gains(found)[0].against, gains(found)[0].verdict) == (CONSTANT, "unclear")
    for target in (None, 0.85):
        rows = label_efficiency(found, target)[:2]
        assert [(row.labels_saved, row.trivial) for row in rows] == [(None, True)] * 2


def test_baselines_alone_are_stated_beside_the_constant_guess():
    (answer,) = said(contest({name: CROSSING[name] for name in ("psi_named", "forest")}))
    assert "forest has the best accuracy, 95.0% against 50.0% for the constant guess" in answer
