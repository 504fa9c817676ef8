from click.testing import CliRunner

from strandline.selection import skeleton_edit
from strandline_testbed.bench import selection_speed
from strandline_testbed.bench.skeleton_paper import tables
from strandline_testbed.bench.uci import read_uci


def test_tables_match_the_paper_on_wine_and_need_no_data_folder(tmp_path):
    result = CliRunner().invoke(tables, ["--data", str(tmp_path)], catch_exceptions=False)
    assert "| 150 (150) | 90 (90) | 38 (38) |" in result.stdout
    assert "Left out" in result.stderr


def test_tables_compare_each_edited_set_with_random_ones(tmp_path, data):
    (tmp_path / "uci").mkdir()
    for name in ("satimage_train.csv", "satimage_test.csv"):
        lines = (data / "uci" / name).read_text().splitlines()
        (tmp_path / "uci" / name).write_text("\n".join(lines[::15]))
    result = CliRunner().invoke(tables, ["--data", str(tmp_path), "--subsets", "1"])
    cells = result.stdout.split("\n| RNG | ")[1].split(" | ")
    assert all(50 < float(cell.split()[0]) < 100 for cell in cells[1:5])


def test_satimage_edited_sets_match_the_paper(data):
    X, y = read_uci(data, "satimage_train")
    assert [len(skeleton_edit(X, y, beta)) for beta in (1, 1.5, 2)] == [3654, 2441, 1191]


def test_speed_runs_on_a_small_share(data, monkeypatch):
    monkeypatch.setattr(selection_speed, "find_spec", lambda name: None)  # numba is slow to start.
    arguments = ["--data", str(data), "--share", "0.01", "--runs", "1"]
    result = CliRunner().invoke(selection_speed.speed, arguments, catch_exceptions=False)
    assert "| PSVs of 10,000 points |" in result.stdout
    assert result.stdout.count("Satimage") == 3
