from encoders import random_recording

from mmhar.formats import write
from mmhar.formats.dataset import Row, load_dataset, write_manifest
from mmhar.learning.data.dataset_check import check_dataset


def test_counts_unreadable_files_and_duplicates(tmp_path):
    for name, seed in {"a.csv": 1, "copy.parquet": 1, "b.csv": 2}.items():
        write(random_recording(seed), tmp_path / name)
    (tmp_path / "empty.csv").touch()
    rows = [
        ("a.csv", "walk", None, None, "S1"),
        ("copy.parquet", "fall", None, None, "S2"),
        ("b.csv", "walk", 0, 0.5, "S1"),
        ("b.csv", "walk", 0.5, 1, "S1"),
        ("b.csv", "walk", 60, 61, "S1"),
        ("empty.csv", "fall", None, None, "S2"),
        ("gone.csv", "fall", None, None, "S2"),
    ]
    write_manifest(
        tmp_path,
        [Row(tmp_path / name, (label,), *span, {"subject": who}) for name, label, *span, who in rows],
    )
    report = check_dataset(load_dataset(tmp_path))
    assert (report.rows, report.files) == (7, 5)
    assert (report.classes, report.subjects) == ({"fall": 3, "walk": 4}, {"S1": 4, "S2": 3})
    assert report.duplicates == [["a.csv", "copy.parquet"]]
    assert report.unreadable == {
        "b.csv": "start_s is 60, but the last frame is at 1.5 s",
        "empty.csv": "is empty",
        "gone.csv": "no such file or folder",
    }


def test_errors_of_one_kind_are_shown_once(mmhar_cli, tmp_path):
    write(random_recording(1), tmp_path / "a.csv")
    rows = [Row(tmp_path / f"gone{number}.csv", ("walk",)) for number in range(30)]
    write_manifest(tmp_path, [Row(tmp_path / "a.csv", ("walk",), 60), *rows])
    assert list(map(len, check_dataset(load_dataset(tmp_path)).problems)) == [30, 1]
    status, out, _ = mmhar_cli("datasets", "check", tmp_path)
    assert (status, out.count("no such file"), "and 26 more" in out) == (2, 1, True)
