"""The curve of `use: fit` is the score of the public estimators on the same labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from stepping import Stepper, mean_of

import pretextlab
from pretextlab.errors import InputError
from pretextlab.pipeline.experiment.dry_run import describe, plan_spec
from pretextlab.pipeline.experiment.fits import with_fits
from pretextlab.pipeline.experiment.methods import run_methods
from pretextlab.pipeline.experiment.summary import comparison_of
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.spec.loading import load_spec, spec_yaml

TRAIN, BUDGET = 180, 40
random = np.random.default_rng(0)
CODES = random.choice(4, 280, p=[0.6, 0.2, 0.19, 0.01])
TAGS = random.random((280, 3)) < [0.5, 0.3, 0.15]
ROWS = pd.DataFrame(random.normal(size=(280, 4)) + 2 * np.eye(4)[CODES]).add_prefix("x")
ROWS[["x0", "x1", "x2"]] += 2 * TAGS
LABELS = {
    "classes": np.array([*"abcd"])[CODES].tolist(),
    "numbers": np.exp(ROWS["x0"] / 2 + random.normal(size=280) / 4).tolist(),
    "tags": [np.array([*"abc"])[own].tolist() for own in TAGS],
}
SPEC = {
    "source": {"kind": "table", "split": "split"},
    "methods": {"fit": {"use": "fit"}},
    "evaluation": {"budgets": [BUDGET], "draws": 2, "sampling": "permutation"},
}


@pytest.fixture(scope="module")
def run():
    with open_workspace() as workspace:
        yield Executor(workspace)


def spec_for(folder, task, *overrides):
    split = ["train"] * TRAIN + ["test"] * (len(ROWS) - TRAIN)
    ROWS.assign(label=LABELS[task], split=split).to_parquet(folder / "rows.parquet")
    return load_spec(SPEC, data=str(folder / "rows.parquet"), overrides=overrides)


def scores_of(run, spec):
    """The comparison, and the spec as it is written out."""
    data = run(ingest, spec.source, spec.seed)
    spec = with_fits(run, spec, data)
    return comparison_of(run.workspace, spec, run_methods(run, spec, data).outcomes), spec


def first_draw(comparison, metric):
    (scores,) = comparison.methods["fit"].curve.values()
    return scores.draws(metric)[0]


def fitted(estimator, task, chosen=None):
    chosen = np.random.default_rng(0).permutation(TRAIN)[:BUDGET] if chosen is None else chosen
    labels = [label if at in chosen else None for at, label in enumerate(LABELS[task][:TRAIN])]
    return estimator.fit(ROWS[:TRAIN], pd.Series(labels, dtype=object))


@pytest.mark.slow
def test_classes(run, tmp_path):
    spec = spec_for(tmp_path, "classes", "evaluation.metric=balanced_accuracy")
    assert not any(step["stored"] for step in describe(plan_spec(run, spec))["steps"])
    found, written = scores_of(run, spec)
    assert all(step["stored"] for step in describe(plan_spec(run, spec))["steps"])
    model, truth = fitted(pretextlab.FewLabelClassifier(), "classes"), LABELS["classes"][TRAIN:]
    assert len(model.classes_) == 3  # The draw lacks a class.
    expected = metrics.balanced_accuracy_score(truth, model.predict(ROWS[TRAIN:]))
    assert first_draw(found, "balanced_accuracy") == pytest.approx(expected)
    of_truth = (model.predict_proba(ROWS[TRAIN:]) * np.equal.outer(truth, model.classes_)).sum(1)
    expected = -np.log(of_truth.clip(1e-15)).mean()
    assert first_draw(found, "log_loss") == pytest.approx(expected, rel=1e-4)

    (tmp_path / "again.yaml").write_text(spec_yaml(written))
    assert load_spec(str(tmp_path / "again.yaml")).methods == written.methods


@pytest.mark.slow
def test_numbers(run, tmp_path):
    found, _ = scores_of(run, spec_for(tmp_path, "numbers"))
    predicted = fitted(pretextlab.FewLabelRegressor(), "numbers").predict(ROWS[TRAIN:])
    expected = metrics.r2_score(LABELS["numbers"][TRAIN:], predicted)
    assert first_draw(found, "r2") == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_tags(run, tmp_path):
    found, _ = scores_of(run, spec_for(tmp_path, "tags"))
    model = fitted(pretextlab.FewLabelTagger(), "tags")
    expected = metrics.average_precision_score(TAGS[TRAIN:], model.predict_proba(ROWS[TRAIN:]))
    assert first_draw(found, "average_precision") == pytest.approx(expected)
    expected = model.score(ROWS[TRAIN:], LABELS["tags"][TRAIN:])
    assert first_draw(found, "micro_f1") == pytest.approx(expected)


@pytest.mark.slow
def test_novelty(run, tmp_path):
    found, _ = scores_of(run, spec_for(tmp_path, "classes", "evaluation.unknown_classes=0.25"))
    labels, order = found.scorer.labels, np.random.default_rng(0).permutation(TRAIN)
    chosen = order[np.isin(order, labels.train_rows)][:BUDGET]
    novelty = fitted(pretextlab.FewLabelClassifier(), "classes", chosen).novelty(ROWS[TRAIN:])
    expected = metrics.roc_auc_score(labels.test == labels.n_classes - 1, novelty)
    assert first_draw(found, "novelty") == pytest.approx(expected)


def test_a_blend_of_ones_own_is_cross_validated_and_guesses_where_a_fit_would_refuse(tmp_path):
    head = "{kind: blend, heads: [{kind: ridge}, {kind: logistic}], weights: [1, 3]}"
    spec = spec_for(
        tmp_path,
        "classes",
        "methods.fit=null",
        f"methods.own={{encoder: [{{kind: columns}}, {{kind: columns}}], head: {head}}}",
        "evaluation={budgets: [0, 2, 60], metric: accuracy}",
        "source={split: null, ignore: [split], test_fraction: 0}",
    )
    summary = Stepper(spec, tmp_path / "store").summary
    assert summary["data"]["cross_validated"]
    assert mean_of(summary, "own", 0) == pytest.approx(np.mean(CODES == 0))
    assert mean_of(summary, "own", 60) > np.mean(CODES == 0) + 0.05


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("{use: fit, head: {kind: svm}}", "chooses its own features and heads. Remove `head`"),
        ("{use: fit, learner: {kind: rbf}}", "Remove `learner`"),
        ("{use: fit, encoder: {kind: columns}}", "both name the features"),
        ("{use: fit, model: any}", "neither text nor images"),
        ("{encoder: {kind: columns}, model: any}", "`model` goes with `use: fit`"),
        ("{encoder: {kind: columns}, head: {kind: blend}}", "write only `use: fit`"),
        ("{encoder: [{kind: columns}], head: {kind: blend, weights: [1]}}", "as many weights"),
    ],
)
def test_a_wrong_blend_gets_one_message(run, tmp_path, method, message):
    with pytest.raises(InputError, match=message):
        scores_of(run, spec_for(tmp_path, "classes", f"methods.other={method}"))
