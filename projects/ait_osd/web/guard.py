"""Who may ask, and how much they may send. A request meets this before anything else."""

import re
from secrets import compare_digest
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 100_000_000
MAX_JSON = 1_000_000
_UPLOAD_PATHS = "/api/images", "/api/project/photos"
_NO_TOKEN = "This server needs its token. Open the address that it printed when it started."
_NO_TOKEN_PAGE = f"""<!doctype html><html lang="en"><title>ait-osd</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="dark">
<h1>The token is missing or wrong</h1><p>{_NO_TOKEN}</p></html>"""

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Access(NamedTuple):
    """The host names that a request may use besides the address that it came to, and the token if one is needed."""

    names: frozenset[str]
    token: str | None = None


class Guard:
    """Any site that the user visits can send requests here, and by DNS rebinding even read the answers.

    Its requests carry its own name as their Origin, or as their Host.
    """

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        request = Request(scope)
        answer = self._if_foreign(request) or self._if_unknown(request) or _if_too_large(request) or self._app
        await answer(scope, receive, send_with_headers)

    def _if_foreign(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if re.sub(r":\d+$", "", host).strip("[]") not in {*self._access.names, request.scope["server"][0]}:
            return refusal(403, "This server does not go by that Host. If the name is yours, give it to --allow-host.")
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return refusal(403, "This server answers only its own page, not one from another Origin.")
        return None

    def _if_unknown(self, request: Request) -> Response | None:
        """A browser brings the token once, in the address, and trades it for a cookie."""
        if (token := self._access.token) is None:
            return None
        cookie = f"ait_osd_{request.scope['server'][1]}"
        if request.scope["path"] == "/" and _same(request.query_params.get("token", ""), token):
            welcome = RedirectResponse("/", 303)
            welcome.set_cookie(cookie, token, httponly=True, samesite="lax")
            return welcome
        bearer = re.sub(r"(?i)^bearer +", "", request.headers.get("authorization", ""))
        if _same(bearer, token) or _same(request.cookies.get(cookie, ""), token):
            return None
        is_browser = "text/html" in request.headers.get("accept", "")
        return HTMLResponse(_NO_TOKEN_PAGE, 401) if is_browser else refusal(401, _NO_TOKEN)


def refusal(status: int, message: str) -> Response:
    """A file name that is not UTF-8 cannot be sent as it is."""
    return JSONResponse({"detail": message.encode(errors="backslashreplace").decode()}, status)


def _if_too_large(request: Request) -> Response | None:
    """Decided from the headers, before any of the body is read."""
    if "transfer-encoding" in request.headers:
        return refusal(411, "Send the body with a Content-Length.")
    limit = MAX_UPLOAD if request.scope["path"] in _UPLOAD_PATHS else MAX_JSON
    if int(request.headers.get("content-length", 0)) > limit:
        return refusal(413, f"That is larger than the limit of {limit // 10**6} MB.")
    return None


def _same(given: str, token: str) -> bool:
    return compare_digest(given.encode(), token.encode())
