"""What --source and --position say of an instrument."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from strandline.errors import StrandlineError
from strandline_agent.sources.live import CHANNELS

if TYPE_CHECKING:
    from strandline_agent.sources.live.channel import Channel

FIELDS = ("value", "lat", "lon", "x", "y", "time")
_OTHER_FORMS = (
    "a log file's path (--source only)",
    "fixed:lat=LAT,lon=LON or fixed:x=X,y=Y (--position only)",
)


@dataclass(frozen=True)
class Address:
    scheme: str
    text: str = field(compare=False)
    host: str = ""
    port: int = 0
    path: str = ""  # a device, or an MQTT topic
    options: dict[str, str] = field(default_factory=dict)


def channel_for(scheme: str) -> "type[Channel]":
    channel: type[Channel] = resolve_name(f"{__package__}.{CHANNELS[scheme]}")
    return channel


def parse_address(text: str) -> Address:
    text = text.strip()
    if text.lower() in ("-", "stdin", "/dev/stdin"):
        return Address("stdin", "standard input")
    if re.match(r"\w+://[^/]*@", text):
        raise StrandlineError(
            "a source's URL must hold no user name or password; set STRANDLINE_SOURCE_USERNAME "
            "and STRANDLINE_SOURCE_PASSWORD"
        )
    try:
        return _parse_url(text)
    except (ValueError, OSError) as error:
        forms = "\n  ".join([*(channel_for(scheme).form for scheme in CHANNELS), *_OTHER_FORMS])
        raise StrandlineError(f"cannot use {text!r}: {error}. The forms are:\n  {forms}") from None


def host_and_port(url: SplitResult, usual_host: str, usual_port: int) -> tuple[str, int]:
    host = url.hostname or usual_host
    if not host.encode("idna") or url.port == 0:
        raise ValueError("it needs a host and a port")
    return host, url.port or usual_port


def _parse_url(text: str) -> Address:
    url = urlsplit(text, allow_fragments=False)
    scheme, path = url.scheme or "serial", unquote(url.path)
    if not url.scheme and not path.startswith("/dev/") and not Path(path).is_char_device():
        raise ValueError("there is no such log file or device")
    if scheme in ("ws", "wss"):
        raise ValueError(
            f"WebSockets ({scheme}://) are not supported; a Signal K server gives the same "
            "deltas at tcp://HOST:8375"
        )
    if scheme not in CHANNELS:
        raise ValueError(f"{scheme}: is not a kind of source")
    channel = channel_for(scheme)
    address = Address(scheme, text, options=_options(url.query, (*channel.options, *FIELDS)))
    return channel.locate(address, url)


def _options(query: str, known: tuple[str, ...]) -> dict[str, str]:
    options = {}
    for option in filter(None, query.split("&")):
        name, _, value = option.partition("=")
        if name.lower() not in known or not value:
            raise ValueError(f"{option!r} is not NAME=VALUE with a name from {', '.join(known)}")
        options[name.lower()] = unquote(value)
    return options
