"""Folders at fsspec URLs: in memory, on this machine's disk, and on an S3 server on loopback."""

import os
import uuid

import fsspec
import pytest
from servers import s3_server


@pytest.fixture(scope="session")
def s3_variables(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as variables:
        yield variables


@pytest.fixture
def s3(s3_variables, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3_variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(fsspec.spec, "apply_config", lambda _, options: options)
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    yield
    fsspec.get_filesystem_class("s3").clear_instance_cache()


@pytest.fixture(params=["memory", "local", pytest.param("s3", marks=pytest.mark.slow)])
def url(request, tmp_path):
    if request.param == "s3":
        request.getfixturevalue("s3")
    root = tmp_path if request.param == "local" else "lab"
    return f"{request.param}://{root}/{uuid.uuid4().hex}"


def put(url, files):
    """Write `files`, by their names below `url`."""
    for name, content in files.items():
        with fsspec.open(f"{url}/{name}", "wb", expand=False) as file:
            file.write(content.encode() if isinstance(content, str) else content)


def content_of(url):
    files, path = fsspec.url_to_fs(url)
    return files.cat_file(path)


def files_in(folder):
    """The content of each file, by its name below the folder."""
    files, path = fsspec.url_to_fs(str(folder))
    files.invalidate_cache()
    return {name.removeprefix(f"{path}/"): files.cat_file(name) for name in files.find(path)}
