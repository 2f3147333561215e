"""`--notify`, and the last result in `status`."""

import io
import json
import uuid
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import psutil
import pytest
from lab import eventually
from listener import SECRET, listening
from prefect.client.orchestration import SyncPrefectClient
from typer.testing import CliRunner

from pretextlab.cli.main import app
from pretextlab.cli.schedule import notify_urls
from pretextlab.errors import InputError
from pretextlab.flows import failures, notifier_duty, subscriptions
from pretextlab.services.schedules import active_schedules

# Prefect queues three runs of it, which no test lives to see. The tests bring them forward.
LATER = f"* 3 1 {(date.today() + timedelta(days=60)).month} *"
URL = f"json://127.0.0.1/{SECRET}"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["schedule", "a", "run", "digits", "--notify", SECRET], "Apprise cannot use"),
        (["schedule", "a", "run", "digits", "--notify", URL, URL], "before each URL"),
        (["schedule", "a", "run", "digits", "--notify", URL, SECRET], "before each URL"),
        (["schedule", "a", "fit", URL], "before each URL"),
        (["schedule", "a", URL], "before each URL"),
        (["schedule", URL, "run", "digits"], "before each URL"),
        (["schedule", "a", "fit", "s3://bucket/rows.csv", "--notify", SECRET], "Apprise cannot"),
        (["up", "--nightly", URL], "before each URL"),
        (["up", "--nightly", "digits", "--notify", SECRET], "Apprise cannot use"),
        (["up", "--notify", URL, URL], "before each URL"),
        (["up", "--notify", URL], "--nightly SPEC"),
    ],
)
def test_a_mistake_is_refused_without_the_url(words, message):
    result = CliRunner().invoke(app, words)
    assert isinstance(result.exception, InputError) and message in str(result.exception)
    assert SECRET not in str(result.exception) + result.output


def test_a_url_can_come_from_standard_input_and_counts_once(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{URL}\n{URL}/2\n"))
    assert notify_urls(["-", URL, "-"]) == [URL, f"{URL}/2"]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (URL, "damaged"),
        (json.dumps({"format": 1, "urls": URL}), "damaged"),
        (json.dumps({"format": 2, "urls": [URL]}), "Upgrade"),
    ],
)
def test_a_block_that_cannot_be_read_is_not_quoted(value, message):
    with pytest.raises(InputError, match=message) as refusal:
        subscriptions.subscription_in(SimpleNamespace(name="block", data={"value": value}))
    assert SECRET not in str(refusal.value)


@pytest.fixture
def listeners():
    with listening() as first, listening() as second:
        yield first, second


def client_of(lab):
    login = lab.prefect_variables
    return SyncPrefectClient(login["PREFECT_API_URL"], auth_string=login["PREFECT_API_AUTH_STRING"])


def queued_runs(lab, schedule_id):
    query = {"flow_runs": {"created_by": {"id_": [schedule_id]}}}
    return [run["id"] for run in eventually(lambda: lab.api("POST", "/flow_runs/filter", query))]


def set_state(lab, run, kind, **more):
    lab.api("POST", f"/flow_runs/{run}/set_state", {"state": {"type": kind, **more}, "force": True})


def start_now(lab, run):
    set_state(lab, run, "SCHEDULED", state_details={"scheduled_time": str(datetime.now(UTC))})


@pytest.mark.slow
def test_each_failure_is_told_once_to_each_url_and_the_urls_stay_secret(
    lab, listeners, tmp_path, request
):
    """One story, since each run and each command costs seconds."""
    printed = []

    def done(*arguments, **variables):
        finished = lab.run(*arguments, **variables)
        assert finished.returncode == 0, finished.stderr
        printed.append(finished.stdout + finished.stderr)
        return printed[-1]

    def status():
        (one,) = active_schedules(lab.exports["PREFECT_API_URL"], lab.prefect_variables)
        return one

    def blocks():
        return lab.api("POST", "/block_documents/filter", {})

    steady, shaky = listeners
    request.addfinalizer(lambda: blocks() and lab.run("schedule", "Wöchentlich_1", "off"))
    data = tmp_path / "rows <b>.csv"
    data.write_text("x,y\n1,a\n2,b\n")
    command = ["schedule", "Wöchentlich_1", "fit", data, "--label", "y", "--cron", LATER]
    assert "told to 2 URLs" in done(*command, "--notify", steady.url, "--notify", shaky.url)
    assert (status().notifies, status().last_result) == (True, None)
    (schedule,) = lab.api("GET", "/deployments/name/fit/custom")["schedules"]
    without_data, killed, successful = queued_runs(lab, schedule["id"])

    # The data has gone, and one listener is down for a while.
    gone = data.rename(tmp_path / "gone")
    shaky.is_down = True
    start_now(lab, without_data)
    (message,) = eventually(lambda: steady.heard)
    assert message["title"] == "pretextlab: schedule Wöchentlich_1 failed"
    assert f"{data} does not exist" in message["message"]
    assert f"{lab.status['prefect_ui_url']}/runs/flow-run/{without_data}" in message["message"]
    eventually(lambda: status().last_result.undelivered)
    shown = done("status")
    assert "last result: failed at" in shown and "has not taken its message" in shown
    assert f"{data} does not exist" in shown
    shaky.is_down = False

    # The process is killed.
    start_now(lab, killed)
    pid = eventually(lambda: lab.api("GET", f"/flow_runs/{killed}")["infrastructure_pid"])
    process = psutil.Process(int(pid))
    assert SECRET not in str([process.cmdline(), process.environ()])
    process.kill()
    eventually(lambda: len(steady.heard) == 2)
    assert "crashed" in steady.heard[1]["title"] and killed in steady.heard[1]["message"]
    # With only a server's address, as beside Compose.
    elsewhere = lab.prefect_variables | {"PRETEXTLAB_HOME": str(tmp_path / "home")}
    (listed,) = json.loads(done("status", "--json", **elsewhere))["schedules"]
    assert [listed["last_result"][key] for key in ("state", "flow_run_id")] == ["crashed", killed]

    # A success tells nobody, and the listener that is back gets what it missed.
    for kind in ("RUNNING", "COMPLETED"):
        set_state(lab, successful, kind)
    assert (status().last_result.state, status().last_result.cause) == ("completed", None)
    eventually(lambda: len(shaky.heard) == 2)
    assert sorted(map(str, shaky.heard)) == sorted(map(str, steady.heard))

    # New URLs replace the old. They hear of a run of the old schedule, but not of its past.
    set_state(lab, successful, "RUNNING")
    gone.rename(data)
    done(*command, "--notify", f"{shaky.url}/new")
    set_state(lab, successful, "FAILED", message="the last one")
    eventually(lambda: any("the last one" in one["message"] for one in shaky.heard))
    assert (len(steady.heard), len(shaky.heard), len(blocks())) == (2, 3, 1)

    stored = [file.read_bytes() for file in (lab.home / "services").glob("*.log")]
    stored.append((lab.home / "prefect" / "prefect.db").read_bytes())
    assert not [content for content in stored if SECRET.encode() in content]
    assert SECRET not in str([printed, blocks()])
    done("schedule", "Wöchentlich_1", "off")
    assert blocks() == []


@pytest.mark.slow
def test_a_late_run_is_a_failure_only_if_no_worker_is_at_work(lab, monkeypatch, request):
    path = f"/deployments/{lab.api('GET', '/deployments/name/sweep/grid')['id']}/schedules"
    (schedule,) = lab.api("POST", path, [{"schedule": {"cron": LATER}}])
    request.addfinalizer(lambda: lab.api("DELETE", f"{path}/{schedule['id']}"))
    late, other, _ = queued_runs(lab, schedule["id"])
    request.addfinalizer(lambda: lab.api("DELETE", f"/flow_runs/{other}"))
    tomorrow = str(datetime.now(UTC) + timedelta(days=1))  # so that the worker leaves it
    set_state(lab, late, "SCHEDULED", name="Late", state_details={"scheduled_time": tomorrow})

    with client_of(lab) as client:
        finder = failures.FailureFinder(client)

        def found():
            return {
                str(one.run.id): (one.outcome, one.cause[:13])
                for one in finder.failures("name", [uuid.UUID(schedule["id"])])
            }

        assert found() == {}  # a worker may be about to start
        monkeypatch.setattr(failures, "SECONDS_FOR_A_WORKER", 0)
        assert found() == {late: ("did not start", "No worker of ")}
        set_state(lab, other, "PENDING")
        assert found() == {}
        monkeypatch.setattr(failures, "TIME_TO_START", timedelta(0))
        assert found() == {
            late: ("did not start", "No worker of "),
            other: ("did not start", "A worker took"),
        }
        set_state(lab, other, "RUNNING")
        assert found() == {}
        monkeypatch.setattr(client, "read_workers_for_work_pool", lambda pool: [])
        assert list(found()) == [late]


@pytest.mark.slow
def test_a_second_notifier_stands_by_until_the_first_is_silent(lab, monkeypatch):
    with client_of(lab) as client:
        eventually(lambda: client.read_variable_by_name(notifier_duty.VARIABLE))
        assert not notifier_duty.take_duty(client)

        monkeypatch.setattr(notifier_duty, "VARIABLE", "test-notifier")
        for minutes, is_taken in ((1, False), (3, True)):
            time = str(datetime.now(UTC) - timedelta(minutes=minutes))
            value = {"format": 1, "process": "elsewhere/1/1", "time": time}
            lab.api("POST", "/variables/", {"name": "test-notifier", "value": value})
            assert notifier_duty.take_duty(client) == is_taken
            client.delete_variable_by_name("test-notifier")
