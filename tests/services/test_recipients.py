import logging
import socket

import pytest
from listener import SECRET, listening
from servers import refusing_port

from pretextlab.errors import InputError
from pretextlab.services import recipients


@pytest.mark.parametrize(
    "url",
    ["", SECRET, f"http://127.0.0.1/{SECRET}", f"pigeon://{SECRET}", f"json://[{SECRET}"],
)
def test_a_bad_url_is_refused_and_not_quoted(url, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(InputError, match="--notify number 2") as refusal:
        recipients.check_urls([f"json://127.0.0.1/{SECRET}", url])
    assert SECRET not in str(refusal.value) + caplog.text
    assert refusal.value.__context__ is None


@pytest.mark.parametrize(
    ("option", "text", "arrives"),
    [
        ("", "a\\n {{ x }} %s\x1b[2J\nb", "a\\n {{ x }} %s\\x1b[2J\nb"),
        ("", "@everyone <!channel> a@b.csv", "@\u2060everyone <\u2060!channel> a@b.csv"),
        ("?format=html", "<b>&", "&lt;b&gt;&amp;"),
        ("?format=markdown", "[a](b)*", r"\[a\]\(b\)\*"),
    ],
)
def test_text_stays_text(option, text, arrives):
    with listening() as listener:
        assert recipients.send(listener.url + option, "title", text)
    assert [(one["type"], one["message"]) for one in listener.heard] == [("failure", arrives)]


def test_a_listener_that_refuses_or_never_answers_has_not_been_told(monkeypatch):
    monkeypatch.setattr(recipients, "_SECONDS_TO_SEND", 0.2)
    with refusing_port() as port, socket.create_server(("127.0.0.1", 0)) as silent:
        for one in (port, silent.getsockname()[1]):
            assert not recipients.send(f"json://127.0.0.1:{one}?rto=3600", "title", "text")
