"""A faulty clock, or frames out of order, give the clean file's frames and times."""

import encoders
import numpy as np
import polars as pl
import pytest
from encoders import assert_same_points, csv_text, random_recording
from hypothesis import given, settings
from hypothesis import strategies as st

from mmhar import InputError, Recording, read
from mmhar.formats import blocks

SCENE = Recording.from_frames(
    [
        points * (0.1, 0.1, 1, 1, 1) + (0, 2, 0, 0, 0)
        for points in encoders.frames_of(random_recording(frames=120))
    ],
    encoders.EPOCH_S + np.arange(120) * 0.05,
)
COLUMNS = encoders.table(SCENE)
FRAMES = COLUMNS["frame"]


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    path = tmp_path_factory.mktemp("clocks") / "a.csv"

    def open_table(table, **settings):
        path.write_text(csv_text(table))
        return read(path, **settings)

    return open_table


def assert_is_scene(found):
    assert_same_points(found, SCENE)
    assert found.times - found.times[0] == pytest.approx(SCENE.times - SCENE.times[0], abs=5e-3)


@settings(max_examples=40)
@given(st.integers(1, 110), st.integers(1, 4), st.sampled_from([1e18, -encoders.EPOCH_S, 30, -30, 1, 50_000]))
def test_stray_stamps(opened, first, count, error):
    found = opened(
        COLUMNS | {"time": COLUMNS["time"] + error * ((first <= FRAMES) & (first + count > FRAMES))}
    )
    assert_is_scene(found)
    assert "time stamps" in found.origin.notes[0]


@pytest.mark.parametrize("frame", [0, 119])
@pytest.mark.parametrize("stamp", [0, 1e18])
def test_a_wild_stamp_at_either_end(opened, frame, stamp):
    found = opened(COLUMNS | {"time": np.where(frame == FRAMES, stamp, COLUMNS["time"])})
    assert_is_scene(found)
    assert found.started.year == 2023


@pytest.mark.parametrize("jump_s", [3600, -3600, 500, 86_400, 1e9, -20])
def test_a_jump_while_the_counter_and_the_scene_run_on(opened, jump_s):
    assert_is_scene(opened(COLUMNS | {"time": COLUMNS["time"] + jump_s * (FRAMES >= 60)}))


@pytest.mark.parametrize(
    ("pause_s", "changed", "is_doubted"),
    [
        (30, {}, True),
        (500, {"x": COLUMNS["x"] + 2 * (FRAMES >= 60)}, True),
        (500, {"doppler": 0 * FRAMES}, True),
        (500, {"frame": FRAMES + 10_000 * (FRAMES >= 60)}, False),
    ],
)
def test_a_pause_stays_a_pause(opened, pause_s, changed, is_doubted):
    table = COLUMNS | changed | {"time": COLUMNS["time"] + pause_s * (FRAMES >= 60)}
    found = opened(table)
    assert found.duration_s == pytest.approx(6 + pause_s, abs=1e-3)
    assert any("--frame-rate" in note for note in found.origin.notes) == is_doubted


@pytest.mark.parametrize(
    "pattern", ["%Y%m%d%H%M%S.%f", "%Y%m%d_%H%M%S.%f", "%Y%m%dT%H%M%S%f", "%Y%m%d%H%M%S%f"]
)
@pytest.mark.parametrize("cut", [0, 3])
def test_compact_dates_over_midnight(opened, pattern, cut):
    start_s = 1_700_006_397
    stamps = [
        stamp[: len(stamp) - cut] for stamp in encoders.stamps(SCENE, pattern, start_s - SCENE.times[0])
    ]
    found = opened(COLUMNS | {"time": np.array(stamps)[FRAMES]})
    assert_is_scene(found)
    assert found.times[0] == pytest.approx(start_s, abs=2e-3)


def test_compact_dates_stored_as_numbers(tmp_path):
    stamps = np.array(encoders.stamps(SCENE, "%Y%m%d%H%M%S.%f", 37), float)[FRAMES]
    pl.DataFrame(COLUMNS | {"time": stamps}).write_parquet(tmp_path / "a.parquet")
    assert_is_scene(read(tmp_path / "a.parquet"))


def in_order_of(keys, *dropped):
    order = np.argsort(keys, kind="stable")
    return {name: values[order] for name, values in COLUMNS.items() if name not in dropped}


@pytest.mark.parametrize("ending", ["", "_cloud"])
@pytest.mark.parametrize("dropped", ["", "time"])
def test_frames_sorted_as_text(opened, ending, dropped):
    table = in_order_of([f"{frame}{ending}" for frame in FRAMES], dropped)
    found = opened(table, frame_rate=20 if dropped else None)
    assert_is_scene(found)
    assert "put in order" in found.origin.notes[0]


def test_missorted_frames_that_cannot_be_mended_are_refused(opened, monkeypatch):
    table = in_order_of(FRAMES.astype(str))
    with pytest.raises(InputError, match=r"sorted as text.*times rise"):
        opened(table | {"time": np.cumsum(np.diff(table["frame"], prepend=0) != 0) / 20})
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 30_000)
    with pytest.raises(InputError, match=r"sorted as text.*too long"):
        opened(table)
