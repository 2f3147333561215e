"""Running the installed commands as a user does, with or without the services of `up`."""

import json
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sysconfig
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import pytest

SCRIPTS = Path(sysconfig.get_path("scripts"))
ANY_PORTS = ("--prefect-port", "0", "--mlflow-port", "0", "--dask-port", "0")
PATIENCE = 900
TINY_SPEC = """
name: tiny
source: {kind: digits}
views: {kind: half, hide: bottom}
learner: {kind: ridge}
methods: {raw: {use: x1}, psi: {}}
evaluation: {budgets: [20, 60], draws: 2}
"""


def environment(home, **variables):
    """This process's environment, without any server, store or cloud account of the developer's."""
    foreign = ("PREFECT_", "MLFLOW_", "PRETEXTLAB_", "DASK_", "AWS_", "FSSPEC_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    return kept | {"PRETEXTLAB_HOME": str(home), "DO_NOT_TRACK": "true"} | variables


def exports_in(lines):
    return dict(word.split("=", 1) for word in shlex.split(lines) if word != "export")


def eventually(check, seconds=300):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.25)
    return value


@dataclass
class Started:
    process: subprocess.Popen
    outputs: list  # the files of standard output and standard error

    def finished(self):
        code = self.process.wait(PATIENCE)
        return subprocess.CompletedProcess([], code, *(path.read_text() for path in self.outputs))


@dataclass
class Lab:
    home: Path
    env: dict = field(default_factory=dict)
    status: dict = field(default_factory=dict)  # what `up --json` printed
    exports: dict = field(default_factory=dict)  # what `env` printed
    scripts: Path = SCRIPTS  # where the `pretextlab` command is

    def __post_init__(self):
        self.env = environment(self.home, **self.env)

    @property
    def prefect_variables(self):
        login = {name: value for name, value in self.exports.items() if name.startswith("PREFECT")}
        return login | {"PREFECT_HOME": str(self.home / "prefect")}

    @property
    def login(self):
        """The user and password for both servers."""
        return self.exports["MLFLOW_TRACKING_USERNAME"], self.exports["MLFLOW_TRACKING_PASSWORD"]

    def http(self, method, url, **options):
        """One request, signed in."""
        return httpx.request(
            method, url, auth=self.login, timeout=PATIENCE, trust_env=False, **options
        )

    def mlflow_client(self, monkeypatch):
        """As a user's own program has it after `eval`."""
        from mlflow import MlflowClient

        for name in ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD"):
            monkeypatch.setenv(name, self.exports[name])
        return MlflowClient(self.exports["MLFLOW_TRACKING_URI"])

    def run(self, *arguments, cwd=None, **variables):
        """`pretextlab ARGUMENTS`, with extra environment variables."""
        return self._call(self.scripts / "pretextlab", arguments, cwd, variables)

    @contextmanager
    def started(self, *arguments, **variables):
        """As `run`, but in the background."""
        folder = Path(tempfile.mkdtemp(dir=self.home.parent))
        with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            process = subprocess.Popen(
                [self.scripts / "pretextlab", *map(str, arguments)],
                env=self.env | variables,
                cwd=self.home.parent,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                # A shell's background job passes on that Ctrl-C is ignored.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        try:
            yield Started(process, [folder / "out", folder / "err"])
        finally:
            process.kill()
            process.wait()

    def prefect(self, *arguments, cwd=None):
        """`prefect ARGUMENTS`, against this lab's server."""
        return self._call(SCRIPTS / "prefect", arguments, cwd, self.prefect_variables)

    def deployment_run(self, name, *parameters, cwd=None):
        """`prefect deployment run NAME --watch`, which otherwise looks every five seconds."""
        options = [word for parameter in parameters for word in ("-p", parameter)]
        watch = ("--watch", "--watch-interval", 1)
        return self.prefect("deployment", "run", name, *watch, *options, cwd=cwd)

    def api(self, method, path, body=None):
        """One call to the REST API of this lab's Prefect server."""
        url = self.exports["PREFECT_API_URL"] + path
        # On SQLite, a write that meets another gets 503. Prefect's own client tries again too.
        for _ in range(100):
            response = self.http(method, url, json=body)
            if response.status_code != 503:
                break
            time.sleep(0.2)
        response.raise_for_status()
        return response.json() if response.content else None

    def up(self, *options, cwd=None):
        done = self.run("up", "--json", *(options or ANY_PORTS), cwd=cwd)
        assert done.returncode == 0, done.stderr
        self.status = json.loads(done.stdout)
        self.sign_in()

    def keep_empty_databases(self):
        """Copy the databases before any run, and leave out the deployments that `up` has made."""
        for name in ("prefect", "mlflow"):
            (folder := self.home.with_name("empty") / name).mkdir(parents=True)
            with (
                closing(sqlite3.connect(self.home / name / f"{name}.db", timeout=300)) as used,
                closing(sqlite3.connect(folder / f"{name}.db")) as copy,
            ):
                used.backup(copy)
                if name == "prefect":
                    copy.executescript(
                        "PRAGMA foreign_keys = ON; DELETE FROM deployment; DELETE FROM flow;"
                        "DELETE FROM work_pool;"
                    )
                    shutil.copy(self.home / name / "prefect.db.version", folder)

    def another(self, home, **options):
        """A new lab whose databases have their tables, which take many seconds to create."""
        shutil.copytree(self.home.with_name("empty"), home)
        return Lab(home, **options)

    def sign_in(self):
        self.exports = exports_in(self.run("env").stdout)

    def _call(self, program, arguments, cwd, variables):
        return subprocess.run(
            [program, *map(str, arguments)],
            env=self.env | variables,
            cwd=cwd or self.home.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A home whose services are up."""
    lab = Lab(tmp_path_factory.mktemp("lab") / "home")
    try:
        lab.up()
        lab.keep_empty_databases()
        yield lab
    finally:
        lab.run("down")
