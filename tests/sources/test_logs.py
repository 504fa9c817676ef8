import gpxpy
import pynmea2
import pytest

from strandline.errors import StrandlineError
from strandline_agent.reading import Skip
from strandline_agent.sources.choice import parse_fixed
from strandline_agent.sources.logs.explanation import why_no_readings
from support.sensors import NOON, dbt, dpt, gll, opened, read_log, rmc, sentence


@pytest.mark.parametrize(
    ("name", "value", "count", "lowest", "highest"),
    [
        ("seaflow_CMOP_3.tsv", "salinity", 2707, 13.08, 32.44),
        ("signalk_plaka_head.log", None, 6852, 1.43, 38.05),
        ("gpsd_bundg_zeus_9.log", "depth", 148, 5.2, 6.7),
        ("gpsd_sounder.log", None, 121, 2.3, 2.5),
        ("gpxpy_cerknicko-jezero.gpx", "elevation", 296, 506.75, 579.33),
    ],
)
def test_public_log_gives_its_readings(data, name, value, count, lowest, highest):
    readings, _ = read_log(data / "logs" / name, value)
    values, times = [r.value for r in readings], [r.time for r in readings]
    assert (len(values), round(min(values), 2), round(max(values), 2)) == (count, lowest, highest)
    assert times == sorted(times)


@pytest.mark.parametrize(
    ("name", "reason", "count", "why"),
    [
        ("gpsd_coldboot_nofix.log", "bad_checksum", 35, "void fixes but no depth sentence"),
        ("signalk_n2kd-183-merrimac.log", "no_fix", 11, "11 depths but never a valid fix"),
    ],
)
def test_public_log_without_readings_says_why(data, name, reason, count, why):
    readings, skipped = read_log(data / "logs" / name)
    assert (readings, skipped[reason]) == ([], count)
    assert why in str(why_no_readings(opened(data / "logs" / name), skipped))


def test_gpx_agrees_with_gpxpy(data):
    path = data / "logs" / "gpxpy_cerknicko-jezero.gpx"
    points = gpxpy.parse(path.read_text()).walk(only_points=True)
    expected = [(p.time.timestamp(), p.longitude, p.latitude, p.elevation) for p in points]
    assert read_log(path)[0] == expected


@pytest.mark.parametrize(
    "body",
    [
        "GNRMC,120000.50,A,3351.5120,S,15112.9180,W,0,0,210524,,,D",
        "GPGGA,120000,0007.038,N,00031.000,E,2,08,0.9,545.4,M,46.9,M,,",
        "LCGLL,4916.45,N,12311.12,W",
    ],
)
def test_nmea_position_agrees_with_pynmea2(saved, body):
    (reading,), _ = read_log(saved(sentence(body) + dpt(3)))
    expected = pynmea2.parse(sentence(body))
    assert (reading.x, reading.y) == pytest.approx((expected.longitude, expected.latitude))


@pytest.mark.parametrize(
    ("lines", "depths"),
    [
        ([dbt(1), dpt(1), dbt(2), dpt(2)], [1, 2]),
        ([dpt(1), dbt(1), dbt(2), dbt(3)], [1, 2, 3]),
        ([dpt(""), dbt(1), dpt(""), dbt(2)], [1, 2]),
        ([sentence("05DBT,10,f,,M,,F")], [3.048]),
        (["$SDDPT,12.5,0.0\n"], [12.5]),
        ([dpt(12.5), "$SDDPT,12.5,0\n", "$SDDBT,4\n"], [12.5]),
        ([dpt(1).strip(), dpt(2)], [1, 2]),
        (["1716292800123;N;" + dpt(1), "# " + dpt(2)], [1]),
        ([dpt(1).replace("1", "7", 1)], []),
    ],
)
def test_each_sounding_is_read_once(saved, lines, depths):
    readings, _ = read_log(saved(rmc() + "".join(lines)))
    assert [reading.value for reading in readings] == depths


@pytest.mark.parametrize(
    ("between", "skipped"),
    [
        (rmc("120001", "V"), {"void_fix": 1}),
        (sentence("GPGGA,120001,5230.0,N,00515.0,E,6,,,,,,,,"), {"void_fix": 1}),
        (rmc("120001", "V", talker="II"), {}),
        (sentence("GPZDA,120011,21,05,2024,,"), {"stale_fix": 1}),
        (sentence("GPGLL,9130.0,N,00515.0,E,120001,A"), {"bad_position": 1}),
        (dpt(3) * 14, {"stale_fix": 5}),
        ((dpt(3) + rmc()) * 14, {"stale_fix": 5}),
    ],
    ids=["void", "estimated", "other receiver", "old", "impossible", "silent", "frozen"],
)
def test_sounding_needs_a_valid_recent_fix(saved, between, skipped):
    assert read_log(saved(rmc() + between + dpt(3)))[1] == skipped


@pytest.mark.parametrize(
    "content",
    ['{"class":"VERSION"}\n' + rmc() + dpt(3), f"[12:00:00] {rmc()}[12:00:00] {dpt(3)}"],
    ids=["gpspipe", "terminal program"],
)
def test_nmea_is_recognised_among_a_recorder_s_own_text(saved, content):
    assert read_log(saved(content)) == ([(NOON, 5.25, 52.5, 3)], {})


def test_fast_sounder_is_not_taken_for_a_dead_receiver(saved):
    text = rmc("120000") + dpt(3) * 10 + rmc("120001") + dpt(3) * 20 + rmc("120002") + dpt(3) * 20
    assert read_log(saved(text))[1] == {}


def test_undated_log_passes_midnight(saved):
    readings, _ = read_log(saved(gll("235959") + dpt(1) + gll("000001") + dpt(2)))
    assert [reading.time for reading in readings] == [86_399, 86_401]


def test_late_date_reaches_back_past_midnight(saved):
    garbage = rmc("101010", "V", "161206")
    readings, _ = read_log(saved(garbage + gll("235959") + dpt(1) + rmc("000001") + dpt(2)))
    assert [reading.time - (NOON - 43_200) for reading in readings] == [-1, 1]


def test_moored_sounder_reads_once_a_second(saved):
    position = parse_fixed("fixed:52,5", planar=False)
    assert read_log(saved(dpt(1) + dpt(2)), position=position)[0] == [(0, 5, 52, 1), (1, 5, 52, 2)]


GPX = """<gpx xmlns:g="urn:g"><wpt lat="1" lon="1"><ele>9</ele></wpt><trk><trkseg>
<trkpt lat="52" lon="5"><ele>1</ele></trkpt>
<trkpt lat="52" lon="6"><time>2024-05-21T12:00:00Z</time>
<extensions><g:depth>7.5</g:depth></extensions></trkpt></trkseg></trk></gpx>"""


def test_gpx_value_from_elevation_or_an_extension(saved):
    assert read_log(saved(GPX)) == ([(NOON, 5, 52, 1)], {"missing_value": 1})
    assert read_log(saved(GPX), "Depth")[0] == [(NOON, 6, 52, 7.5)]


def test_gpx_cut_short_keeps_its_points(saved):
    assert read_log(saved(GPX[: GPX.index("<time>") + 3])) == ([(0, 5, 52, 1)], {"cut_short": 1})


def test_gpx_of_waypoints_alone(saved):
    assert read_log(saved(GPX[: GPX.index("<trk>")] + "</gpx>"))[0] == [(0, 1, 1, 9)]


def test_json_lines_with_nodes_and_faults(saved):
    path = saved(
        '{"Node": "a", "time": 1716292800000, "Lat": 52, "lng": "5", "ctd": {"salt": 30}}\n'
        '{"time": "2024-05-21T12:00:01Z", "lat": 52, "lon": 5, "ctd": {"salt": NaN}}\n{"lat": 5'
    )
    expected = [("a", (NOON, 5, 52, 30)), (None, Skip("missing_value")), (None, Skip("bad_json"))]
    assert list(opened(path, value="ctd.salt")) == expected


@pytest.mark.parametrize("content", [rmc(), GPX, '{"x": 1, "y": 2, "z": 3}', "x,y,z\n1,2,3"])
def test_log_without_labels_asks_for_a_threshold(saved, content):
    with pytest.raises(StrandlineError, match="--threshold"):
        opened(saved(content), value=None, labelled=True)


@pytest.mark.parametrize("content", [rmc(), GPX, '{"x": 1, "y": 2, "z": 3}', "x,y,z\n1,2,3"])
def test_log_without_the_value_names_it(saved, content):
    with pytest.raises(StrandlineError, match="'salinity'"):
        opened(saved(content), value="salinity")
