"""JSON, MATLAB's structs and cells, padded arrays, and folders with a file for each frame."""

import gzip
import io
import json
import pickle
import tarfile

import encoders
import h5py
import numpy as np
import polars as pl
import pytest
import scipy.io
import xlsxwriter
from encoders import assert_same_points, csv_text, nested_frames, random_recording

from mmhar import InputError, read, read_pieces
from mmhar.formats import limits
from mmhar.formats.nested import records
from mmhar.formats.numbered_files import is_one_recording
from mmhar.recording import CHANNELS

SCENE = random_recording(empty=True)
SCENE = SCENE.select(
    np.arange(len(SCENE.points)) >= SCENE.offsets[1] - 1
)  # The first frame has a lone point.
FRAMES = encoders.frames_of(SCENE)
LISTS = [points.tolist() for points in FRAMES]


def assert_is_scene(found):
    assert_same_points(found, SCENE)
    assert found.times - found.times[0] == pytest.approx(SCENE.times, abs=1e-5)


def opened(tmp_path, document, **settings):
    (tmp_path / "a.json").write_text(json.dumps(document, indent=1))
    return read(tmp_path / "a.json", **settings)


@pytest.mark.parametrize("nesting", encoders.NESTINGS)
def test_a_record_for_each_frame(tmp_path, monkeypatch, nesting):
    frames = nested_frames(SCENE, nesting)
    frames[0]["header"]["Time (ms)"] = None
    assert_is_scene(opened(tmp_path, frames))
    assert_is_scene(
        opened(tmp_path, {"about": {"lines": ["a", "b"]}, "run": {"messages": ["hello", *frames]}})
    )
    (tmp_path / "a.log").write_text("# Kitchen\n" + "\n\n".join(map(json.dumps, frames)) + '\n{"cut": [')
    monkeypatch.setattr(records, "_BATCH_FRAMES", 12)
    assert len(list(read_pieces(tmp_path / "a.log"))) > 1
    assert_is_scene(read(tmp_path / "a.log"))
    assert read(tmp_path / "a.log").origin.damaged_frames == 1


@pytest.mark.parametrize(
    "document",
    [
        LISTS,
        {f"frame_{number}": LISTS[number] for number in sorted(range(30), key=str)},
        {"clouds": LISTS, "labels": ["walk"] * 30},
        {name: [points[:, at].tolist() for points in FRAMES] for at, name in enumerate(CHANNELS)},
        [[dict(zip(CHANNELS, point, strict=True)) for point in points] for points in LISTS],
    ],
    ids=range(5),
)
def test_other_runs_of_frames(tmp_path, document):
    assert_is_scene(opened(tmp_path, document, frame_rate=20))


def test_json_that_is_one_table(tmp_path):
    scene = random_recording()
    table = pl.DataFrame(encoders.table(scene))
    for document in (table.to_dicts(), table.to_dict(as_series=False), {"points": table.rows()}):
        assert_same_points(opened(tmp_path, document), scene)
    table.write_ndjson(tmp_path / "a.jsonl")
    assert_same_points(read(tmp_path / "a.jsonl"), scene)


def test_frames_that_are_all_empty_are_an_empty_room(tmp_path):
    found = opened(tmp_path, [{"time": frame / 10, "points": []} for frame in range(9)])
    assert (found.frame_count, len(found.points), found.frame_period_s) == (9, 0, pytest.approx(0.1))


def test_each_refusal_names_an_option_that_works(tmp_path):
    with pytest.raises(InputError, match="array/left, array/right"):
        opened(tmp_path, both := [{"left": points, "right": points} for points in LISTS])
    assert_is_scene(opened(tmp_path, both, columns="source=right", frame_rate=20))
    with pytest.raises(InputError, match=r"tracks, not points.*source=array/targets"):
        opened(tmp_path, tracks := [{"targets": points} for points in LISTS])
    assert_is_scene(opened(tmp_path, tracks, columns="source=array/targets", frame_rate=20))
    odd = [
        {"at": time, "hits": [dict(zip("abcde", p, strict=True)) for p in points]}
        for time, points in zip(SCENE.times, LISTS, strict=True)
    ]
    with pytest.raises(InputError, match="x=NAME"):
        opened(tmp_path, odd)
    assert_is_scene(opened(tmp_path, odd, columns="x=a,y=b,z=c,doppler=d,snr=e,time=at"))


def polar(points):
    return np.vstack([*encoders.spherical(points), points[:, 3:].T])


def test_matlab_structs_for_each_frame(tmp_path):
    history = [
        {"timestamp": 7e11 + time * 1e7, "pointCloud": polar(points), "header": {"frameNumber": number}}
        for number, (time, points) in enumerate(zip(SCENE.times, FRAMES, strict=True))
    ]
    named = [
        dict(zip(CHANNELS, points.T, strict=True), t=time)
        for time, points in zip(SCENE.times, FRAMES, strict=True)
    ]
    for frames in (history, named):
        scipy.io.savemat(tmp_path / "a.mat", {"fHist": frames, "rate": 20})
        assert_is_scene(read(tmp_path / "a.mat"))


def test_matlab_73_structs_for_each_frame(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, values in {"time": SCENE.times, "points": FRAMES}.items():
            cells = [
                file.create_dataset(f"#refs#/{name}{n}", data=np.atleast_2d(v).T).ref
                for n, v in enumerate(values)
            ]
            file.create_dataset(f"frames/{name}", data=np.array([cells], h5py.ref_dtype))
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert_is_scene(read(tmp_path / "a.mat"))


def test_padded_arrays_and_parquet_lists(tmp_path):
    padded = np.array([np.pad(points, ((0, 64 - len(points)), (0, 0))) for points in FRAMES])
    np.save(tmp_path / "a.npy", padded.reshape(-1, 8, 8, 5))
    np.save(tmp_path / "b.npy", padded.transpose(0, 2, 1))
    np.savez(tmp_path / "c.npz", points=padded, time=SCENE.times, joints=np.ones((30, 19, 3)))
    np.savez(tmp_path / "unnamed.npz", padded, np.zeros(30))
    lists = {name: [points[:, at].tolist() for points in FRAMES] for at, name in enumerate(CHANNELS)}
    pl.DataFrame(lists | {"time": SCENE.times}).write_parquet(tmp_path / "d.parquet")
    for path in tmp_path.iterdir():
        assert_is_scene(read(path, frame_rate=None if path.stem in ("c", "d") else 20))


def save_sheet(path, points):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate([CHANNELS, *points.tolist()]):
            sheet.write_row(number, 0, row)


FRAME_WRITERS = {
    "{}.csv": lambda path, p: path.write_text(
        csv_text(dict(zip(CHANNELS, p.T, strict=True)), ";").replace(".", ",")
    ),
    "take2_{}.txt": np.savetxt,
    "cloud_{}.npy": np.save,
    "{}.mat": lambda path, p: scipy.io.savemat(path, {"pc": p}),
    "{}.json": lambda path, p: path.write_text(json.dumps(encoders.NESTINGS["tlvs"](p))),
    "pHistBytes_{}.xlsx": save_sheet,
    "frame{:03}.bin": lambda path, p: p.astype("<f8").tofile(path),
    "frame{}.bin": lambda path, p: (p[:, [1, 0, 2, 4, 3]] * (1, -1, 1, 1, 1)).astype("<f8").tofile(path),
}


@pytest.mark.parametrize("name", FRAME_WRITERS)
def test_a_file_for_each_frame(tmp_path, name):
    for number, points in enumerate(FRAMES, 1):
        FRAME_WRITERS[name](tmp_path / name.format(number), points)
    (tmp_path / "notes.txt").write_text("Kitchen")
    assert_is_scene(read(tmp_path, frame_rate=20))
    assert is_one_recording(tmp_path) == name.startswith("frame")


def test_file_names_give_times_and_pick_a_series(tmp_path):
    for time, points in zip(SCENE.times, FRAMES, strict=True):
        for side in ("left", "right"):
            np.save(tmp_path / f"{side}_{1.7e12 + time * 1000:.0f}.npy", points)
    with pytest.raises(InputError, match=r"source=left_N\.npy"):
        read(tmp_path)
    assert_is_scene(read(tmp_path, columns="source=left_N.npy"))
    assert_is_scene(read(tmp_path, columns="source=right"))


@pytest.mark.parametrize("suffix", [".csv", ".json", ".npy"])
def test_a_folder_of_numbered_recordings_is_not_one_recording(tmp_path, suffix):
    for number in (1, 2, 3):
        path = tmp_path / f"{number}{suffix}"
        if suffix == ".npy":
            np.save(path, np.ones((30, 12, 5)))
        else:
            path.write_text(
                csv_text(encoders.table(SCENE)) if suffix == ".csv" else json.dumps(nested_frames(SCENE))
            )
    with pytest.raises(InputError, match="recordings of their own"):
        read(tmp_path)


def test_what_is_loaded_whole_has_a_limit(tmp_path, monkeypatch):
    zeros = np.zeros((9000, 7))
    np.savez_compressed(tmp_path / "a.npz", zeros)
    scipy.io.savemat(tmp_path / "a.mat", {"a": zeros}, do_compression=True)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", zeros.shape, "f8")
    save_sheet(tmp_path / "a.xlsx", zeros[:500])
    (tmp_path / "a.json").write_text(json.dumps(LISTS))
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 50_000)
    monkeypatch.setattr(limits, "MOST_JSON_BYTES", 5000)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="is too large"):
            read(path)


def test_archives_and_pickles_are_named(tmp_path):
    content, packed = encoders.uart_bytes(SCENE), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.bin"))
    for data, name in (
        (gzip.compress(content), "gzip"),
        (packed.getvalue() + content, "tar"),
        (pickle.dumps(LISTS), "pickle"),
    ):
        (tmp_path / "a").write_bytes(data)
        with pytest.raises(InputError, match=name):
            read(tmp_path / "a")
