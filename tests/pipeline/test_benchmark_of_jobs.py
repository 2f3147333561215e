"""The built-in benchmark `jobs`, on a folder of made sets."""

from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

from pretextlab.errors import InputError
from pretextlab.pipeline.grid.benchmark import run_benchmark
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.spec.benchmark import load_benchmark


def with_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return str(folder / "jobs")


def test_the_sets_are_found_whatever_their_names(tmp_path):
    files = "jobs/tags/b.parquet", "jobs/tags/a.parquet", "jobs/rare/a.parquet", "jobs/rare/x.txt"
    folder = with_files(tmp_path, *files, "suite/table/bank.parquet")
    jobs = load_benchmark("jobs", folder)
    assert list(jobs.sets) == ["rare/a", "rare/bank", "tags/a", "tags/b"]
    assert Path(jobs.source("rare/bank").path).samefile(tmp_path / "suite/table/bank.parquet")
    assert list(load_benchmark("jobs", folder, ["rare"]).sets) == ["rare/a", "rare/bank"]
    with pytest.raises(InputError, match=r"has no numbers/\*.parquet.*with --data"):
        load_benchmark("jobs", str(tmp_path))


def test_the_sets_are_found_at_a_url():
    fsspec.filesystem("memory").pipe("/everyday/tone/a.parquet", b"")
    jobs = load_benchmark("jobs", "memory://everyday")
    assert [jobs.source(name).path for name in jobs.sets] == ["memory://everyday/tone/a.parquet"]


def test_a_fit_takes_the_pretrained_model_where_there_is_text(tmp_path):
    folder = with_files(tmp_path, "jobs/mixed/a.parquet")
    jobs = load_benchmark("jobs", folder, overrides=["encoders.text=mine"])
    known = {"task": "classes", "rows": 500, "metric": "accuracy"}
    for kind, kinds, model in [("mixed", ["text", "number"], "mine"), ("table", ["number"], None)]:
        spec = jobs.experiment("mixed/a", kind, 0, kinds=kinds, **known)
        assert spec.methods["fit"].model == model


@pytest.mark.slow
def test_a_baseline_has_the_score_of_scikit_learn_on_the_first_rows(tmp_path):
    random = np.random.default_rng(0)
    labels = 1 * (random.random(200) < 0.3)
    inputs = random.normal(size=(200, 2)) + labels[:, None]
    rows = pd.DataFrame(inputs).add_prefix("x").assign(label=labels)
    (tmp_path / "rare").mkdir()
    rows.assign(split=["test"] * 80 + ["train"] * 120).to_parquet(tmp_path / "rare" / "own.parquet")
    settings = "jobs.rare={first_rows: 90, methods: {table: {svm: null, forest: null}}}"
    jobs = load_benchmark("jobs", str(tmp_path), (), [settings, "evaluation.budgets=[30]"])
    with open_workspace() as workspace:
        summary = run_benchmark(Executor(workspace), jobs, None)

    features = StandardScaler().fit(inputs[80:170]).transform(inputs)
    scores = []
    for draw in range(3):
        chosen = 80 + np.random.default_rng(draw).permutation(90)[:30]
        model = LogisticRegression(class_weight="balanced").fit(features[chosen], labels[chosen])
        scores.append(balanced_accuracy_score(labels[:80], model.predict(features[:80])))
    found = {one.method: one.score.value for one in summary.results}
    assert found["logistic"] == pytest.approx(np.mean(scores)) and found["fit"] > 0.6
    (table,) = summary.paper_tables()
    assert (table.title, table.rows[0][0]) == ("Rare, 30 labels: balanced accuracy", "own")

    again = load_benchmark(f"{summary.folder}/benchmark.yaml").sets["rare/own"]
    assert (again.job, again.first_rows) == ("rare", 90)
    assert again.methods["fit"]["head"]["kind"] == "blend"
