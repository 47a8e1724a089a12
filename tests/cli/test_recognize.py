import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from mmhar.formats import write
from mmhar.synthesis import simulate_clip

HEADER = "frame,time,x,y,z,doppler,snr\n"


@pytest.fixture
def clip(tmp_path):
    write(simulate_clip(["fall"], np.random.default_rng(1)).recording, tmp_path / "a.csv")
    return tmp_path / "a.csv"


def test_json_follows_the_contract(mmhar_cli, clip):
    status, out, _ = mmhar_cli("recognize", "a.csv", "./a.csv", "--json")
    first, second = map(json.loads, out.splitlines())
    assert (status, first["path"], second["path"], first["activity"]) == (0, "a.csv", "./a.csv", "fall")
    (person,) = first["people"]
    assert set(person) == {"id", "x", "y", "start_s", "end_s", "activity", "confidence", "segments"}
    assert set(person["segments"][0]) == {"activity", "start_s", "end_s", "confidence"}
    assert [(event["type"], event["person"]) for event in first["events"]] == [("entered", 1), ("fall", 1)]


def test_a_file_name_stays_text_in_the_table_and_the_report(mmhar_cli, clip, tmp_path):
    name = "<script>[red]$x_$.csv"
    clip.rename(tmp_path / name)
    status, out, _ = mmhar_cli("recognize", name, "--report", "r.html")
    page = (tmp_path / "r.html").read_text()
    assert (status, name in out, "lying" in out) == (0, True, True)
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert 'class="timeline' in page


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such"),
        ("", "empty"),
        ("a,b\n1,2\n", "x"),
        (HEADER, "point"),
        (HEADER + "0,0,nan,nan,nan,0,0\n", "NaN"),
    ],
)
def test_bad_input_gets_status_2_and_a_cause(mmhar_cli, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.csv").write_text(content)
    status, out, error = mmhar_cli("recognize", "bad.csv", "--json")
    assert (status, out) == (2, "")
    assert "bad.csv" in error
    assert cause.lower() in error.lower()


def test_a_few_bad_points_are_counted(mmhar_cli, clip):
    lines = clip.read_text().splitlines()
    for index in (500, 900):
        cells = lines[index].split(",")
        lines[index] = ",".join([*cells[:2], "nan", *cells[3:]])
    clip.write_text("\n".join(lines))
    status, out, error = mmhar_cli("recognize", clip, "--json")
    assert (status, json.loads(out)["activity"]) == (0, "fall")
    assert "Skipped 2 point" in error


def test_one_bad_file_does_not_stop_the_others(mmhar_cli, clip):
    status, out, error = mmhar_cli("recognize", "a.csv", "gone.csv", "a.csv", "--json")
    assert [line.get("activity") for line in map(json.loads, out.splitlines())] == ["fall", None, "fall"]
    assert (status, "gone.csv" in error) == (2, True)


def test_a_report_never_replaces_its_recording(mmhar_cli, clip):
    before = clip.read_bytes()
    assert mmhar_cli("recognize", "a.csv", "--report", "./a.csv")[0] == 2
    assert clip.read_bytes() == before


def test_the_site_file_applies(mmhar_cli, clip, tmp_path):
    (tmp_path / "site.toml").write_text("[sensors.hall]\nrest_zones = [{ x = [-9, 9], y = [0, 9] }]")
    status, out, error = mmhar_cli("recognize", "a.csv", "--site", "site.toml", "--json")
    assert status == 0, error
    assert json.loads(out)["activity"] == "lying"


def test_the_demo_writes_its_report(mmhar_cli, tmp_path):
    status, out, _ = mmhar_cli("demo")
    assert (status, "simulated" in out, "fall" in out) == (0, True, True)
    assert 'class="timeline' in (tmp_path / "mmhar-demo.html").read_text()


def modules_loaded_by(*arguments):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    script += "from mmhar.cli.app import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_help_imports_nothing_heavy():
    assert not modules_loaded_by("--help") & {"numpy", "numba", "polars", "onnxruntime", "pydantic", "torch"}


def test_recognize_imports_no_extra(clip):
    assert not modules_loaded_by("recognize", str(clip)) & {"torch", "sklearn", "onnx", "matplotlib"}


@pytest.mark.parametrize(
    ("column", "scale", "cause", "cure"),
    [
        ("time", 9, "Frame rate", ["--frame-rate", "18.18"]),
        ("doppler", 100, "Doppler unit", ["--columns", "doppler[cm/s]=doppler"]),
        ("doppler", 1 / 0.07, "whole numbers", ["--columns", "doppler[0.07]=doppler"]),
    ],
)
def test_what_cannot_be_judged_is_refused_with_its_cure(mmhar_cli, clip, column, scale, cause, cure):
    pl.read_csv(clip).with_columns(
        (pl.col(column) * scale).round(0 if cause == "whole numbers" else 4)
    ).write_csv(clip)
    status, out, error = mmhar_cli("recognize", clip, "--json")
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert cause in error and cure[0] in error
    assert json.loads(mmhar_cli("recognize", clip, "--json", *cure)[1])["activity"] == "fall"


def test_without_height_there_are_people_and_a_warning_but_no_posture(mmhar_cli, clip):
    pl.read_csv(clip).drop("z").write_csv(clip)
    status, out, error = mmhar_cli("recognize", clip, "--json", "--mount", "2,15")
    result = json.loads(out)
    assert (status, len(result["people"])) == (0, 1)
    assert {segment["activity"] for segment in result["people"][0]["segments"]} <= {"unknown", "walk"}
    assert any("Falls" in warning and warning in error for warning in result["warnings"])


def test_empty_frames_are_an_empty_room(mmhar_cli, tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + "".join(f"{frame},{frame / 4},,,,,\n" for frame in range(40)))
    status, out, error = mmhar_cli("recognize", "a.csv", "--json")
    result = json.loads(out)
    assert (status, error, result["people"], result["warnings"], result["duration_s"]) == (0, "", [], [], 10)


@pytest.mark.parametrize("command", ["info", "recognize"])
def test_a_name_outside_the_code_page_is_no_crash(clip, command):
    path = clip.rename(clip.with_name("\u8dcc\u5012.csv"))
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "COLUMNS": "300"}
    done = subprocess.run(
        [sys.executable, "-m", "mmhar", command, path.name],
        capture_output=True,
        env=environment,
        cwd=path.parent,
        check=True,
    )
    assert rb"\u8dcc\u5012.csv" in done.stdout
