import json
import tomllib
from dataclasses import replace

import pytest
from blobs import blob_scene, pacing

from mmhar import Mount
from mmhar.formats import write


@pytest.fixture(autouse=True)
def walk(tmp_path):
    scene = replace(blob_scene([pacing((0.5, 1.5), (-0.5, 4.5))], 30, 10, 12), mount=Mount(2, 20))
    scene = replace(scene.mounted(Mount(0.0)), mount=None)
    write(scene, tmp_path / "walk.csv")
    write(scene.between(0, 8), tmp_path / "short.csv")


def test_it_prints_lines_for_a_site_file_and_draws_a_plan(mmhar_cli, tmp_path):
    for _ in range(2):  # Its own plan may be replaced.
        status, out, _ = mmhar_cli("calibrate", "walk.csv", "--plan", "room.png")
        assert status == 0
    assert tomllib.loads(out)["mount"] == {
        "height_m": pytest.approx(2, abs=0.25),
        "tilt_deg": pytest.approx(20, abs=3),
    }
    assert (tmp_path / "room.png").read_bytes().startswith(b"\x89PNG")


def test_it_says_when_the_stated_mount_disagrees(mmhar_cli):
    _, out, err = mmhar_cli("calibrate", "walk.csv", "--mount", "20,15", "--json")
    assert json.loads(out)["mount"]["tilt_deg"] == pytest.approx(20, abs=3)
    assert "disagrees" in err


def test_short_walks_are_too_little_alone_and_enough_together(mmhar_cli):
    _, out, err = mmhar_cli("calibrate", "short.csv", "--json")
    assert (json.loads(out)["mount"], "too little walking" in err) == (None, True)
    assert json.loads(mmhar_cli("calibrate", *["short.csv"] * 3, "--json")[1])["mount"]


def test_a_plan_replaces_no_other_file(mmhar_cli, tmp_path):
    (tmp_path / "photo.png").write_bytes(b"mine")
    for name in ("photo.png", "short.csv"):
        assert mmhar_cli("calibrate", "walk.csv", "--plan", name)[0] == 2
    assert (tmp_path / "photo.png").read_bytes() == b"mine"
