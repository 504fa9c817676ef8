"""`replay` as a researcher runs it, and the folder that it leaves."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from strandline.errors import StrandlineError
from strandline.mission.file import load_mission
from strandline_testbed.commands.replay import replay
from strandline_testbed.scoring import Truth
from support.summarising import depth_mission, soundings


@pytest.fixture
def run(tmp_path):
    rows = soundings(400, noise=0)
    np.savetxt(tmp_path / "log.csv", rows, "%.2f", ",", header="time,x,y,depth", comments="")
    # A quarter of this truth is far too deep, so that the scores are known.
    truth = np.column_stack([rows[:, 1:3], np.where(np.arange(400) % 4, rows[:, 3], 99)])
    np.savetxt(tmp_path / "truth.csv", truth, "%.2f", ";", header="X;Y;Bed", comments="")

    def run(*options):
        given = [tmp_path / "log.csv", "--value", "depth", "--out", tmp_path / "out", *options]
        return CliRunner().invoke(replay, list(map(str, given)), catch_exceptions=False).stdout

    return run


def test_replay_sends_profiles_and_scores_each_level(tmp_path, run):
    printed = run("--threshold", 6, "--levels=20,200", "--truth", tmp_path / "truth.csv")
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert (report["level_errors"]["20"], report["level_errors"]["200"]) == (0.25, 0)
    assert 0.6 < report["coverage"] <= 0.75
    assert report["uplink_bytes"] < report["baseline_values_bytes"]
    assert f"strandline view {tmp_path / 'out'}" in printed
    assert load_mission(tmp_path / "out").policy == "profile"
    assert (tmp_path / "out" / "field.tif").exists()


def test_saved_mission_follows_each_run_until_the_user_edits_it(tmp_path, run):
    run("--threshold", 6)
    run("--threshold", 7)
    with (tmp_path / "out" / "mission.toml").open("a") as file:
        file.write("# mine\n")
    assert "not saved" in run("--threshold", 8)
    assert load_mission(tmp_path / "out").threshold == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [("x,y,depth\n9000,0,1\n", "lies in the area"), ("x,y,a,b\n0,0,1,1\n", "column named depth")],
)
def test_unusable_truth_says_why(tmp_path, text, message):
    (tmp_path / "truth.csv").write_text(text)
    with pytest.raises(StrandlineError, match=message):
        Truth.read(tmp_path / "truth.csv", depth_mission())
