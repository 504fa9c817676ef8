import time

import numpy as np
import pytest
from click.testing import CliRunner

from strandline import samplers
from strandline.cli import main
from strandline.cli import select as command

CLEAN = "x,y,label\n0,0,a\n1.5,0,a\n2.5,0,b\n4,0,b\n"


@pytest.fixture
def select(tmp_path):
    def run(text, *arguments):
        (tmp_path / "table.csv").write_bytes(text.encode())
        result = CliRunner().invoke(main, ["select", str(tmp_path / "table.csv"), *arguments])
        assert result.exception is None or isinstance(result.exception, SystemExit)
        return result

    return run


@pytest.mark.parametrize(
    ("arguments", "sampler"),
    [
        ("--method skeleton --beta 2", samplers.SkeletonSampler(2)),
        ("--method psv", samplers.PSVSampler()),
        ("--method soft-margin -C 5 --degree 2", samplers.SoftMarginSampler(5, degree=2)),
        ("--method one-step -C 0.02 --radius 2", samplers.OneStepSampler(0.02, radius=2)),
        ("--method fill -k 4", samplers.FillSampler(4)),
    ],
)
def test_each_method_prints_the_rows_that_its_sampler_keeps(select, arguments, sampler):
    X = np.random.default_rng(0).normal(0, 3, (90, 2))
    y = np.digitize(X[:, 0], [-1, 1])
    lines = [f"{a},{b},{label}" for (a, b), label in zip(X, y, strict=True)]
    result = select("\n".join(["a,b,kind", *lines]), *arguments.split())
    rows = sampler.fit(X, y).sample_indices_
    assert result.stdout.splitlines() == ["a,b,kind", *(lines[row] for row in rows)]
    assert f"Kept {len(rows)} of 90 rows" in result.stderr


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        (CLEAN, [], ["1.5,0,a", "2.5,0,b"]),
        (
            "Survey 4\n\nx;Label\r\n0;a\r\n1,5;A \r\n\r\n2,5;b\r\n4;B\r\n",
            [],
            ['"1,5",A', '"2,5",b'],
        ),
        ("\ufeffLABEL\tx\n1\t0\n1.0\t1\n-1\t2\n-1.0\t4\n", [], ["1.0,1", "-1,2"]),
        ("x,label\n0,s\u00e9\n1,se\u0301\n2,b\n3,\uff42\n", [], ["1,se\u0301", "2,b"]),
        (",x,label\n0,9,a\n1,0,a\n2,20,b\n3,10,b\n", [], ["0,9,a", "3,10,b"]),
        ("name,x,label\nAl,0,a\n=A1,1,a\nBo,2,b\n", [], ["'=A1,1,a", "Bo,2,b"]),
        (
            "bed,x,z\nm,0,9\nm,1,0\ns,2,9\n",
            ["--label", "Bed", "--features", "x"],
            ["m,1,0", "s,2,9"],
        ),
        (
            "x,z,label\n0,0,a\n9,1,a\n10,0,b\n",
            ["--scale", "--beta", "2"],
            ["0,0,a", "9,1,a", "10,0,b"],
        ),
    ],
)
def test_tables_as_people_save_them(select, text, arguments, expected):
    lines = select(text, *arguments).stdout.splitlines()[1:]
    assert [line.strip() for line in lines] == expected


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (CLEAN + "NA,1,b\n", [], "line 6: 'x' must be a number, not 'NA'"),
        (CLEAN + "5,1,\n", [], "line 6: the class, 'label', is missing"),
        (CLEAN + "5,1,b,7\n", [], "line 6: its cells do not fit"),
        (CLEAN + "1.5,0,b\n", ["--method", "psv"], "use --method soft-margin"),
        (CLEAN, ["--beta", "0.5"], "beta must be a finite number of at least 1"),
        (CLEAN, ["--method", "fill", "--beta", "2"], "--beta is for --method skeleton"),
        (CLEAN, ["--label", "kind"], "no column is called 'kind'"),
        ("x,y,label\n", [], "no rows"),
        ("", [], "empty"),
    ],
)
def test_bad_input_names_its_cause_and_prints_no_rows(select, text, arguments, cause):
    result = select(text, *arguments)
    assert result.exit_code != 0
    assert cause in result.stderr
    assert not result.stdout


def test_long_work_reports_its_progress(select, monkeypatch):
    def slowly(X, y, beta, progress):
        progress(0.5)
        time.sleep(0.3)
        return []

    monkeypatch.setattr(command, "_SECONDS_BETWEEN_REPORTS", 0.01)
    monkeypatch.setattr(command.selection, "skeleton_edit", slowly)
    assert "Selecting among 4 rows: 0 s, 50%" in select(CLEAN).stderr
