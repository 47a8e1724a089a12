import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from encoders import assert_same_points, random_recording
from hypothesis import given, settings
from hypothesis import strategies as st

from mmhar import InputError, Mount, Recording, read
from mmhar.formats import parquet, write, write_pieces
from mmhar.recording import Origin


@settings(max_examples=12)
@given(st.integers(0, 99), st.lists(st.integers(0, 30), max_size=3), st.integers(15, 300))
def test_everything_survives_however_it_is_written_and_read(tmp_path_factory, seed, cuts, block_rows):
    tracks = np.array([[0, 1, 0.5, 2, 1, 0, 0, 0], [0, 2, 1, 3, 1, 0, 1, 0], [29, 1, 0.5, 2, 1, 0, 0, -1]])
    scene = replace(random_recording(seed, empty=True), mount=Mount(2, 15, -5), sensor_tracks=tracks)
    scene = replace(
        scene, times=scene.times + 1.7e9, channels=("x", "y", "z", "snr"), origin=Origin(notes=("Hm.",))
    )
    edges = [0, *sorted(cuts), 30]
    path = tmp_path_factory.mktemp("native") / "a.parquet"
    write_pieces((scene.frames(start, stop) for start, stop in pairwise(edges)), path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parquet, "BLOCK_ROWS", block_rows)
        found = read(path)
    for name in ("points", "offsets", "times", "sensor_tracks"):
        np.testing.assert_array_equal(getattr(found, name), getattr(scene, name))
    assert (found.mount, found.channels, found.origin) == (
        scene.mount,
        scene.channels,
        Origin("native", notes=("Hm.",)),
    )
    assert list(path.parent.iterdir()) == [path]


def version_one(path, **changes):
    """A file as version 1 defines it. Users keep such files, so this must not follow the writer."""
    columns = {"frame": [0, 0, 1, 2], "time": [5.0, 5.0, 5.1, 5.2]}
    columns |= {
        name: pl.Series([1, 2, None, 3], dtype=pl.Float32) for name in ("x", "y", "z", "doppler", "snr")
    }
    metadata = {
        "version": 1,
        "channels": ["x", "y", "z", "doppler"],
        "mount": {"height_m": 2.0, "tilt_deg": 15.0, "azimuth_deg": 0.0},
        "origin": {"format": "csv", "damaged_frames": 4, "skipped_points": 0, "notes": []},
    }
    pl.DataFrame(columns).write_parquet(path, metadata={"mmhar": json.dumps(metadata | changes)})
    return path


def test_version_one_opens(tmp_path):
    found = read(version_one(tmp_path / "a.parquet"))
    assert (found.counts.tolist(), found.times.tolist()) == ([2, 0, 1], [5.0, 5.1, 5.2])
    assert (found.points[:, 0].tolist(), found.mount, found.origin.damaged_frames) == (
        [1, 2, 3],
        Mount(2, 15),
        4,
    )


def test_a_later_version_asks_for_an_update(tmp_path):
    with pytest.raises(InputError, match=r"version 2 .* update mmhar"):
        read(version_one(tmp_path / "a.parquet", version=2))


def test_options_override_what_is_stored(tmp_path):
    path = version_one(tmp_path / "a.parquet")
    assert read(path, frame_rate=20).times == pytest.approx([0, 0.05, 0.1])
    assert read(path, mount=Mount(3, 15)).points[:, 2] == pytest.approx([2, 3, 4], abs=1e-5)


def test_pandas_opens_it_and_can_save_it_again(tmp_path):
    scene = random_recording(empty=True)
    write(scene, tmp_path / "a.parquet")
    table = pd.read_parquet(tmp_path / "a.parquet")
    assert list(table) == ["frame", "time", "x", "y", "z", "doppler", "snr"]
    assert table.groupby("frame")["x"].count().tolist() == scene.counts.tolist()
    table.to_parquet(tmp_path / "b.parquet")
    assert_same_points(read(tmp_path / "b.parquet"), scene, 0)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.parquet"])
@pytest.mark.parametrize("period_s", [0.05, 1, 5, 8, 60])
def test_frames_and_times_come_back_exactly(tmp_path, name, period_s):
    scene = random_recording(empty=True, period_s=period_s)
    write(scene, tmp_path / name)
    found = read(tmp_path / name)
    assert_same_points(found, scene, 0)
    assert found.times.tolist() == scene.times.tolist()


def test_a_plain_table_has_the_native_columns(tmp_path):
    write(random_recording(), tmp_path / "a.csv")
    assert list(pd.read_csv(tmp_path / "a.csv")) == ["frame", "time", "x", "y", "z", "doppler", "snr"]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_recording_of_empty_frames(tmp_path, name):
    write(Recording.from_frames([[], [], []], [0, 0.1, 0.2]), tmp_path / name)
    assert read(tmp_path / name).counts.tolist() == [0, 0, 0]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_an_interrupted_write_leaves_the_old_file(tmp_path, name):
    def interrupted():
        yield random_recording()
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_pieces(interrupted(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
