import csv
import shutil

import numpy as np
import pytest

from mmhar import InputError, read
from mmhar.formats.dataset import load_dataset

CAPTURES = {
    "csv_batman_mixed_rows.csv": (20, 3146),
    "csv_mars.csv": (1536, 47818),
    "csv_mmgait_60ghz.csv": (1991, 51069),
    "csv_ti_parser_fall.csv": (24, 238),
    "csv_ti_parser_output.csv": (51, 135),
    "ros1_ti_mmwave_pcl.bag": (412, 17872),
    "rostopic_radhar_jump.txt": (601, 9256),
    "uart_3dpt_1020_busy.bin": (100, 8603),
    "uart_3dpt_1020_start.bin": (100, 1177),
    "uart_6432_301.bin": (100, 371),
    "uart_6432_nopoints.bin": (100, 0),
    "uart_h48_type6_oneframe.bin": (1, 4),
    "uart_h52_type6_float3d.bin": (3473, 107142),
    "uart_sdk1_1642_qformat.bin": (347, 8763),
    "uart_sdk2_1443_qformat.dat": (44, 508),
    "uart_sdk3_1843_3frames.bin": (3, 175),
    "uart_sdk3_6843aop_oob.dat": (100, 159),
    "viz_modified_nopoints_replay_2.json": (100, 0),
    "viz_oob_replay_1.json": (100, 244),
    "viz_oob_replay_2.json": (200, 559),
}


@pytest.mark.parametrize("name", CAPTURES)
def test_captures(real_data, name):
    found = read(real_data("captures") / name)
    assert (found.frame_count, len(found.points)) == CAPTURES[name]
    if len(found.points):
        assert np.mean(found.points[:, 1] >= 0) > 0.8  # In front of the sensor, whatever the file's axes.
        assert np.abs(found.points[:, :4]).max() < 60
    else:
        assert any(note.startswith("No point cloud was recorded") for note in found.origin.notes)


# The frame rate, if the file holds it, and the median position, if its owner's notes give it.
BROUGHT = {
    "joybien_points_under_track_header.csv": (10, (0.19, 0.67, 0.14)),
    "joybien_mixed_rows.csv": (12.6, (0.43, 1.43, -0.16)),
    "ti_pose_wide_with_framedata.csv": (10, None),
    "ti_pose_wide.csv": (None, None),
    "ti_pose_wide_yz.csv": (None, None),
    "rostopic_mmfall_ti_axes.txt": (10, (-0.5, 2.14, 0.55)),
    "uart_20fps_by_cpu_cycles.dat": (20, (0, 2.49, 0)),
    "uart_hex_one_line.txt": (10, None),
    "uart_hex_dump_with_times.txt": (10, None),
    "uart_decimal_in_csv.csv": (30, None),
    "uart_decimal_spaces.txt": (None, None),
    "frame_per_file_txt": (19.6, None),
    "frame_per_file_xlsx": (None, None),
    "json_frames_with_lists.json": (3.8, None),
    "json_parsed_tlvs.json": (10, None),
    "ti_matlab_fhist.mat": (18, None),
    "mars_featuremap.npy": (None, None),
    "table_without_z.csv": (None, None),
    "mhomeges_placeholders_garbage.csv": (None, (0.73, 1.27, 0.04)),
}


@pytest.mark.parametrize("name", BROUGHT)
def test_files_as_their_owners_saved_them(real_data, name):
    with (real_data("brought") / "cases.csv").open(encoding="utf-8") as file:
        (case,) = (row for row in csv.DictReader(file) if row["file"] == name)
    columns = "x,y,z,_,_,_,doppler,snr,_,time" if name == "frame_per_file_txt" else None
    found = read(real_data("brought") / name, columns=columns)
    points = found.points[:, :3].any(axis=1).sum() if "placeholder" in case["layout"] else len(found.points)
    assert (found.frame_count, points + found.origin.skipped_points) == (
        int(case["frames"]),
        int(case["points"]),
    )
    assert np.abs(found.points[:, 3]).max() < 50
    rate_hz, median = BROUGHT[name]
    assert any("a second is assumed" in note for note in found.origin.notes) == (rate_hz is None)
    if rate_hz:  # MATLAB's stamps jitter, and their rate is only inferred.
        assert 1 / found.frame_period_s == pytest.approx(rate_hz, rel=0.1 if ".mat" in name else 0.01)
    if median:
        assert np.median(found.points[:, :3], axis=0) == pytest.approx(median, abs=0.01)


def test_a_printed_list_in_each_row_is_named(real_data):
    with pytest.raises(InputError, match="printed Python list"):
        read(real_data("brought") / "vayyar_repr_rows.csv")


def test_overlapping_chunks(real_data, tmp_path):
    for number in (1, 2):
        shutil.copy(
            real_data("captures") / f"viz_oob_replay_{number}.json", tmp_path / f"replay_{number}.json"
        )
    found = read(tmp_path)
    assert (found.frame_count, len(found.points)) == (200, 559)


@pytest.mark.parametrize(
    ("name", "rate_hz"), [("daily", 18), ("radhar", 30), ("rehab", 10), ("gait", 10), ("sparse", 10)]
)
def test_labelled_sets(real_data, name, rate_hz):
    rows = load_dataset(real_data(name)).rows
    rates = [1 / read(row.path).frame_period_s for row in rows[:: max(1, len(rows) // 10)]]
    assert np.median(rates) == pytest.approx(rate_hz, rel=0.05)


def test_the_last_frame_of_each_chunk_is_raised_like_the_others(real_data):
    found = read(real_data("still") / "standing")
    assert found.frame_count == 4000
    last_frames = np.split(found.points, found.offsets[1:-1])[99::100]
    heights = [np.median(frame[:, 2]) for frame in last_frames if len(frame) > 9]
    assert 1.2 < min(heights) < max(heights) < 2


def against_sensor_tracks(recording):
    """For each track, its points' median offset; and their mean Doppler beside its outward speed."""
    offsets, speeds = [], []
    for frame, _, *state in recording.sensor_tracks:
        position, velocity = np.array(state[:3]), np.array(state[3:])
        points = recording.points[recording.offsets[int(frame)] : recording.offsets[int(frame) + 1]]
        near = points[np.linalg.norm(points[:, :3] - position, axis=1) < 1]
        if len(points) >= 10:
            offsets.append(np.median(near[:, :3] - position, axis=0) if len(near) else np.ones(3))
            speeds.append(
                (near[:, 3].mean() if len(near) else 0, velocity @ position / np.linalg.norm(position))
            )
    return np.array(offsets), np.array(speeds)


def test_points_lie_by_the_sensors_tracks_and_move_with_them(real_data):
    found = read(real_data("long"))
    assert (found.frame_count, len(found.points), found.origin.damaged_frames) == (81_888, 585_419, 16)
    offsets, speeds = against_sensor_tracks(found)
    moving = speeds[np.abs(speeds[:, 1]) > 0.3]
    assert np.median(np.abs(offsets), axis=0).max() < 0.15
    assert np.mean(np.sign(moving[:, 0]) == np.sign(moving[:, 1])) > 0.85
