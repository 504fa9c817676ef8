import pytest

from support.secured import SecuredFleet, reachable_folder


@pytest.fixture
def open_folder():
    with reachable_folder() as folder:
        yield folder


@pytest.fixture
def secured(open_folder):
    with SecuredFleet(open_folder) as fleet:
        yield fleet
