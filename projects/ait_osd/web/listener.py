"""The socket. It is taken before the model loads, so that a port in use fails at once."""

import re
import secrets
import socket
from collections.abc import Sequence
from contextlib import AbstractContextManager
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from ait_osd.errors import InputError
from .guard import Access


class Server(uvicorn.Server):
    """When it stops, it hangs up. Streams would otherwise keep it waiting, or be cancelled with a traceback."""

    def __init__(self, app: ASGIApp) -> None:
        # An access log would hold the token.
        super().__init__(uvicorn.Config(app, access_log=False, log_level="warning", ws="none"))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)


class Listener(AbstractContextManager):
    """Beyond loopback there is always a token: the one given, or else a random one."""

    def __init__(self, host: str, port: int, other_names: Sequence[str], token: str | None) -> None:
        if token and not re.fullmatch(r"[A-Za-z0-9_-]{16,}", token):
            raise InputError("AIT_OSD_TOKEN must be at least 16 letters, digits, hyphens or underscores.")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self.socket = socket.create_server((host, port), family=family)
        except (OSError, OverflowError, TypeError) as error:
            raise InputError(f"Cannot listen on {host}, port {port}: {error}. Try another --host or --port.") from error
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        bound, port = self.socket.getsockname()[:2]

        names = ["localhost", "127.0.0.1", "::1", host, *other_names]
        if not ip_address(bound).is_loopback:
            token = token or secrets.token_urlsafe(24)
            names += [socket.gethostname(), f"{socket.gethostname()}.local"]
        self.access = Access(frozenset(name.lower() for name in names), token or None)

        shown = socket.gethostname() if ip_address(bound).is_unspecified else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{port}/" + (f"?token={token}" if token else "")

    def __exit__(self, *_: object) -> None:
        self.socket.close()
