import pytest

from support.fleet import Fleet
from support.link_ends import HASTE, link_ends


@pytest.fixture
def fleet(tmp_path, mosquitto):
    with Fleet(tmp_path, mosquitto.url) as fleet:
        yield fleet


@pytest.fixture
async def ends(link, tmp_path, mosquitto, monkeypatch):
    """For a test that is parametrised by `link`."""
    for name, value in HASTE.items():
        monkeypatch.setattr(f"strandline.transport.{name}", value)
    async with link_ends(link, tmp_path, mosquitto) as ends:
        yield ends
