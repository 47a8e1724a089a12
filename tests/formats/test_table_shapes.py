"""Tables that are not simply a row of x, y and z for each point."""

import encoders
import numpy as np
import polars as pl
import pytest
from encoders import assert_same_points, csv_text, mixed_rows_text, random_recording, wide_table

from mmhar import InputError, read
from mmhar.formats import blocks

SCENE = random_recording(frames=40, empty=True)
FULL = random_recording()
COLUMNS = encoders.table(FULL)


@pytest.fixture
def opened(tmp_path):
    def open_table(table, **settings):
        (tmp_path / "a.csv").write_text(csv_text(table) if isinstance(table, dict) else table)
        return read(tmp_path / "a.csv", **settings)

    return open_table


def assert_is_scene(found):
    assert_same_points(found, SCENE)
    assert found.times - found.times[0] == pytest.approx(SCENE.times)
    assert found.origin.skipped_points == 0


@pytest.mark.parametrize(
    "pattern", ["point{name}{number}", "{name}_{number}", "p{number}_{name}", "{name}[{number}]"]
)
@pytest.mark.parametrize("padding", ["", 0, "nan"])
def test_a_frame_to_a_row_gives_the_points_and_not_the_track(opened, pattern, padding):
    assert_is_scene(opened(wide_table(SCENE, pattern, padding)))


def test_a_frame_to_a_row_streams_and_takes_options(opened, tmp_path, monkeypatch):
    table = wide_table(SCENE, padding=0.0)
    pl.DataFrame(table, strict=False).write_parquet(tmp_path / "a.parquet")
    assert_is_scene(read(tmp_path / "a.parquet"))
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 3000)
    assert_is_scene(opened(csv_text(table, ";").replace(".", ",").replace("\n", "\n\n")))
    assert opened(table, columns="doppler[cm/s]=doppler").points[:, 3] == pytest.approx(
        SCENE.points[:, 3] / 100
    )
    assert opened(table, columns="x=posx,y=posy,z=posz").points[:, :3].tolist() == [[1.5] * 3] * 40
    del table["frame"], table["time"]
    assert_is_scene(opened(table, frame_rate=20))


def test_numbered_joints_beside_plain_points_are_not_the_cloud(opened):
    joints = {f"{axis}{number}": COLUMNS["x"] + 1 for number in range(5) for axis in "xyz"}
    assert_same_points(opened(COLUMNS | joints), FULL)


def test_points_under_a_header_for_tracks_are_told_by_their_geometry(opened):
    text = mixed_rows_text(SCENE)
    assert_is_scene(opened(text))
    assert_is_scene(opened(text.replace("\n", "\ns,,,m,m,m,m/s,m/s,m/s,,,,\n", 1)))
    assert_is_scene(opened(text, columns="source=V6,time,frame,_,_,_,doppler,_,snr,x,y,z"))
    only_points = "".join(line for line in text.splitlines(True) if ",v7," not in line and ",v8," not in line)
    assert opened(only_points).points == pytest.approx(SCENE.points)


def test_rows_of_two_kinds_that_nothing_explains_are_refused_by_name(opened):
    text = (
        "time,fN,type,posX,posY,posZ,velX,velY,velZ\n" + "0.1,1,v6,0.3,0.2,1.5,7\n0.1,1,v7,1,2,1,0,0,0\n" * 9
    )
    with pytest.raises(InputError, match=r"several kinds.*v6, v7"):
        opened(text)


def test_a_column_of_kinds_picks_the_points_but_one_of_labels_does_not(opened):
    rows = np.arange(len(FULL.points))
    found = opened({"type": np.where(rows % 4, "Point", "Track")} | COLUMNS)
    assert_same_points(found, FULL.select(rows % 4 > 0))
    assert_same_points(opened({"type": np.where(rows < 50, "walk", "sit")} | COLUMNS), FULL)


def test_a_table_without_z(opened):
    flat = {name: values for name, values in COLUMNS.items() if name != "z"}
    polar = {"range": np.hypot(flat["x"], flat["y"]), "azimuth": np.arctan2(flat["x"], flat["y"])}
    for found in (
        opened(flat),
        opened(flat, columns="frame,time,x,y,doppler,snr"),
        opened({name: values for name, values in flat.items() if name not in "xy"} | polar),
    ):
        assert_same_points(found, FULL.without("z"))
        assert found.channels == ("x", "y", "doppler", "snr")
        assert "No column holds" in found.origin.notes[0]
    with pytest.raises(InputError, match="no column for y"):
        opened(flat, columns="frame,time,x")


def test_an_angle_from_the_x_axis_turns_only_points_that_lie_behind(opened):
    x, y = COLUMNS["x"], COLUMNS["y"]
    assert_same_points(opened(COLUMNS | {"azimuth": np.degrees(np.arctan2(y, x))}), FULL)
    assert_same_points(opened(COLUMNS | {"x": y, "y": -x, "azimuth": np.arctan2(-x, y)}), FULL)


def test_a_long_empty_start_does_not_hide_later_channels(opened, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)
    empty = "".join(f"{frame},{frame / 20},,,,,\n" for frame in range(-100, 0))
    found = opened(csv_text(COLUMNS).replace("\n", "\n" + empty, 1))
    assert_same_points(found.frames(100, 130), FULL)


def test_points_of_a_corrupt_frame_are_skipped_and_counted(opened):
    is_corrupt = np.arange(len(FULL.points)) % 40 == 7
    found = opened(COLUMNS | {"doppler": np.where(is_corrupt, 11_000, COLUMNS["doppler"])})
    assert_same_points(found, FULL.select(~is_corrupt))
    assert (found.origin.skipped_points, "corrupt" in found.origin.notes[0]) == (is_corrupt.sum(), True)


@pytest.mark.parametrize(
    "text",
    [
        "12:00:01.5,[Target(x=1.0, y=2.0, z=3.0), Target(x=1.5, y=2.0, z=3.0)],Fall\n" * 5,
        "time,points\n" + '0.1,"[[1.0, 2.0, 3.0], [1.5, 2.0, 3.0]]"\n' * 5,
        "time,x,y,z\n" + '0.1,"[1.0, 2.0]","[1.0, 2.0]","[1.0, 2.0]"\n' * 5,
        "data,time,posX,posY,posZ,velX\n" + "\"{'pointCloud': [[1, 2, 3]]}\",0.1,1,2,1,0\n" * 5,
    ],
)
def test_a_printed_list_in_each_row_is_named(opened, text):
    with pytest.raises(InputError, match=r"printed Python list.*from_frames"):
        opened(text)
