"""Which links carry the fleet's frames."""

from dataclasses import dataclass

from strandline.mission.rules import Settings, setting, text
from strandline.transport.mqtt.broker import Broker


@dataclass(frozen=True, kw_only=True)
class LinkSettings(Settings):
    broker: str = setting(text("a URL such as mqtt://host:1883", ".+"), "mqtt://127.0.0.1:1883")
    topic: str = setting(
        text("up to 64 letters, digits, _, - and /", r"(?=.{1,64}$)(?a:[\w-]+(/[\w-]+)*)"), "sl"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        Broker.parse(self.broker)
