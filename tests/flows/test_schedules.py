"""`pretextlab schedule`, and the schedules that `status` lists."""

import json
from datetime import date, timedelta

import pytest
from lab import TINY_SPEC, eventually
from prefect.exceptions import ObjectUnsupported
from servers import refusing_port

from pretextlab.cli.schedule import ScheduledCommand, schedule
from pretextlab.errors import InputError, RunError
from pretextlab.flows import deployments, schedules
from pretextlab.services.schedules import active_schedules

# Later than any test, and within the 100 days for which Prefect queues runs.
LATER = f"0 3 1 {(date.today() + timedelta(days=60)).month} *"


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text(TINY_SPEC)
    return tmp_path / "mine.yaml"


@pytest.mark.parametrize(
    ("job", "path", "message"),
    [
        (ScheduledCommand.run, None, "Say what to run"),
        (ScheduledCommand.run, "absent.yaml", "absent.yaml"),
        (ScheduledCommand.sweep, "mine.yaml", "mine.yaml"),
        (ScheduledCommand.benchmark, "absent.yaml", "absent.yaml"),
        (ScheduledCommand.fit, "absent.csv", "absent.csv"),
        (ScheduledCommand.run, "mine.yaml", "pretextlab up"),
    ],
)
def test_a_mistake_shows_now_and_not_at_night(spec, job, path, message):
    with pytest.raises(InputError, match=message):
        schedule("daily", job, path)


@pytest.mark.parametrize(
    ("name", "cron", "timezone", "message"),
    [
        ("nightly", LATER, "UTC", "up --nightly"),
        ("two words", LATER, "UTC", "cannot name"),
        ("daily", "each day", "UTC", "five fields"),
        ("daily", LATER, "Paris", "Europe/Paris"),
    ],
)
def test_a_bad_name_or_time_is_refused(name, cron, timezone, message):
    with pytest.raises(InputError, match=message):
        schedules.put(name, "experiment", {}, cron, timezone)


def test_the_schedules_of_a_server_that_is_down_are_unknown():
    with refusing_port() as port:
        assert active_schedules(f"http://127.0.0.1:{port}/api") is None


def test_a_plan_that_refuses_the_pool_is_explained():
    class Cloud:
        def create_work_pool(self, pool):
            raise ObjectUnsupported(http_exc=Exception("Your plan does not support this."))

    with pytest.raises(RunError, match="plan of Prefect Cloud"):
        deployments._create_work_pool(Cloud(), None)


@pytest.mark.slow
def test_named_schedules_are_listed_replaced_queued_and_removed(lab, spec):
    def done(*arguments):
        finished = lab.run(*arguments, cwd=spec.parent)
        assert finished.returncode == 0, finished.stderr
        return finished

    def listed():
        return {
            one["name"]: one for one in json.loads(done("status", "--json").stdout)["schedules"]
        }

    (spec.parent / "rows.csv").write_text("x,y\n1,a\n2,b\n")
    in_paris = ("--cron", LATER, "--timezone", "Europe/Paris")
    done("schedule", "first", "fit", "rows.csv", "--label", "y", *in_paris)
    done("schedule", "second", "benchmark", "example", "--cron", LATER)
    assert f"{LATER} Europe/Paris" in done("status").stdout
    assert [(one["flow"], one["parameters"]) for one in listed().values()] == [
        ("fit", {"data": str(spec.parent / "rows.csv"), "label": "y"}),
        ("benchmark", {"file": "example"}),
    ]

    again = done("schedule", "second", "run", "mine.yaml", "--seed", 7, "--cron", LATER)
    assert "replaces the one for example" in again.stderr
    found = listed()
    assert [(name, one["flow"]) for name, one in found.items()] == [
        ("first", "fit"),
        ("second", "experiment"),
    ]
    wanted = {"spec": str(spec), "seed": 7, "only_if_changed": True}
    assert found["second"]["parameters"] == wanted

    custom = lab.api("GET", "/deployments/name/experiment/custom")
    queued = {
        "deployments": {"id": {"any_": [custom["id"]]}},
        "flow_runs": {"state": {"type": {"any_": ["SCHEDULED"]}}},
    }
    run, *_ = eventually(lambda: lab.api("POST", "/flow_runs/filter", queued))
    assert run["auto_scheduled"] and run["parameters"] == wanted

    for name in found:
        done("schedule", name, "off")
    assert listed() == {}
