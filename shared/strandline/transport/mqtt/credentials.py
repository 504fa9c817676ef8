"""A client's user name, password and CA file, kept apart from the mission that all share."""

import os
from dataclasses import replace
from pathlib import Path

from strandline.errors import StrandlineError
from strandline.mission.file import format_setting, mission_file, read_toml, refuse_unknown_keys
from strandline.transport.mqtt.broker import Broker

FILE_NAME = "credentials.toml"
#: The coordinator's user name on a provisioned broker. No node's name can start like it.
COORDINATOR = "_coordinator"
_KEYS = ["username", "password", "ca_file"]
_LONGEST = 4096


def broker_with_credentials(url: str, mission_path: Path | None = None) -> Broker:
    """Take credentials from the environment, or else from the file beside the mission."""
    found: dict[str, str] = {}
    if mission_path is not None and (path := credentials_path(mission_path)).exists():
        found = _read(path)
    for key in _KEYS:
        if value := os.environ.get(f"STRANDLINE_{key.upper()}"):
            found[key] = value
    for key, value in found.items():
        if len(value) > _LONGEST or not value.isprintable():
            raise StrandlineError(f"{key} must be one line of at most {_LONGEST:,} characters")
    if "password" in found and "username" not in found:
        raise StrandlineError(
            f"there is a password but no username; set it in {FILE_NAME} or STRANDLINE_USERNAME"
        )
    broker = Broker.parse(url)
    if "ca_file" in found and not broker.tls:
        raise StrandlineError(
            f"there is a ca_file, but {broker} is not encrypted; use mqtts://, or remove the "
            f"ca_file from {FILE_NAME} or STRANDLINE_CA_FILE"
        )
    return replace(
        broker,
        username=found.get("username"),
        password=found.get("password"),
        ca_file=Path(found["ca_file"]) if "ca_file" in found else None,
    )


def credentials_path(mission_path: Path) -> Path:
    return mission_file(mission_path).parent / FILE_NAME


def format_credentials(username: str, password: str, ca_file: str) -> str:
    values = zip(_KEYS, (username, password, ca_file), strict=True)
    return "".join(f"{format_setting(key, value)}\n" for key, value in values)


def _read(path: Path) -> dict[str, str]:
    try:
        found = read_toml(path)
        refuse_unknown_keys(found, _KEYS)
        if not all(isinstance(value, str) for value in found.values()):
            raise StrandlineError("every value must be text, in quotes")
    except StrandlineError as error:
        raise StrandlineError(f"{path}: {error}") from error
    found = {key: value for key, value in found.items() if value}
    if "ca_file" in found:
        found["ca_file"] = str(path.parent / found["ca_file"])
    return found
