import csv
import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from strandline.cli import main
from strandline.model.boundary import Boundary
from strandline.storage.saved_map import save_map
from support.drawn_fields import drawn, folder_with
from support.programs import STRANDLINE
from support.sensors import DEPTHS

MISSION = replace(DEPTHS, above="deep", below="shallow")


def save_halves(folder, east):
    weights = np.array([[-east, east]], np.int8) * 50
    boundary = Boundary((-2048, -2048, 2048, 2048), weights, 2, np.ones((1, 1), np.bool_))
    save_map(folder, MISSION, boundary.encode(), durable=False)


@pytest.fixture
def folder(tmp_path):
    save_halves(tmp_path, east=1)
    return tmp_path


def classify(folder, path, *flags):
    result = CliRunner().invoke(main, ["classify", str(folder), str(path), *flags])
    return list(csv.reader(io.StringIO(result.stdout, newline=""))), result


def test_rows_keep_their_cells_and_places(folder, saved):
    text = "Name;Lon;Lat\nÅsa;5,9;52,5\nlost;;52,5\nwest;5,1;52,5\nwide;5,1;52,5;x\nfar;-20;52,5\n"
    (header, *rows), result = classify(folder, saved(text))
    assert header == ["Name", "Lon", "Lat", "label", "probability", "surveyed"]
    assert rows[0][:3] == ["Åsa", "5,9", "52,5"]
    answers = [("1", "true"), ("", ""), ("-1", "true"), ("", ""), ("-1", "false")]
    assert [(row[3], row[5]) for row in rows] == answers
    assert float(rows[0][4]) > 0.9 > 0.1 > float(rows[2][4])
    assert "2 (the first is on line 3)" in result.stderr


def test_input_labels_are_renamed_and_formulas_stay_text(folder, saved):
    text = 'lat,lon,label,input_label,=A1\n52.5,5.9,-1,"a\rb",=1+1\n'
    (header, row), _ = classify(folder, saved(text))
    assert header[2:6] == ["input_input_label", "input_label", "'=A1", "label"]
    assert row[2:6] == ["-1", "a\rb", "'=1+1", "1"]


def test_more_rows_than_a_batch(folder, saved):
    rows, _ = classify(folder, saved("lat,lon\n" + "52.5,5.9\n52.5,5.1\nNA,5\n" * 3000))
    assert [row[2] for row in rows[1:]] == ["1", "-1", ""] * 3000


def test_planar_points_on_a_geographic_map(folder, saved):
    _, result = classify(folder, saved("x,y\n1,2\n"))
    assert result.exit_code == 1
    assert "lat and lon; its columns are 'x', 'y'" in result.stderr


def test_no_boundary_yet(tmp_path, saved):
    save_map(tmp_path, MISSION, None, durable=False)
    rows, result = classify(tmp_path, saved("lat,lon\n52.5,5.5\n"))
    assert rows[1][3:] == ["0.5000", "false"]
    assert "no boundary yet" in result.stderr


def test_co_process_answers_each_line_from_the_newest_map(folder):
    command = [*STRANDLINE, "classify", folder, "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def ask(line):
            print(line, file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        question = '{"id": 7, "lat": 52.5, "lon": 5.9, "label": "mine"}'
        answer = ask(question)
        assert answer.pop("probability") > 0.9
        own = {"id": 7, "lat": 52.5, "lon": 5.9, "input_label": "mine"}
        assert answer == own | {"label": 1, "surveyed": True, "class": "deep"}
        assert ask('{"id": 8, "lat": 91, "lon": 5}').keys() == {"id", "lat", "lon", "error"}
        for line in ("lat,lon", "{", '{"a":' * 5000, "1" * 100_000):
            assert ask(line).keys() == {"error"}
        save_halves(folder, east=-1)
        assert ask(question)["class"] == "shallow"
        child.stdin.close()
        assert child.wait() == 0


def test_classify_and_sources_load_nothing_heavy():
    imports = "import sys, strandline.cli.classify, strandline_agent.sources.logs"
    loaded = subprocess.check_output([sys.executable, "-c", f"{imports}; print(*sys.modules)"])
    assert not {b"scipy", b"sklearn", b"pandas"} & set(loaded.split())


@pytest.fixture
def depths(tmp_path):
    """From 0 m in the west to 10 m in the east."""
    field = drawn(lambda x, y: 5 + 5 * x / MISSION.extent[2], deviation=0.2, pixels=2)
    return folder_with(tmp_path, replace(MISSION, threshold=5), field)


def test_another_level_and_the_estimate(depths, saved):
    points = saved("lat,lon,Estimate\n52.5,5.75,mine\nNA,5,\n")
    assert classify(depths, points)[0][1][3] == "1"
    (header, row, unplaced), _ = classify(depths, points, "--threshold", "9", "--estimate")
    assert header[2:] == [
        "input_Estimate",
        "label",
        "probability",
        "surveyed",
        "estimate",
        "deviation",
    ]
    assert row[3:6] == ["-1", "0.0000", "true"]
    assert [float(cell) for cell in row[6:]] == pytest.approx([7.5, 0.2], abs=0.05)
    assert unplaced[3:] == [""] * 5


def test_json_lines_take_the_same_flags(depths):
    command = [*STRANDLINE, "classify", depths, "-", "--threshold", "9", "--estimate"]
    answer = json.loads(subprocess.check_output(command, input=b'{"lat": 52.5, "lon": 5.75}'))
    assert (answer["label"], answer["class"]) == (-1, "below")
    assert [answer["estimate"], answer["deviation"]] == pytest.approx([7.5, 0.2], abs=0.05)


@pytest.mark.parametrize("flags", [["--estimate"], ["--threshold", "-2"]])
def test_a_map_with_no_values_says_why_before_it_prints_anything(folder, saved, flags):
    points = saved("lat,lon\n52.5,5.5\n")
    rows, result = classify(folder, points, *flags)
    assert (rows, result.exit_code) == ([], 1)
    assert "made from labels alone" in result.stderr
    (folder / "node.db").touch()
    assert "is a node's folder" in classify(folder, points, *flags)[1].stderr
    assert "finite" in classify(folder, points, "--threshold", "nan")[1].stderr
