"""The product as installed elsewhere, from a wheel and from a git URL.

Only pretextlab is installed: its dependencies are borrowed from the running environment.
"""

import json
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from lab import TINY_SPEC

from pretextlab import __version__

ROOT = Path(__file__).parents[1]
OFFLINE = ("--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir")

pytestmark = pytest.mark.slow


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the sources as they are now, so that building litters no checkout."""
    folder = tmp_path_factory.mktemp("repository")
    litter = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for name in ("src", "flows", "tasks", "deployments"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=litter)
    for path in (ROOT / "pyproject.toml", ROOT / "README.md", *ROOT.glob("LICEN*")):
        shutil.copy(path, folder)
    call("git", "init", "--quiet", cwd=folder)
    call("git", "add", ".", cwd=folder)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    call("git", *author, "-c", "commit.gpgsign=false", "commit", "-qm", "Sources", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, as for a release."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--no-isolation", "-o", folder, repository, cwd=folder)
    return next(folder.glob("*.whl"))


def install(requirement, folder):
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    # A path in a .pth file is not searched for more of them, so an editable install stays out.
    packages = next(folder.glob("lib/python*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    call(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", requirement, cwd=folder)
    found = call(python, "-c", "import pretextlab.flows as f; print(f.__file__)", cwd=folder)
    assert Path(found.strip()).is_relative_to(packages)
    return folder / "bin"


def installed_files(scripts):
    package = next(scripts.parent.glob("lib/python*/site-packages/pretextlab"))
    paths = [*package.rglob("*"), *package.parent.glob("pretextlab-*/entry_points.txt")]
    return {
        path.relative_to(package.parent): path.read_bytes()
        for path in paths
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.fixture(scope="module")
def scripts(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("venv"))


def test_the_wheel_has_one_top_level_name_and_every_source_file(wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    folders = {"src/pretextlab": "", "flows": "flows/", "tasks": "tasks/"}
    assert names == {
        f"pretextlab/{prefix}{path.relative_to(ROOT / folder)}"
        for folder, prefix in folders.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def test_a_git_url_installs_what_the_wheel_does(repository, scripts, tmp_path):
    from_git = install(f"git+{repository.as_uri()}", tmp_path / "venv")
    assert installed_files(from_git) == installed_files(scripts)
    assert call(from_git / "pretextlab", "--version", cwd=tmp_path).strip() == __version__


def test_demo_and_up_work_beside_a_users_own_flows_and_tasks(lab, scripts, request, tmp_path):
    lab = lab.another(tmp_path / "home", scripts=scripts)
    theirs = tmp_path / "project"
    (theirs / "flows").mkdir(parents=True)
    for name in ("flows/__init__.py", "tasks.py"):
        (theirs / name).write_text("raise SystemExit('the wrong module was imported')")

    demo = lab.run("demo", "--json", cwd=theirs)
    assert demo.returncode == 0, demo.stderr
    summary = json.loads(demo.stdout)
    assert summary["curves"]

    request.addfinalizer(lambda: lab.run("down"))
    lab.up(cwd=theirs)
    # The demo ran before `up`, and shows in its history.
    assert "COMPLETED" in {run["state_type"] for run in lab.api("POST", "/flow_runs/filter")}
    (tmp_path / "tiny.yaml").write_text(TINY_SPEC)
    spec = f"spec={tmp_path / 'tiny.yaml'}"
    done = lab.deployment_run("experiment/custom", spec, cwd=theirs)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {path.name for path in theirs.iterdir()} == {"flows", "tasks.py"}
