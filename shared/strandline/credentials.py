"""A client's user name, password and CA file, kept apart from the mission that all share."""

import os
from dataclasses import replace
from pathlib import Path

from strandline.broker import Broker
from strandline.errors import StrandlineError
from strandline.mission_file import read_toml, refuse_unknown_keys

FILE_NAME = "credentials.toml"
_KEYS = ["username", "password", "ca_file"]


def broker_with_credentials(url: str, mission_path: Path | None = None) -> Broker:
    """Take credentials from the environment, or else from the file beside the mission."""
    found: dict[str, str] = {}
    if mission_path is not None:
        path = (mission_path if mission_path.is_dir() else mission_path.parent) / FILE_NAME
        found = _read(path) if path.exists() else {}
    for key in _KEYS:
        if value := os.environ.get(f"STRANDLINE_{key.upper()}"):
            found[key] = value
    return replace(
        Broker.parse(url),
        username=found.get("username"),
        password=found.get("password"),
        ca_file=Path(found["ca_file"]) if "ca_file" in found else None,
    )


def _read(path: Path) -> dict[str, str]:
    try:
        found = read_toml(path)
        refuse_unknown_keys(found, _KEYS)
        if not all(isinstance(value, str) for value in found.values()):
            raise StrandlineError("every value must be text, in quotes")
    except StrandlineError as error:
        raise StrandlineError(f"{path}: {error}") from error
    if "ca_file" in found:
        found["ca_file"] = str(path.parent / found["ca_file"])
    return found
