"""Apprise URLs: checking them, and sending a message to one. They are secrets throughout."""

import logging
import re
from collections.abc import Sequence

from apprise import Apprise, NotifyFormat, NotifyType

from pretextlab.errors import InputError

_SECONDS_TO_SEND = 15
# Chat services read these even in plain text, and would alert a whole channel.
_MENTION = re.compile(r"@(?=(?:all|channel|everyone|here|room)\b)|<(?=[@!#]|https?:)")
_WORD_JOINER = "\u2060"


def can_notify(url: str) -> bool:
    return _loaded(url) is not None


def check_urls(urls: Sequence[str]) -> None:
    """Raise InputError, which quotes none of them, unless Apprise can send to each."""
    for number, url in enumerate(urls, 1):
        if not can_notify(url):
            which = f"--notify number {number}" if len(urls) > 1 else "--notify"
            raise InputError(
                f"Apprise cannot use the URL of {which}, which is not shown since it is a secret. "
                "Give one such as mailtos://USER:PASSWORD@example.org, ntfys://TOPIC or, for a "
                "webhook, jsons://HOST/PATH, in quotes. `apprise --details` lists all forms, and "
                "the packages that some need."
            )


def send(url: str, title: str, text: str) -> bool:
    """Whether the service took the message. Nothing in `text` is read as markup."""
    services = _loaded(url)
    return services is not None and bool(
        services.notify(
            _as_plain_text(text),
            title,
            NotifyType.FAILURE,
            body_format=NotifyFormat.TEXT,
            timeout=_SECONDS_TO_SEND,
        )
    )


def _loaded(url: str) -> Apprise | None:
    logging.getLogger("apprise").disabled = True  # its lines quote parts of the URL
    services = Apprise()
    try:
        return services if services.add(url) else None
    except Exception:  # a plugin's own error may quote the URL, too
        return None


def _as_plain_text(text: str) -> str:
    spelled = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    return _MENTION.sub(lambda match: match[0] + _WORD_JOINER, spelled)
