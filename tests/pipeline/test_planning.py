import json
import threading
import tracemalloc
from itertools import chain, repeat

import pytest
from ridge_cases import threaded_cluster
from stepping import Stepper
from table_files import noisy_classes, numeric_table, saved
from typer.testing import CliRunner

from pretextlab.cli.main import app
from pretextlab.errors import InputError
from pretextlab.execution.cluster import DaskBackend
from pretextlab.execution.memory import VARIABLE, machine_memory
from pretextlab.parts.sizes import Sizes
from pretextlab.pipeline.experiment.dry_run import describe, plan_spec
from pretextlab.pipeline.planning.estimates import encoder_width, measure
from pretextlab.pipeline.planning.plan import plan_fitting
from pretextlab.pipeline.planning.steps import Planner
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import CurveLabels
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.spec.loading import load_spec
from pretextlab.spec.recipes import recipes_for
from pretextlab.store.store import Store


def table_spec(folder, rows=200, columns=10, **methods):
    path = saved(folder, numeric_table(*noisy_classes(rows, columns)))
    return {
        "name": "planned",
        "source": {"kind": "table", "path": str(path)},
        "views": {"kind": "columns"},
        "methods": {"raw": {"use": "x1"}, "psi": {"learner": {"kind": "ridge"}}, **methods},
        "evaluation": {"budgets": [9], "draws": 2},
    }


def states(spec, store):
    steps = describe(plan_spec(Executor(Workspace(Store(str(store)))), load_spec(spec)))["steps"]
    return {(step["method"], step["step"]): step["stored"] for step in steps}


@pytest.mark.slow
def test_a_dry_run_fits_nothing_and_knows_what_a_change_leaves_stored(tmp_path):
    spec, store = table_spec(tmp_path), tmp_path / "store"
    before = states(spec, store)
    assert not any(before.values())
    assert {path.name for path in store.glob("[!.]*")} == {"dataset", "labels"}

    computed = Stepper(load_spec(spec), store).computed
    assert {title.split()[0] for title in computed} == {step for _, step in before}
    assert all(states(spec, store).values())

    spec["methods"]["psi"]["head"] = {"kind": "prototypes"}
    assert [key for key, stored in states(spec, store).items() if not stored] == [
        ("psi", "evaluate")
    ]


@pytest.mark.slow
def test_a_run_that_cannot_fit_is_refused_before_any_fit_unless_that_step_is_stored(
    tmp_path, monkeypatch
):
    spec = load_spec(table_spec(tmp_path, 1500, exact={"learner": {"kind": "kernel_ridge"}}))
    monkeypatch.setenv(VARIABLE, "0.02")
    refusal = (
        r"learn \(kernel_ridge\) of the method exact needs about \d+\.\d MB.*has 20 MB.*max_rows"
    )
    with pytest.raises(InputError, match=refusal):
        Stepper(spec, tmp_path / "store")
    assert not (tmp_path / "store" / "view").exists()

    monkeypatch.delenv(VARIABLE)
    curves = Stepper(spec, tmp_path / "store").summary["curves"]
    monkeypatch.setenv(VARIABLE, "0.02")
    assert Stepper(spec, tmp_path / "store").summary["curves"] == curves


@pytest.mark.parametrize("given", ["64GB", "0", "nan"])
def test_a_memory_that_is_no_number_is_named(given, monkeypatch):
    monkeypatch.setenv(VARIABLE, given)
    with pytest.raises(InputError, match=VARIABLE):
        machine_memory()


@pytest.mark.parametrize(("gigabytes", "together"), [(3, 1), (5, 2)])
def test_steps_run_side_by_side_only_where_they_fit_together(gigabytes, together, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(gigabytes))
    monkeypatch.setattr("pretextlab.pipeline.steps.executor.cores", lambda: 2)
    run, running, seen, met = Executor(Workspace(None)), set(), [], threading.Event()

    def heavy(workspace, number):
        running.add(number)
        seen.append(len(running))
        met.set() if len(running) > 1 else met.wait(0.2 if together == 1 else 30)
        running.remove(number)

    run.expect("heavy", "big", 2e9)
    with run.for_method("big"):
        run.each(lambda number: run(heavy, number), range(2))
    assert max(seen) == together


def test_the_papers_yearbook_spec_fits_64_gb_and_not_8():
    spec = load_spec("yearbook-paper")

    def largest(memory):
        # All 37,921 portraits as training rows, which is more than any split leaves.
        planner = Planner(None, Sizes(37_921, 37_921, memory, image_shape=(128, 128, 3)), 0)
        labels = CurveLabels(None, 37_921, 0, None, 1.0, "@label", "mae")
        return max(
            step.need.own + step.need.shared
            for step in planner.experiment(spec, labels, 37_921, None)
        )

    assert largest(8e9) > 8e9
    assert largest(64e9) < 64e9


@pytest.mark.slow
@pytest.mark.parametrize(
    "learner",
    [
        {"kind": "kernel_ridge"},
        {"kind": "rbf"},
        {"kind": "ace", "directions": 300},
        {"kind": "ridge"},
    ],
    ids=lambda learner: learner["kind"],
)
def test_the_estimate_of_a_learner_is_within_three_times_its_traced_peak(tmp_path, learner):
    settings = table_spec(tmp_path, 2000, 200, psi={"learner": learner})
    spec, run = load_spec(settings), Executor(Workspace(Store(str(tmp_path / "store"))))
    (step,) = [step for step in plan_spec(run, spec).steps if step.name == "learn"]
    step.take(Executor(Workspace(run.workspace.store)))  # Imports and compiles.
    (entry,) = (tmp_path / "store" / "encoder").iterdir()
    (entry / "manifest.json").unlink()
    tracemalloc.start()
    try:
        step.take(run)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak / 3 < step.need.own < 3 * peak


@pytest.mark.slow
def test_the_widths_of_a_tables_default_methods_are_known_beforehand(tmp_path):
    methods = {name: recipe.method for name, recipe in recipes_for("table").items()}
    settings = table_spec(tmp_path, neighbours=methods["neighbours"], plain=methods["columns"])
    done = Stepper(load_spec(settings), tmp_path / "store")
    sizes = measure(done.workspace.dataset(done.data), 8e9)
    for name, method in done.spec.methods.items():
        assert encoder_width(method.features, sizes).columns == done.outcomes[name].features.width


@pytest.mark.slow
def test_the_command_lists_the_steps_and_then_refuses(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    listed = CliRunner().invoke(app, ["run", "digits", "--dry-run", "--json"])
    assert {step["stored"] for step in json.loads(listed.stdout)["steps"]} == {False}
    monkeypatch.setenv(VARIABLE, "0.001")
    refused = CliRunner().invoke(app, ["run", "digits", "--dry-run"])
    assert "steps are to run" in refused.stdout
    assert isinstance(refused.exception, InputError)
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_the_plan_takes_the_workers_memory_and_outlives_a_lost_scheduler(tmp_path):
    spec, store = load_spec(table_spec(tmp_path)), Store(str(tmp_path / "store"))
    data = ingest(Workspace(store), spec.source, spec.seed)
    with threaded_cluster() as lost:
        pass
    with threaded_cluster(memory_limit=3e9) as client:
        run = Executor(Workspace(store, DaskBackend(chain([lost], repeat(client)).__next__)))
        assert plan_fitting(run, spec.methods, data, 0).memory == 3e9
