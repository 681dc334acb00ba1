"""Open the listening socket and run the HTTP server on it."""

from __future__ import annotations

import os
import socket
import sys

import uvicorn

from rewardq.client import connect
from rewardq.errors import InvalidInput
from rewardq.gateway.admission import is_loopback
from rewardq.gateway.app import create_app


def serve(host: str, port: int, *, url: str | None, token: str | None, max_body: int) -> None:
    if token and not (token.isascii() and token.isprintable() and " " not in token):
        raise InvalidInput("the token must be printable ASCII without spaces, as it travels in a header")
    # Connecting now makes a wrong URL an error at the start, and holds the local cluster for as long as we serve.
    with _listen(host, port, token) as listener, connect(url):
        address, port = listener.getsockname()[:2]
        shown = f"[{address}]" if listener.family == socket.AF_INET6 else address
        print(f"rewardq: serving on http://{shown}:{port} (the API is described at /docs)", file=sys.stderr, flush=True)
        config = uvicorn.Config(
            create_app(url, token=token, max_body=max_body),
            log_level="warning",
            timeout_graceful_shutdown=5,
            # Longer than aiohttp keeps an idle connection, so that we never close one that a trainer is about to use.
            timeout_keep_alive=75,
            ws="none",
        )
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int, token: str | None) -> socket.socket:
    try:
        # IPv4 first: `localhost` may also be ::1, which a client that asks for 127.0.0.1 would miss.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda found: found[0])
        if not token and not is_loopback(str(address[0])):
            raise InvalidInput(
                f"{host} can be reached from other machines, and a request can run code on the workers:"
                " set a token in $REWARDQ_TOKEN (or --token)"
            )
        listener = socket.create_server(address, family=family, backlog=4096)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        raise InvalidInput(f"cannot listen on {host}:{port}: {os.strerror(number) if number > 0 else error}") from None
    # Accepted sockets inherit this. Without it a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
