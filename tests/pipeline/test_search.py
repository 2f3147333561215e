"""A sweep's `search`: its trials, their order, and the trainings that it cuts short."""

import logging
from threading import Barrier

import pytest
from sweeping import BANDWIDTH, rings, spec_on, swept, with_shuffled_test_labels
from tiny_runs import network

from pretextlab import InputError, progress
from pretextlab.pipeline.steps import executor
from pretextlab.pipeline.steps.results import Stored
from pretextlab.spec.loading import load_spec
from pretextlab.spec.short_training import shortened

pytestmark = pytest.mark.usefixtures("no_figures")
SPACE = {BANDWIDTH: {"log": [0.0001, 1000]}}
RATE = "methods.net.encoder.learning_rate"


def tried(summary):
    return [(point.name, point.settings) for point in summary.points]


def small(rows, folder, **keys):
    return spec_on(rows, folder, evaluation={"budgets": [40], "draws": 2}, **keys)


@pytest.mark.slow
def test_the_seed_alone_decides_the_trials_and_the_test_labels_do_not(tmp_path, monkeypatch, capfd):
    rows, search = rings(), {"trials": 7, "parallel": 3, "space": SPACE}
    first = swept(tmp_path, small(rows, tmp_path), search=search)
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "empty"))
    monkeypatch.setattr(executor, "cores", lambda: 1)
    again = swept(tmp_path, small(with_shuffled_test_labels(rows), tmp_path), search=search)
    assert tried(again) == tried(first) and len({str(one) for _, one in tried(first)}) == 7
    assert again.best.settings == first.best.settings and 0.01 < first.best.settings[BANDWIDTH] < 10
    assert again.best.test.high < first.best.test.low
    assert first.points[0].name == f"trial 1 bandwidth={first.points[0].settings[BANDWIDTH]}"
    other = swept(tmp_path, small(rows, tmp_path, seed=1), search=search | {"trials": 1})
    assert tried(other) != tried(first)[:1]
    assert not capfd.readouterr().err and logging.getLogger("optuna").level == logging.INFO


@pytest.mark.slow
def test_an_interrupted_search_computes_only_what_is_left(tmp_path, monkeypatch):
    spec, search = small(rings(), tmp_path), {"trials": 6, "parallel": 2, "space": SPACE}
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "whole"))
    whole = swept(tmp_path, spec, search=search)
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "stopped"))
    computed = set()

    def interrupted(call):
        if call.job.startswith("trial 5"):
            raise KeyboardInterrupt
        return call.work()

    def noting(call):
        if isinstance(found := call.work(), Stored) and found.ref.computed:
            computed.add(call.job.partition(" bandwidth")[0])
        return found

    with pytest.raises(KeyboardInterrupt):
        swept(tmp_path, spec, interrupted, search=search)
    resumed = swept(tmp_path, spec, noting, search=search)
    assert (tried(resumed), resumed.best) == (tried(whole), whole.best)
    assert {"trial 5"} <= computed <= {"trial 5", "trial 6", "the choice on rows.csv"}


def test_the_trials_of_a_round_run_side_by_side(tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "cores", lambda: 8)
    together = Barrier(3, timeout=60)

    def waiting(call):
        if (call.step, call.method) == ("evaluate", "psi") and call.job.startswith("trial"):
            together.wait()
        return call.work()

    search = {"trials": 3, "space": SPACE}
    assert not swept(tmp_path, small(rings(), tmp_path), waiting, search=search).failures


def test_whole_ends_give_whole_numbers_only_where_the_setting_needs_them(tmp_path):
    space = {"methods.psi.encoder.components": {"range": [2, 15]}, BANDWIDTH: {"range": [1, 2]}}
    summary = swept(tmp_path, small(rings(), tmp_path), search={"trials": 3, "space": space})
    widths, bandwidths = zip(*(point.settings.values() for point in summary.points), strict=True)
    assert all(type(width) is int and width in range(2, 15, 2) for width in widths)
    assert all(1 < bandwidth < 2 for bandwidth in bandwidths) and not summary.failures


def test_a_few_choices_are_each_tried_once_and_a_stronger_fixed_method_hides_none(tmp_path):
    spec = small(rings(), tmp_path)
    spec["methods"]["fixed"] = spec["methods"]["psi"] | {
        "encoder": {**spec["methods"]["psi"]["encoder"], "bandwidth": 0.5}
    }
    choices = [{"kind": "ridge", "alpha": 1e6}, {"kind": "prototypes"}, {"kind": "ridge"}]
    spec["methods"]["psi"]["encoder"] = {"kind": "columns"}
    summary = swept(tmp_path, spec, search={"space": {"methods.psi.head": choices}})
    assert sorted(str(point.settings["methods.psi.head"]) for point in summary.points) == sorted(
        map(str, choices)
    )
    assert summary.best.method == "psi" and "3 of 3 trials finished" in summary.conclusion


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"search": {"space": {BANDWIDTH: {"log": [0, 1]}}}}, "`log` cannot start at 0"),
        ({"search": {"space": {BANDWIDTH: {"range": [2, 1]}}}}, "Give the lower end first"),
        ({"search": {"space": {BANDWIDTH: {"uniform": [1, 2]}}}}, "unknown key 'uniform'"),
        ({"search": {"space": {BANDWIDTH: {}}}}, r"write \{log: \[LOW, HIGH\]\}"),
        ({"search": {"space": {BANDWIDTH: [1, 1]}}}, "lists a value twice"),
        ({"search": {"space": {"head.alfa": [1, 2]}}}, "Did you mean 'alpha'"),
        ({"search": {"space": {"evaluation.draws": [2, 3]}}}, "cannot compete on it"),
        ({"search": {"space": SPACE}, "grid": {"seed": [1]}}, "a `grid` and a `search`"),
        ({"search": {"space": SPACE}, "score_on_test": "all"}, "only its choice"),
        ({"search": {"space": SPACE, "trials": 10**6}}, "search.trials"),
    ],
)
def test_a_wrong_search_is_refused_before_any_trial(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        swept(tmp_path, small(rings(10), tmp_path), **keys)


def test_a_short_training_shortens_every_network_and_nothing_else():
    spec = load_spec("images-small", data="photos", overrides=["methods.mae.encoder.score_at=[20]"])
    short = shortened(spec).methods
    assert short["neighbours"].encoder.of[0].epochs == 15
    assert short["context_encoder"].features.learner.epochs == 8
    assert (short["mae"].encoder.epochs, short["mae"].snapshots()) == (8, [])
    assert all(short[name] == spec.methods[name] for name in ("patches", "untrained"))


@pytest.mark.slow
def test_hopeless_trainings_stop_early_and_one_that_diverges_fails_nothing(tmp_path):
    net = network(of={"kind": "columns"}, widths=[16], epochs=8, optimizer={"kind": "sgd"})
    spec = small(rings(), tmp_path, methods={"net": {"encoder": net}})
    search, epochs = {"space": {RATE: [1e30, 0.001, 0.03, 0.3, 3]}, "parallel": 5}, {}

    def note(event):
        if isinstance(event, progress.Losses):
            trial = progress.current_activity().title.partition("(")[2].rstrip(")")
            epochs[trial] = max(epochs.get(trial, 0), event.step)

    with progress.listening(note):
        summary = swept(tmp_path, spec, search=search)
    stopped = {one.name: one.stopped_early for one in summary.points if one.stopped_early}
    finished = [one.name for one in summary.points if one.summary]
    assert not summary.failures and "2 of 5 trials finished, and 3 stopped" in summary.conclusion
    assert sum("the loss is" in why for why in stopped.values()) == 1
    assert max(epochs.get(name, 0) for name in stopped) == 2
    assert [epochs[name] for name in finished] == [8, 8]
