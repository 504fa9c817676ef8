"""Makes Toxiproxy's link slow, and cuts it now and then. The argument is Toxiproxy's API."""

import json
import os
import sys
import time
from urllib.request import Request, urlopen

PROXY = "/proxies/uplink"


def call(method: str, path: str, **body: object) -> None:
    headers = {"Content-Type": "application/json"}
    request = Request(sys.argv[1] + path, json.dumps(body).encode(), headers, method=method)
    urlopen(request, timeout=30).close()


def setting(name: str) -> int:
    if not (text := os.environ[name]).isdecimal():
        sys.exit(f"{name} must be a whole number, not {text!r}")
    return int(text)


def main() -> None:
    delay, up, down = map(setting, ("DELAY_MS", "UP_SECONDS", "DOWN_SECONDS"))
    while True:
        call("POST", "/reset")  # Enables the proxy, and removes its toxics.
        for stream in ("upstream", "downstream"):
            latency = {"latency": delay, "jitter": delay // 3}
            call("POST", f"{PROXY}/toxics", type="latency", stream=stream, attributes=latency)
        print(f"the link is up for {up} s, with a delay of {delay} ms each way")
        time.sleep(max(up, 1))
        if down:
            call("PATCH", PROXY, enabled=False)
            print(f"the link is down for {down} s")
            time.sleep(down)


if __name__ == "__main__":
    main()
