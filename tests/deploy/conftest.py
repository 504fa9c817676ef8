import tempfile
from pathlib import Path

import pytest

from support.secured import SecuredFleet


@pytest.fixture
def open_folder():
    """Unlike tmp_path, a folder that Mosquitto can enter after it has given up root."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder).resolve()


@pytest.fixture
def secured(open_folder):
    with SecuredFleet(open_folder) as fleet:
        yield fleet
