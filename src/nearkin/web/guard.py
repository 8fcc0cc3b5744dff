"""Decides who gets an answer. The neighbours in one are the user's own data."""

import hmac
import ipaddress
import re
from functools import lru_cache

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from nearkin.web.api import own_path
from nearkin.web.refusals import refusal

_HOST = re.compile(rb"(?:\[([\da-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?")


class Guard:
    """`open_paths` hold none of the user's data, and need no token."""

    def __init__(self, app: ASGIApp, token: str | None, local: bool, open_paths: set[str]) -> None:
        self._app, self._token, self._local, self._open_paths = app, token and token.encode(), local, open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = self._refusal(scope) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        # Any site can point its own name at 127.0.0.1, and a browser would then let it read the answers.
        if self._local and not _is_local(headers.get(b"host", b"")):
            return refusal(403, "this server answers only to local host names, such as localhost or 127.0.0.1")
        if own_path(scope) in self._open_paths:
            return None
        if headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
            return refusal(403, "this server does not answer the pages of other sites")
        if not self._token:
            return None
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), self._token):
            return None
        detail = "the token is wrong" if given else "this server needs a token"
        return refusal(401, f"{detail}; send the header `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"})


@lru_cache(16)
def _is_local(host: bytes) -> bool:
    if not (match := _HOST.fullmatch(host.lower())):
        return False
    name = (match[1] or match[2]).decode()
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.rpartition(".")[2] == "localhost"
