"""Keeps other sites' pages away from a local server, which the user's browser can reach.

Such a page can post to 127.0.0.1, and then sends its `Origin`. Or it can point its own name at
127.0.0.1 to read the replies too, and then sends that name as `Host`.
"""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class SameSiteOnly:
    """ASGI middleware. `names` are the server's own, beside loopback's; `trusted` are proxies'."""

    def __init__(
        self, app: ASGIApp, names: Iterable[str] = (), trusted: Iterable[str] = ()
    ) -> None:
        self._app, self._trusted = app, set(map(_name_in, trusted)) - {""}
        self._names = self._trusted | set(map(_name_in, names)) - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and (header := self._foreign(Headers(scope=scope))):
            detail = f"the {header} header names another site; if it is yours, give --allow-host"
            app = JSONResponse({"detail": detail}, 403)
        await app(scope, receive, send)

    def _foreign(self, headers: Headers) -> str | None:
        host = headers.get("host", "localhost").lower()  # Browsers always send one.
        if not (is_loopback(name := _name_in(host)) or name in self._names):
            return "Host"
        for origin in headers.getlist("origin"):
            # Another port of this machine is another site.
            site = origin.lower().partition("://")[2]
            if site != host and _name_in(site) not in self._trusted:
                return "Origin"
        return None


def is_loopback(name: str) -> bool:
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _name_in(authority: str) -> str:
    """NAME:PORT → NAME, or nothing if it has another form."""
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == authority and "@" not in authority else ""
