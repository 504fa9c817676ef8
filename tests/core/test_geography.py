import numpy as np
import pytest
from pyproj import Geod, Proj

from strandline.mission import Mission
from strandline.mission.geography import EARTH_RADIUS, Area, Projection

ORIGINS = [(5.3, 52.8), (180, -17), (-179.9, 65), (15, 89.9), (0, -90), (-70, 0)]


def places_near(origin, reach=500_000):
    rng = np.random.default_rng(0)
    start = [np.full(200, degrees, float) for degrees in origin]
    lon, lat, _ = Geod(a=EARTH_RADIUS, f=0).fwd(
        *start, rng.uniform(0, 360, 200), rng.uniform(1, reach, 200)
    )
    return np.column_stack([lon, lat])


@pytest.mark.parametrize("origin", ORIGINS)
def test_the_projection_equals_pyprojs_and_can_be_undone(origin):
    frame, world = Projection(False, origin, 2.0), places_near(origin)
    proj = Proj(proj="aeqd", lon_0=origin[0], lat_0=origin[1], R=EARTH_RADIUS)
    cells = frame.to_cells(world)
    assert 2 * cells == pytest.approx(np.column_stack(proj(*world.T)), abs=0.01)
    assert frame.to_world(cells) == pytest.approx(world, abs=1e-6)


@pytest.mark.parametrize("origin", ORIGINS)
def test_a_mission_around_some_places_holds_them_all_in_4096_cells(origin):
    world = places_near(origin, 50_000)
    mission = Mission.covering(Area.around(world, planar=False, margin=0.001))
    left, bottom, right, top = mission.extent
    cells = mission.projection.to_cells(world)
    assert mission.bounds.contains(world).all()
    assert ((cells >= (left, bottom)) & (cells <= (right, top))).all()
    assert mission.side == 4096
    assert mission.resolution < 100


def test_an_area_across_the_antimeridian_is_the_short_way_round():
    area = Area(False, 179, -18, -179, -16)
    assert (area.width, area.centre) == (2, (180, -17))
    world = np.array([[179.5, -17], [-179.5, -17], [180.5, -17], [0, -17], [178, -17]])
    assert area.contains(world).tolist() == [True, True, True, False, False]
