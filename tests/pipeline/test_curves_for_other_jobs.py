"""Runs on tags, on classes that are left unknown, and with a budget of no label."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import accuracy_score, average_precision_score, roc_auc_score
from stepping import Stepper, mean_of

from pretextlab import Head, State
from pretextlab.errors import InputError
from pretextlab.evaluation.curves import Scores
from pretextlab.evaluation.draws import Budget
from pretextlab.evaluation.efficiency import labels_needed
from pretextlab.pipeline.experiment.choosing import with_choices
from pretextlab.pipeline.steps.features import labelled_features
from pretextlab.reporting.experiment import ExperimentSummary
from pretextlab.reporting.figures import _answer_figure
from pretextlab.spec.loading import load_spec

RIDGE = {"kind": "ridge", "alpha": 1}
SPEC = {
    "name": "made",
    "source": {"kind": "table", "label": "label", "split": "split"},
    "views": {"kind": "columns"},
    "methods": {"whole": {"use": "whole", "head": RIDGE}, "psi": {}},
    "evaluation": {"budgets": [20, "all"], "draws": 2},
}
ONLY_WHOLE = "methods.psi=null"
TWO_PSIS = "methods.other={head: {kind: ridge, alpha: 100}}"
random = np.random.default_rng(0)
TAGS, CODES = random.random((160, 3)) < [0.5, 0.3, 0.1], np.arange(160) % 8
ROWS = {
    "tags": (3 * np.tile(TAGS, 2), [np.array([*"abc"])[own].tolist() for own in TAGS]),
    "classes": (4 * np.eye(8)[CODES], [f"c{code}" for code in CODES]),
    "numbers": (np.eye(8)[CODES], CODES + 0.37 * random.random(160)),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")

    def run(task, *overrides, test=40):
        centres, labels = ROWS[task]
        noise = np.random.default_rng(1).normal(size=centres.shape)
        rows = pd.DataFrame(centres + noise).add_prefix("x").assign(label=labels)
        path = folder / f"{task}{test}.parquet"
        if test:
            rows["split"] = ["train"] * (160 - test) + ["test"] * test
        else:
            overrides += ("source.split=null", "source.test_fraction=0")
        rows.to_parquet(path)
        return Stepper(load_spec(SPEC, data=str(path), overrides=overrides), folder / "store")

    return run


def features_of(stepper):
    whole = stepper.outcomes["whole"]
    return labelled_features(stepper.workspace, stepper.data, whole.labels, whole.features)


def tables_of(stepper):
    identity = {"run": "run", "folder": "folder"}
    summary = ExperimentSummary.model_construct(**dict(stepper.found.summary), **identity)
    return {section.title: section.tables for section in summary.sections()}


def test_a_run_on_tags_has_the_average_precision_of_scikit_learn(run):
    stepper = run("tags", TWO_PSIS)
    summary, (train, test) = stepper.summary, features_of(stepper)
    expected = average_precision_score(TAGS[120:], Ridge(1).fit(train, TAGS[:120]).predict(test))
    assert summary["metric"] == "average_precision"
    assert mean_of(summary, "whole", 120, "average_precision") == pytest.approx(expected)
    assert summary["constant"]["average_precision"] == pytest.approx(TAGS[120:].mean())
    assert [one["train"] for one in summary["classes"]] == TAGS[:120].sum(axis=0).tolist()
    assert tables_of(stepper)["Tags"][0].rows[0][:2] == ["a", f"{TAGS[:120, 0].mean():.1%}"]
    assert not summary["diagnostics"]
    assert any("the labels are tags" in note for note in summary["notes"])

    spec = stepper.spec.model_copy(deep=True)
    held = spec.evaluation.model_copy(update={"validation_fraction": 0.25})
    spec = spec.model_copy(update={"evaluation": held})
    best = with_choices(stepper.run, spec, stepper.data, stepper.found).summary.best
    assert (best.validation_labels, best.validation_rows) == (30, "drawn")


def test_tags_are_cross_validated_without_test_rows(run):
    summary = run("tags", ONLY_WHOLE, "evaluation.metric=micro_f1", test=0).summary
    point = summary["curves"][1]
    assert (point["metric"], point["n_labels"], summary["data"]["scored"]) == ("micro_f1", 160, 160)
    assert 0.8 < point["low"] < point["mean"] < point["high"]


def test_unknown_classes_get_no_label_and_are_found_by_a_low_best_score(run):
    budgets = "evaluation={unknown_classes: 0.25, per_class: true, budgets: [2, all]}"
    stepper = run("classes", budgets, TWO_PSIS)
    summary, (train, test) = stepper.summary, features_of(stepper)
    *known, unknown = summary["classes"]
    assert (len(known), unknown["train"], unknown["test"]) == (6, 0, 10)
    codes = np.array([int(one["name"][1]) for one in known])
    is_known = np.isin(CODES, codes)
    one_hot = CODES[:120][is_known[:120], None] == codes
    scores = Ridge(1).fit(train, one_hot).predict(test)
    found = roc_auc_score(~is_known[120:], -scores.max(axis=1))
    right = accuracy_score(CODES[120:], codes[scores.argmax(axis=1)], sample_weight=is_known[120:])
    assert summary["metric"] == "novelty"
    assert sorted({point["n_labels"] for point in summary["curves"]}) == [12, 90]
    assert mean_of(summary, "whole", 90, "novelty") == pytest.approx(found)
    assert mean_of(summary, "whole", 90, "accuracy") == pytest.approx(right)
    assert summary["constant"]["novelty"] == 0.5
    assert with_choices(stepper.run, stepper.spec, stepper.data, stepper.found).summary.best.test


class CountsRows(Head):
    sees_unlabelled = True

    def fit(self, examples):
        assert len(examples.labels) + len(examples.unlabelled) == 120
        return State({"classes": examples.n_classes})

    def predict(self, state, features):
        return np.ones((len(features), state.settings["classes"]))


def test_the_rows_of_unknown_classes_stay_as_unlabelled_rows(run):
    head = f"methods.whole.head={{kind: '{__name__}:CountsRows'}}"
    summary = run("classes", ONLY_WHOLE, head, "evaluation.unknown_classes=0.5").summary
    assert summary["data"]["labelled"] == 60


@pytest.mark.parametrize(("per_class", "test"), [(True, 40), (False, 0)])
def test_with_no_label_a_head_guesses(run, per_class, test):
    settings = f"evaluation={{budgets: [0, 8], per_class: {per_class}}}"
    stepper = run("classes", settings, test=test)
    point = stepper.summary["curves"][0]
    assert (point["n_labels"], point["draws"], point["mean"]) == (0, 1, 1 / 8)
    assert stepper.summary["diagnostics"][0]["n_labels"] == (64 if per_class else 8)
    assert tables_of(stepper)["Learning curves"][0].header[1] == "0"
    panel = _answer_figure(stepper.found.summary).axes[0]
    assert [tick.get_text() for tick in panel.get_xticklabels()] == ["8", "0"]
    assert panel.get_xlim()[0] < 0


@pytest.mark.parametrize(("target", "needed"), [(0.4, 0), (0.6, 10), (0.8, 20), (1, None)])
def test_labels_needed_from_a_curve_that_starts_at_no_label(target, needed):
    means = {0: 0.5, 10: 0.7, 40: 0.9}
    curve = {n: Scores(Budget(n), {"accuracy": np.array([[mean]])}) for n, mean in means.items()}
    assert labels_needed(curve, "accuracy", target) == needed


@pytest.mark.parametrize(
    ("task", "setting", "message"),
    [
        ("tags", "evaluation.per_class=true", "needs classes, but the label is a list of tags"),
        ("tags", "evaluation.metric=accuracy", "a list of tags. Use one of average_precision"),
        (
            "tags",
            "methods.psi.head={kind: prototypes}",
            "psi cannot be scored.*the labels are tags",
        ),
        ("tags", "pairing.given=label", "within classes, but the label .* is a list of tags"),
        ("tags", "evaluation.unknown_classes=0.3", "needs classes, but the labels .* are tags"),
        ("numbers", "evaluation.budgets=[0]", "no number can be predicted without a label"),
        ("classes", "evaluation.unknown_classes=0.9", "7 of the 8 classes .* two must stay"),
        ("classes", "evaluation.metric=novelty", "needs unknown_classes"),
        ("classes", "evaluation={unknown_classes: 0.3, metric: mse}", "Leave metric out"),
    ],
)
def test_what_does_not_suit_the_labels_gets_one_message(run, task, setting, message):
    with pytest.raises(InputError, match=message):
        run(task, setting)


def test_unknown_classes_need_test_rows(run):
    with pytest.raises(InputError, match="needs test rows"):
        run("classes", "evaluation.unknown_classes=0.25", test=0)
