import pytest

from support.fleet import Fleet


@pytest.fixture
def fleet(tmp_path, mosquitto):
    with Fleet(tmp_path, mosquitto.url) as fleet:
        yield fleet
