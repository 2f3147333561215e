import hashlib
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from pretextlab import progress
from pretextlab.errors import InputError
from pretextlab.sources import download

CONTENT = bytes(range(256)) * 1000


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The remote file, and the list of answers that its server has yet to give."""
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    monkeypatch.setattr(download, "RETRIES", 1)
    answers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = answers.pop(0) if answers else None
            self.send_response(200 if body else 503)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        checksum = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
        yield (
            download.RemoteFile(f"http://127.0.0.1:{server.server_port}/a", "a.zip", checksum),
            answers,
        )
        server.shutdown()


def test_a_download_is_retried_shown_and_cached(served):
    remote, answers = served
    answers += [None, CONTENT]
    events = []
    with progress.listening(events.append):
        assert download.fetch(remote).read_bytes() == CONTENT
    assert 0 < events[0].done < events[-1].done == len(CONTENT)
    assert not answers and download.fetch(remote).read_bytes() == CONTENT


def test_a_failure_says_which_file_to_get_and_where_to_put_it(served, tmp_path):
    remote, _ = served
    with pytest.raises(InputError) as raised:
        download.fetch(remote)
    assert f"Get {remote.url} and save it as {tmp_path}/downloads/a.zip" in str(raised.value)


def test_a_file_with_another_checksum_is_not_kept(served, tmp_path):
    remote, answers = served
    answers += [CONTENT, CONTENT]
    with pytest.raises(InputError, match="checksum"):
        download.fetch(replace(remote, checksum="md5:" + "0" * 32))
    assert {path.suffix for path in (tmp_path / "downloads").iterdir()} <= {".lock"}
