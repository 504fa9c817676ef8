"""Who may read the monitor, and what a browser may do with what it reads."""

import hmac
from base64 import b64decode
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from strandline.transport.mqtt.broker import is_loopback
from strandline_coordinator.monitor.address import TOKEN_VARIABLE

_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Server": "Strandline",
}


def guard(token: str | None) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == "/healthz":
            return await handler(request)
        if token is None and not _names_loopback(request.headers.get("Host", "localhost")):
            # Otherwise any web site could point its own name at 127.0.0.1 and read the map.
            raise web.HTTPForbidden(
                text=f"Open this monitor as localhost or 127.0.0.1, or set {TOKEN_VARIABLE} "
                "to reach it by another name.\n"
            )
        if token is not None and not hmac.compare_digest(_offered(request), token.encode()):
            # An open page asks in its own words, and the browser would ask again at every poll.
            scheme = "Bearer" if request.path.startswith("/live/") else "Basic"
            raise web.HTTPUnauthorized(
                text="Give the monitor's token as a bearer token, or as the password with any "
                "user name.\n",
                headers={
                    "WWW-Authenticate": f'{scheme} realm="Strandline: the token is the password"'
                },
            )
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers.setdefault(*content_policy())


def content_policy(image_host: str = "") -> tuple[str, str]:
    """The header that lets a page load nothing from elsewhere, but for one host's images."""
    policy = "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"
    return "Content-Security-Policy", f"{policy}; img-src 'self' blob: data: {image_host}".rstrip()


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _offered(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "bearer":
            return credentials.strip().encode()
        if scheme.lower() == "basic":
            return b64decode(credentials).partition(b":")[2]
    return b""
