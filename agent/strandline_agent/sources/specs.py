"""What --source and --position say."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from strandline.errors import StrandlineError
from strandline.formats.json_lines import as_position, position_fields
from strandline_agent.sources.pairing import FixedPosition

FORMS = """\
  serial:///dev/ttyUSB0?baud=4800, or the device's path
  tcp://HOST:PORT
  udp://ADDRESS:PORT (to listen on)
  gpsd://HOST:2947
  mqtt://HOST:1883/TOPIC?value=FIELD&lat=FIELD&lon=FIELD
  - (standard input)
  a log file's path (--source only)
  fixed:lat=LAT,lon=LON or fixed:x=X,y=Y (--position only)"""

_DEFAULT_PORTS = {"tcp": 10110, "udp": 10110, "gpsd": 2947, "mqtt": 1883}
_FIELDS = ("value", "lat", "lon", "x", "y", "time")
_TOPIC_FILTER = re.compile(r"((\+|[^/+#\0]*)/)*(\+|#|[^/+#\0]*)")


@dataclass(frozen=True)
class Spec:
    scheme: str
    text: str = field(compare=False)
    host: str = ""
    port: int = 0
    path: str = ""  # a device, or an MQTT topic
    baud: int = 4800
    fields: dict[str, str] = field(default_factory=dict)


def parse_spec(text: str) -> Spec:
    text = text.strip()
    if text.lower() in ("-", "stdin", "/dev/stdin"):
        return Spec("stdin", "standard input")
    if re.match(r"\w+://[^/]*@", text):
        raise StrandlineError(
            "a source's URL must hold no user name or password; set STRANDLINE_SOURCE_USERNAME "
            "and STRANDLINE_SOURCE_PASSWORD"
        )
    try:
        return _parse_url(text)
    except (ValueError, OSError) as error:
        raise StrandlineError(f"cannot use {text!r}: {error}. The forms are:\n{FORMS}") from None


def is_fixed(text: str) -> bool:
    return text.strip().lower().startswith("fixed:")


def parse_fixed(text: str, *, planar: bool) -> FixedPosition:
    """`fixed:lat=..,lon=..` in either order, or `fixed:LAT,LON`; x and y when planar."""
    parts = [part.partition("=") for part in re.split("[,&]", text.partition(":")[2].lstrip("/"))]
    position = None
    if is_fixed(text) and len(parts) == 2:
        if any(equals for _, equals, _ in parts):
            x, y = position_fields({name: number for name, _, number in parts}, planar=planar)
        else:
            x, y = (parts[0][0], parts[1][0]) if planar else (parts[1][0], parts[0][0])
        position = as_position(x, y, planar=planar)
    if position is None:
        form = "fixed:x=X,y=Y" if planar else "fixed:lat=LAT,lon=LON in degrees"
        raise StrandlineError(f"a fixed position for this mission is {form}, not {text!r}")
    return FixedPosition(*position, planar)


def _parse_url(text: str) -> Spec:
    url = urlsplit(text, allow_fragments=False)
    scheme, path = url.scheme or "serial", unquote(url.path)
    if not url.scheme and not path.startswith("/dev/") and not Path(path).is_char_device():
        raise ValueError("there is no such log file or device")
    if scheme != "serial" and scheme not in _DEFAULT_PORTS:
        raise ValueError(f"{scheme}: is not a kind of source")
    options = _options(url.query, ("baud", *_FIELDS) if scheme == "serial" else _FIELDS)
    if scheme == "serial":
        baud = options.pop("baud", "4800")
        if not baud.isdecimal() or not 50 <= int(baud) <= 4_000_000:
            raise ValueError("baud must be a whole number, such as 4800 or 38400")
        if not path or "\0" in path:
            raise ValueError("it names no device")
        device = f"/{url.netloc}{path}" if url.netloc else path
        return Spec(scheme, text, path=device, baud=int(baud), fields=options)
    host = url.hostname or {"gpsd": "127.0.0.1", "udp": "0.0.0.0"}.get(scheme, "")
    if not host.encode("idna") or url.port == 0:
        raise ValueError("it needs a host and a port")
    topic = path.removeprefix("/")
    if scheme == "mqtt" and not (topic and _TOPIC_FILTER.fullmatch(topic)):
        raise ValueError("it needs a topic, in which + and # stand for whole levels")
    if scheme != "mqtt" and (topic or not (url.netloc or text.endswith(("//", ":")))):
        raise ValueError(f"it should be {scheme}://HOST:PORT")
    return Spec(scheme, text, host, url.port or _DEFAULT_PORTS[scheme], topic, fields=options)


def _options(query: str, known: tuple[str, ...]) -> dict[str, str]:
    options = {}
    for option in filter(None, query.split("&")):
        name, _, value = option.partition("=")
        if name.lower() not in known or not value:
            raise ValueError(f"{option!r} is not NAME=VALUE with a name from {', '.join(known)}")
        options[name.lower()] = unquote(value)
    return options
