"""In every format, each option either has its effect or is refused."""

import json

import encoders
import numpy as np
import polars as pl
import pytest
from encoders import assert_same_points

from mmhar import InputError, Mount, read

SCENE = encoders.random_recording()
COLUMNS = encoders.table(SCENE)


def frame_files(path):
    path.mkdir()
    for number, points in enumerate(encoders.frames_of(SCENE)):
        np.savetxt(path / f"{number}.txt", points)


WRITERS = {
    "a.csv": SCENE.save,
    "native.parquet": SCENE.save,
    "nameless.csv": lambda path: path.write_text(encoders.csv_text(COLUMNS).partition("\n")[2]),
    "wide.csv": lambda path: path.write_text(encoders.csv_text(encoders.wide_table(SCENE))),
    "mixed.csv": lambda path: path.write_text(encoders.mixed_rows_text(SCENE)),
    "plain.parquet": lambda path: pl.DataFrame(COLUMNS).write_parquet(path),
    "a.npy": lambda path: np.save(path, np.column_stack(list(COLUMNS.values()))),
    "a.npz": lambda path: np.savez(path, **COLUMNS),
    "a.json": lambda path: path.write_text(json.dumps(encoders.nested_frames(SCENE, "matrix"))),
    "a.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, encoders.nested_frames(SCENE)))),
    "frames": frame_files,
    "a.bin": lambda path: path.write_bytes(encoders.uart_bytes(SCENE)),
    "hex.txt": lambda path: path.write_text(encoders.uart_bytes(SCENE).hex()),
    "replay.json": lambda path: path.write_text(encoders.visualizer_json(SCENE)),
    "nodens.csv": lambda path: path.write_text(encoders.nodens_log(SCENE)),
    "rostopic.txt": lambda path: path.write_text(encoders.rostopic_text(SCENE)),
    "cloud.bag": lambda path: encoders.write_bag(SCENE, path),
    "scan.bag": lambda path: encoders.write_bag(SCENE, path, message="RadarScan"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_no_option_is_ignored(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    whole = read(path)
    for channel in ("z", "doppler", "snr"):
        found = read(path, columns=f"{channel}=")
        assert_same_points(found, whole.without(channel))
        assert found.channels == whole.without(channel).channels
    assert read(path, columns="doppler[0.5]=doppler").points[:, 3] == pytest.approx(whole.points[:, 3] / 2)
    assert read(path, frame_rate=7).frame_period_s == pytest.approx(1 / 7)
    assert_same_points(read(path, mount=Mount(2, 15)), whole.mounted(Mount(2, 15)))
    assert read(path, axes="right,forward,down").points[:, 2] == pytest.approx(-whole.points[:, 2])
    for columns in ("source=elsewhere", "x=elsewhere", "doppler[knots]=doppler", "colour="):
        with pytest.raises(InputError):
            read(path, columns=columns)


def test_axes_are_refused_for_a_file_that_states_its_mount(tmp_path):
    SCENE.mounted(Mount(2, 15)).save(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", axes="ti").mount == Mount(2, 15)
    with pytest.raises(InputError, match="leave out --axes"):
        read(tmp_path / "a.parquet", axes="ros")


def test_named_columns_win_over_those_that_would_be_preferred(tmp_path):
    distance, azimuth, elevation = encoders.spherical(SCENE.points)
    others = {"a": 2 * distance, "b": azimuth, "c": elevation, "h": 0 * distance, "m": 0 * distance}
    (tmp_path / "a.csv").write_text(encoders.csv_text(COLUMNS | others | {"s": 2 * COLUMNS["time"]}))
    found = read(tmp_path / "a.csv", columns="range=a,azimuth=b,elevation=c,time=time")
    assert found.points[:, :3] == pytest.approx(2 * SCENE.points[:, :3], abs=1e-5)
    assert found.times == pytest.approx(SCENE.times)


def test_a_recording_as_a_table_and_in_a_notebook(tmp_path):
    table = SCENE.without("snr").to_polars()
    assert table.columns == ["frame", "time", "x", "y", "z", "doppler"]
    assert all(np.array_equal(table[name], COLUMNS[name]) for name in table.columns)
    assert repr(SCENE).startswith(
        f"<Recording: 30 frames, {len(SCENE.points)} points, 1.5 s, 20 frames a second"
    )
    encoders.write_bag(SCENE, tmp_path / "a.bag", topics=["/<b>"])
    page = read(tmp_path / "a.bag")._repr_html_()
    assert "<table" in page and "&lt;b&gt;" in page and "<b>" not in page
