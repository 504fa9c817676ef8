import pytest

from support.world import World, count_instead_of_fitting, square_mission


@pytest.fixture
def make_world(tmp_path, monkeypatch):
    count_instead_of_fitting(monkeypatch)
    worlds = []

    def make(**settings):
        worlds.append(World(tmp_path / str(len(worlds)), square_mission(**settings)))
        return worlds[-1]

    yield make
    for world in worlds:
        world.close()


@pytest.fixture
def world(make_world):
    return make_world(policy="all")
