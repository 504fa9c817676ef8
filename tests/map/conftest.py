import pytest

from strandline_testbed.scenarios import make_scenario
from support.maps import sites_of


@pytest.fixture(scope="session")
def coast():
    return make_scenario("coast", 0)


@pytest.fixture(scope="session")
def coast_sites(coast):
    return sites_of(coast)
