"""Serving a web application to this machine's programs and to its own pages, and no others."""

import socket
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


class LocalOnly:
    """Refuses requests that a foreign web page makes the user's browser send to loopback.

    Whoever can create a deployment can run code, and Prefect accepts every origin by default.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_local(Headers(scope=scope)):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = PlainTextResponse("This server answers only at 127.0.0.1.", 403)
            await refusal(scope, receive, send)


def _is_local(headers: Headers) -> bool:
    # Any port will do, because an SSH tunnel may change it.
    host = f"//{headers.get('host', '')}"
    try:
        urls = (host, headers.get("origin", host))
        return all(urlsplit(url).hostname in _LOOPBACK_NAMES for url in urls)
    except ValueError:
        return False


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Answer requests on `listener` until this process gets SIGTERM."""
    config = uvicorn.Config(
        LocalOnly(app),
        log_level="warning",
        access_log=False,
        lifespan="on",
        timeout_keep_alive=60,
        timeout_graceful_shutdown=3,
    )
    uvicorn.Server(config).run(sockets=[listener])
