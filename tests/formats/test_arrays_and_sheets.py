from datetime import datetime, timedelta

import encoders
import h5py
import numpy as np
import polars as pl
import pytest
import scipy.io
import xlsxwriter
from encoders import assert_same_points, random_recording

from mmhar import InputError, read

SCENE = random_recording()
COLUMNS = encoders.table(SCENE)
MATRIX = np.column_stack(list(COLUMNS.values()))
# Frame, point count, the channels, time: the layout of the MARS data set.
COUNTED = np.column_stack(
    [MATRIX[:, 0], SCENE.counts[SCENE.frame_indices], SCENE.points, MATRIX[:, 1] + 1.6e9]
)
DATES = [datetime(2024, 3, 1, 23, 59, 59) + timedelta(seconds=time) for time in COLUMNS["time"]]


def save_matlab_73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            file[name] = np.atleast_2d(value).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def save_workbook(path, columns, sheets=("points",)):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}) as workbook:
        workbook.add_worksheet("about").write(0, 0, "Recorded in the kitchen")
        for name in sheets:
            sheet = workbook.add_worksheet(name)
            sheet.write(0, 0, "A title")
            for position, (heading, values) in enumerate(columns.items()):
                sheet.write_column(2, position + 1, [heading.upper(), *values])


WRITERS = {
    "matrix.npy": lambda path: np.save(path, MATRIX),
    "counted.npy": lambda path: np.save(path, COUNTED.T),
    "records.npy": lambda path: np.save(path, np.rec.fromarrays(list(COLUMNS.values()), names=list(COLUMNS))),
    "vectors.npz": lambda path: np.savez_compressed(path, **COLUMNS),
    "vectors.mat": lambda path: scipy.io.savemat(path, COLUMNS | {"note": "kitchen", "rate": 20}),
    "struct.mat": lambda path: scipy.io.savemat(path, {"cloud": COLUMNS}),
    "matrix.mat": lambda path: scipy.io.savemat(path, {"data": COUNTED}),
    "compressed.mat": lambda path: scipy.io.savemat(path, {"cloud": COLUMNS}, do_compression=True),
    "version4.mat": lambda path: scipy.io.savemat(path, {"data": COUNTED}, format="4"),
    "matrix73.mat": lambda path: save_matlab_73(path, {"data": COUNTED}),
    "vectors73.mat": lambda path: save_matlab_73(path, COLUMNS),
    "plain.parquet": lambda path: pl.DataFrame(COLUMNS).write_parquet(path),
    "dated.parquet": lambda path: pl.DataFrame(COLUMNS | {"time": DATES}).drop("frame").write_parquet(path),
    "plain.xlsx": lambda path: save_workbook(path, COLUMNS),
    "dated.xlsx": lambda path: save_workbook(path, COLUMNS | {"time": DATES}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_point_table_in_any_container(tmp_path, name):
    WRITERS[name](tmp_path / name)
    found = read(tmp_path / name)
    assert_same_points(found, SCENE)
    assert found.times - found.times[0] == pytest.approx(SCENE.times, abs=2e-3)


@pytest.mark.parametrize(
    "name", ["counted.npy", "vectors.npz", "matrix73.mat", "plain.parquet", "plain.xlsx"]
)
def test_the_name_does_not_matter_and_a_cut_file_is_refused(tmp_path, name):
    WRITERS[name](tmp_path / name)
    path = (tmp_path / name).rename(tmp_path / "a [1].csv")
    assert_same_points(read(path), SCENE)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(InputError, match=r"\.csv: "):
        read(path)


def test_an_array_for_each_frame(tmp_path):
    padded = np.zeros((SCENE.frame_count, 16, 5))
    cells = np.empty(SCENE.frame_count, object)
    for index, points in enumerate(encoders.frames_of(SCENE)):
        padded[index, : len(points)] = cells[index] = points
    np.save(tmp_path / "a.npy", padded)
    scipy.io.savemat(tmp_path / "a.mat", {"frames": cells})
    assert_same_points(read(tmp_path / "a.npy"), SCENE)
    assert_same_points(read(tmp_path / "a.mat"), SCENE)
    assert read(tmp_path / "a.npy", columns="y,x,z").points[:, 1].tolist() == SCENE.points[:, 0].tolist()


def test_an_unknown_matrix_needs_its_columns_named(tmp_path):
    np.save(tmp_path / "a.npy", MATRIX[:, ::-1])
    with pytest.raises(InputError, match="7 columns have no names"):
        read(tmp_path / "a.npy")
    assert_same_points(read(tmp_path / "a.npy", columns="snr,doppler,z,y,x,time,frame"), SCENE)


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_pickles_are_refused(tmp_path, save):
    save(tmp_path / "a", np.array([{"x": 1}], object))
    with pytest.raises(InputError, match="pickled"):
        read(next(tmp_path.iterdir()))


def test_a_choice_of_tables_is_not_guessed(tmp_path):
    save_workbook(tmp_path / "a.xlsx", COLUMNS, sheets=("first", "second"))
    scipy.io.savemat(tmp_path / "a.mat", {"first": COUNTED, "second": COUNTED})
    for name in ("a.xlsx", "a.mat"):
        with pytest.raises(InputError, match="first, second"):
            read(tmp_path / name)
        assert_same_points(read(tmp_path / name, columns="source=second"), SCENE)


def test_one_struct_is_not_taken_for_another(tmp_path):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, {"first": COLUMNS, "second": COLUMNS | {"x": -COLUMNS["x"]}})
    with pytest.raises(InputError, match=r"several tables .*first/x.*second/x"):
        read(path)
    assert_same_points(read(path, columns="source=first"), SCENE)
    with pytest.raises(InputError, match="no variable 'third'"):
        read(path, columns="source=third")
    scipy.io.savemat(path, {"cloud": COLUMNS, "sensor": {"x": 0.0, "y": 0.0, "z": 2.0}})
    assert_same_points(read(path), SCENE)


@pytest.mark.parametrize(
    ("at", "value"), [(145, 8), (176, 0), (176, 255)], ids=["complex", "no type", "unknown type"]
)
def test_a_damaged_matlab_array_is_refused(tmp_path, at, value):
    scipy.io.savemat(tmp_path / "a.mat", {"x": COLUMNS["x"]} | COLUMNS)
    content = bytearray((tmp_path / "a.mat").read_bytes())
    content[at] = value
    (tmp_path / "a.mat").write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        read(tmp_path / "a.mat")


def test_a_damaged_tag_cannot_hide_a_shape(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"cloud": COLUMNS})
    content = bytearray((tmp_path / "a.mat").read_bytes())
    content[140] = 24  # The flags now seem to reach over the shape.
    (tmp_path / "a.mat").write_bytes(content)
    with pytest.raises(InputError, match="has no flags"):
        read(tmp_path / "a.mat")


def test_a_damaged_shape_takes_no_memory(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"cloud": COLUMNS})
    content = bytearray((tmp_path / "a.mat").read_bytes())
    content[162] = 16  # The struct now claims over a million rows.
    (tmp_path / "a.mat").write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        read(tmp_path / "a.mat")
