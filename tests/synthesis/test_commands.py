import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from mmhar import InputError, read
from mmhar.cli.app import app
from mmhar.formats.dataset import load_dataset, write_manifest
from mmhar.synthesis import PAPER_CLASSES, simulate_clip
from mmhar.synthesis.export import Entry, write_scenes


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Subject A only ever sits down or stands up, and B only walks or falls."""
    folder = tmp_path_factory.mktemp("clips")
    labels = [word for label in ("sit_down", "stand_up", "walk", "fall") for word in ("--label", label)]
    run("simulate", "-o", folder, "--count", 12, *labels)
    rows = load_dataset(folder).rows
    write_manifest(
        folder, [replace(row, groups={"subject": "AB"[row.labels[0] in ("walk", "fall")]}) for row in rows]
    )
    return folder


def test_simulate_writes_recordings_a_manifest_and_tracks(tmp_path):
    summary = run(
        "simulate",
        "-o",
        tmp_path / "a",
        "--count",
        2,
        "--label",
        "fall+squat",
        "--mount",
        "2,15",
        "--frame-rate",
        10,
    )
    rows = load_dataset(tmp_path / "a").rows
    recordings = [read(row.path) for row in rows]
    assert [row.labels for row in rows] == [("fall", "other")] * 2
    assert summary["points"] == sum(len(recording.points) for recording in recordings)
    assert (recordings[0].frame_count, recordings[0].mount.tilt_deg) == (50, 15)
    tracks = pl.read_parquet(tmp_path / "a" / "tracks.parquet")
    assert len(tracks) == 2 * 2 * 50
    assert tracks.filter("impact").select("person", "activity").rows() == [(1, "fall")] * 2


def test_simulate_writes_homes_and_episodes_on_varied_radars(tmp_path):
    hard = ("simulate", "--radar", "varied", "--count", 2, "--people", 2)
    run(*hard, "-o", tmp_path / "a", "--kind", "episodes", "--label", "fall_knees", "--label", "sink")
    rows = load_dataset(tmp_path / "a").rows
    assert [row.groups["episode"] for row in rows if row.labels == ("fall",)] == ["fall_knees"]
    assert {row.groups["episode"] for row in rows} == {"fall_knees", "sink"}
    assert run(*hard, "-o", tmp_path / "b", "--kind", "homes", "--duration", 20)[
        "duration_s"
    ] == pytest.approx(40, abs=1)
    assert all(len(read(row.path).points) for row in load_dataset(tmp_path / "b").rows[:1])


def test_the_same_seed_gives_the_same_data(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run("simulate", "-o", tmp_path / name, "--count", 1, "--radar", "random", "--seed", seed)
    first, again, other = (read(tmp_path / name / "recordings" / "00001.parquet").points for name in "abc")
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("options", [("routines", "--duration", 20), ("crossings",)])
def test_long_scenes_list_each_persons_intervals(tmp_path, options):
    run("simulate", "-o", tmp_path, "--count", 1, "--people", 2, "--kind", *options)
    rows = load_dataset(tmp_path).rows
    assert {row.groups["person"] for row in rows} == {"1", "2"}
    assert all(row.start_s < row.end_s and len(row.labels) == 1 for row in rows)


def test_the_papers_layout_is_class_folders(tmp_path, monkeypatch):
    for labels in PAPER_CLASSES:
        monkeypatch.setitem(PAPER_CLASSES, labels, 2 if len(labels) == 2 else 1)
    assert run("simulate", "-o", tmp_path, "--kind", "paper")["recordings"] == 18
    assert not (tmp_path / "manifest.csv").exists()
    assert {row.labels for row in load_dataset(tmp_path).rows} == set(PAPER_CLASSES)
    tracks = pl.read_parquet(tmp_path / "tracks.parquet")
    on_the_left = tracks.filter(pl.col("path").str.starts_with("sit_down+stand_up/"), person=1)
    assert {"sit_down", "stand_up"} <= set(on_the_left["activity"]), "pairs swap places"


def test_compose_never_mixes_subjects(clips, tmp_path):
    run("compose", clips, "-o", tmp_path, "--count", 6)
    own = {"A": {"sit_down", "stand_up"}, "B": {"walk", "fall"}}
    rows = load_dataset(tmp_path).rows
    assert [row.groups["subject"] for row in rows] == list("ABABAB")
    assert all(len(row.labels) == 2 and set(row.labels) <= own[row.groups["subject"]] for row in rows)


def test_compose_writes_a_sequence_for_each_subject(clips, tmp_path):
    assert run("compose", clips, "-o", tmp_path, "--kind", "sequences", "--duration", 60)["recordings"] == 2
    rows = load_dataset(tmp_path).rows
    assert {row.labels[0] for row in rows if row.groups["subject"] == "A"} == {
        "standing",
        "sit_down",
        "sitting",
        "stand_up",
    }
    assert rows[-1].end_s == pytest.approx(60, abs=0.06)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "--label", "walk+fly"], "cannot simulate 'fly'"),
        (["simulate", "--label", "walk", "--people", 2], "leave out --people"),
        (["simulate", "--people", 0], "1 to 4 people"),
        (["simulate", "--duration", 0], "duration"),
        (["simulate", "--count", 10**9], "at most"),
        (["simulate", "--kind", "paper", "--count", 3], "--count does not apply"),
        (["compose", "--within", "room"], "no column 'room'"),
        (["compose", "--label", "walk+sit_down"], "no group has clips"),
        (["compose", "--spacing", 9], "spacing"),
    ],
)
def test_bad_options_leave_nothing_behind(clips, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        run(*arguments, *([clips] if arguments[0] == "compose" else []), "-o", tmp_path / "out")
    assert not any(tmp_path.iterdir())


def test_nothing_is_overwritten(clips):
    before = sorted(clips.rglob("*"))
    for command in (["simulate"], ["compose", clips]):
        with pytest.raises(InputError, match="already exists"):
            run(*command, "-o", clips)
    assert sorted(clips.rglob("*")) == before


def test_an_interrupted_run_leaves_nothing(tmp_path):
    def entries():
        yield Entry(simulate_clip(["walk"], np.random.default_rng(0)))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_scenes(entries(), tmp_path / "out")
    assert not any(tmp_path.iterdir())
