import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import fsspec
import pytest
from remote_files import put
from servers import refusing_port

from pretextlab import progress
from pretextlab.errors import InputError, TransientError
from pretextlab.store.cleaning import clean
from pretextlab.store.copies import Copies
from pretextlab.store.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "store"))


def copied(store, place):
    """The copy, and how many files were fetched for it."""
    events = [progress.Advance("", 0, 0)]
    with progress.listening(events.append):
        return Copies(store).path(place), events[-1].total


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def test_a_copy_follows_every_change_and_fetches_nothing_else(store, url):
    files = {"a [0].csv": "one", "b.csv": "two", "deep/c.csv": "three", "d": "a file"}
    put(url, files)
    folder, fetched = copied(store, url)
    assert (contents(folder), fetched) == (files, 4)
    assert copied(store, f"{url}/") == (folder, 0)
    assert copied(store, f"{url}/a [0].csv") == (folder / "a [0].csv", 0)

    remote, root = fsspec.url_to_fs(url)
    remote.rm_file(f"{root}/deep/c.csv")
    remote.rm_file(f"{root}/d")
    # Of the same size, and within the same second.
    put(url, changed := {"b.csv": "TWO", "d/e.csv": "now in a folder"})
    assert copied(store, url) == (folder, 2)
    assert contents(folder) == {"a [0].csv": "one"} | changed


def test_a_glob_copies_its_matches_and_forgets_those_that_went(store, url):
    put(url, {"x/1.csv": "one", "y/2.csv": "two", "y/notes.txt": "no data"})
    pattern, _ = copied(store, f"{url}/*/*.csv")
    assert pattern.parts[-2:] == ("*", "*.csv")
    assert contents(pattern.parents[1]) == {"x/1.csv": "one", "y/2.csv": "two"}
    remote, root = fsspec.url_to_fs(url)
    remote.rm_file(f"{root}/x/1.csv")
    copied(store, f"{url}/*/*.csv")
    assert contents(pattern.parents[1]) == {"y/2.csv": "two"}


def test_a_file_that_went_is_not_served_from_its_copy(store, url):
    put(url, {"a.csv": "one"})
    copied(store, f"{url}/a.csv")
    remote, root = fsspec.url_to_fs(url)
    remote.rm_file(f"{root}/a.csv")
    with pytest.raises(InputError, match=f"{url}/a.csv does not exist. Check"):
        copied(store, f"{url}/a.csv")
    with pytest.raises(InputError, match="matches no file"):
        copied(store, f"{url}/*.csv")


def test_clean_frees_the_copies_that_were_not_used_lately(store):
    put("memory://cleaned", {"a.csv": "one"})
    path, _ = copied(store, "memory://cleaned/a.csv")
    for days, is_kept in ((1, True), (0, False)):
        clean(store, keep_days=days, checkpoints=False, dry_run=False)
        assert path.exists() == is_kept
    assert copied(store, "memory://cleaned/a.csv") == (path, 1)


def test_a_web_server_that_tells_no_version_is_asked_every_time(store, tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        try:
            for text in ("one", "two"):
                (tmp_path / "a.csv").write_text(text)
                path, _ = copied(store, f"{address}/a.csv?download=true")
                assert (path.name, path.read_text()) == ("a.csv", text)
            with pytest.raises(InputError, match="does not exist"):
                copied(store, f"{address}/b.csv")
        finally:
            server.shutdown()
    with refusing_port() as port, pytest.raises(TransientError, match=r"reached.*Check"):
        copied(store, f"http://127.0.0.1:{port}/a.csv")


@pytest.mark.slow
def test_an_endpoint_that_does_not_answer_is_named(store, s3, monkeypatch):
    monkeypatch.setattr(fsspec.get_filesystem_class("s3"), "retries", 1)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with refusing_port() as port:
        for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        with pytest.raises(TransientError, match=r"s3://lab/a\.csv cannot be reached .*Check"):
            copied(store, "s3://lab/a.csv")


def test_a_missing_back_end_is_named_with_its_remedy(store, monkeypatch):
    with pytest.raises(InputError, match="s4://, which fsspec does not know"):
        copied(store, "s4://lab/a.csv")
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3", raising=False)
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(InputError, match=r"Install pretextlab\[s3\]"):
        copied(store, "s3://lab/a.csv")
    with pytest.raises(InputError, match="Give the last one"):
        copied(store, "simplecache::memory://lab/a.csv")
