import json
import sys

import encoders
import pytest

from mmhar import Mount, read
from mmhar.cli.app import main

SCENE = encoders.random_recording(empty=True)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.bin").write_bytes(encoders.uart_bytes(SCENE))

    def run_command(line):
        monkeypatch.setattr(sys, "argv", ["mmhar", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run_command


def test_info_as_json_keeps_notes_off_standard_output(run):
    status, out, err = run("info a.bin --json")
    facts = json.loads(out)
    assert (status, facts["frames"], facts["points"]) == (0, 30, len(SCENE.points))
    assert (facts["frame_rate_hz"], facts["duration_s"]) == pytest.approx((1 / 0.055, 30 * 0.055), abs=1e-3)
    assert facts["channels"] == ["x", "y", "z", "doppler", "snr"]
    assert facts["format"].startswith("TI UART") and "is assumed" in err


def test_info_as_tables(run):
    status, out, _ = run("info a.bin --frame-rate 2 --mount 2,15")
    assert status == 0
    assert "2 m up" in out and "frameCfg" in out


def test_convert_to_the_native_format_and_back(run):
    assert run("convert a.bin b.parquet --mount 2,15 --frame-rate 20")[0] == 0
    assert run("convert b.parquet -o c.csv")[0] == 0
    assert read("b.parquet").mount == Mount(2, 15)
    encoders.assert_same_points(read("c.csv"), SCENE.mounted(Mount(2, 15)), 0.04)
    assert read("c.csv").times == pytest.approx(SCENE.times)


def test_datasets_lists_licences_and_checks_a_folder(run, tmp_path):
    licences = {entry["name"]: entry["licence"][:4] for entry in json.loads(run("datasets list --json")[1])}
    assert [licences[name] for name in ("daily", "radhar", "rehab")] == ["none", "BSD-", "MIT"]
    assert all(licences.values())
    assert "BSD-3" in run("datasets")[1]
    (tmp_path / "set/walk").mkdir(parents=True)
    (tmp_path / "a.bin").rename("set/walk/a.bin")
    assert run("datasets check set")[0] == 0
    (tmp_path / "set/walk/b.csv").touch()
    status, out, err = run("datasets check set --json")
    assert (status, json.loads(out)["unreadable"]) == (2, {"walk/b.csv": "is empty"})
    assert "walk/b.csv" in err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("info gone.csv --json", "gone.csv: no such file"),
        ("info .", "is a folder"),
        ("info a.bin --mount high", "mount 'high'"),
        ("convert a.bin", "name the file"),
        ("convert a.bin a.bin", "is one of the inputs"),
        ("convert a.bin b.xlsx", "must end in .parquet"),
        ("convert gone.csv b.csv", "gone.csv: no such file"),
        ("datasets fetch mine", "no data set named 'mine'"),
        ("datasets fetch daily --repository nowhere", "nowhere: cannot fetch"),
    ],
)
def test_bad_input_gives_status_2_and_one_message(run, tmp_path, line, cause):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert cause in err.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["a.bin"]
