"""What a link has carried."""

from dataclasses import dataclass

SEGMENT_HEADERS = 52  # IPv4, TCP and its timestamp option


@dataclass
class Traffic:
    """Bytes on a node's connections. `tls` and `tcp` count both directions."""

    sent: int = 0  # MQTT packets
    received: int = 0
    tls: int = 0  # all that TCP carried: MQTT, and TLS's handshakes and records
    tcp: int = 0  # that, and each segment's headers

    def add(self, more: "Traffic") -> None:
        self.sent += more.sent
        self.received += more.received
        self.tls += more.tls
        self.tcp += more.tcp
